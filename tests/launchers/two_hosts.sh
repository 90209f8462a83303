#!/usr/bin/env bash
# two_hosts.sh [CONFORMANCE_ARGUMENTS...]: jobs that span two VMs, under mpirun and over SoftRoCE.
# With arguments, such as '--test-case=*', it runs that part of the conformance suite too.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
bin=$(realpath "$here/../../build/default/bin")

if [[ ! -e /run/softroce/ready1 ]]; then
  exec "$here/../softroce/softroce.sh" --nodes 2 --time-limit 3600 "$here/two_hosts.sh" "$@"
fi
# shellcheck source=tests/launchers/checks.sh
source "$here/checks.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm_rsh_agent=vm-rsh
export OMPI_MCA_oob_tcp_if_include=eth0
mpirun=(mpirun --bind-to none -H "node0:2,node1:2" -x BELFRY_HOST_CONTEXTS=2)
pe=$bin/launched_pe

expect 0 4 'of 4: right, 2 on its node' "${mpirun[@]}" -n 4 "$pe"
expect 0 4 'of 3: right, 1 on its node|^belfry: PEs of one host will use the NIC' \
  "${mpirun[@]}" -n 3 --map-by node -x PMIX_MCA_gds=hash "$pe"
expect '[1-9]*' '[1-9]' 'PE 3 exited, was killed|rank 3 .*signal 9' "${mpirun[@]}" -n 4 "$pe" kill
expect 1 1 '^belfry: .*PE 2 is on node1, but the simulated NIC' \
  "${mpirun[@]}" -n 4 -x BELFRY_NIC=sim "$pe"
if (($#)); then
  LIMIT=3000 expect 0 2 'Status: SUCCESS' mpirun --bind-to none -H node0,node1 -x BELFRY_NIC=verbs \
    "$bin/conformance" --no-colors "$@"
fi
((failures == 0))
