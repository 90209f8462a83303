#!/usr/bin/env bash
# Jobs under srun on a one-node Slurm cluster, which lives in namespaces of its own and a temporary
# folder. Needs root, and Debian's slurmctld, slurmd, slurm-client and munge; no service need run.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
bin=$(realpath "$here/../../build/default/bin")
export PATH=$PATH:/usr/sbin

# When the first process of a PID namespace ends, so do the daemons.
if (($$ != 1)); then
  ((EUID == 0)) || { echo "slurm.sh: run this as root, or through ./dev softroce --vm" >&2 && exit 2; }
  for tool in slurmctld slurmd srun munged; do
    command -v $tool >/dev/null || { echo "slurm.sh: $tool is missing" >&2 && exit 2; }
  done
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  unshare --net --uts --pid --kill-child --mount-proc "$here/slurm.sh" "$folder"
  exit
fi
folder=$1
# shellcheck source=tests/launchers/checks.sh
source "$here/checks.sh"

hostname localhost
ip link set lo up
ip address add 192.0.2.1/32 dev lo # Slurm resolves no name on a host that has only 127.0.0.1.
mkdir "$folder"/{state,spool}
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=belfry
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
TmpFS=$folder
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES State=UP
END
mungekey --create --keyfile "$folder/munge.key"
munged --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" --log-file "$folder/munge.log"
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D >"$folder/slurmd.log" 2>&1 &
until [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; do
  ((SECONDS < 120)) || { tail "$folder"/*.log >&2 && exit 1; }
  sleep 0.5
done

export BELFRY_NIC=sim LIMIT=60
pe=$bin/launched_pe
expect 0 4 'of 4: right' srun --mpi=pmix -n 4 "$pe"
expect 0 1 'of 1: right' srun -n 1 "$pe"
expect 1 1 '^belfry: .*there is no PE 4' srun --mpi=pmix -n 4 "$pe" bad-pe
expect 7 0 '^belfry: ' srun --mpi=pmix -n 3 "$pe" exit
expect '[1-9]*' 1 '^belfry: PE 2 exited' srun --mpi=pmix -n 3 "$pe" return
expect '[1-9]*' '[1-9]' 'PE 2 exited or was killed|task 2: Killed' srun --mpi=pmix -n 3 "$pe" kill
expect '[1-9]*' '[12]' 'use .srun --mpi=pmix' srun -n 2 "$pe"
((failures == 0))
