#!/usr/bin/env bash
# Inside the VM: adds the rxe device, then runs the command on node0 and vm-rsh's lines on node1.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
job=/run/softroce
: "${node:?}" "${nodes:?}" # From the kernel's command line.

echo "node$node" >/proc/sys/kernel/hostname
rm -f /etc/hosts
printf '%s\n' '127.0.0.1 localhost' '192.0.2.1 node0' '192.0.2.2 node1' >/etc/hosts
ip link set lo up
((nodes > 1)) || ip link add eth0 type dummy
ip link set eth0 mtu 4200 up # Room for RoCE's largest packet.
ip address add "192.0.2.$((node + 1))/24" dev eth0
rdma link add rxe0 type rxe netdev eth0
ulimit -l unlimited
ulimit -n 65536

mapfile -d '' environment <$job/environment
for entry in "${environment[@]}"; do
  if [[ $entry == PATH=* ]]; then environment+=("PATH=$job/bin:${entry#PATH=}"); fi
done
# The current folder may be /tmp, and a shared folder cannot hold sockets.
environment+=(TMPDIR=/dev/shm)
cd "$(<$job/folder)"

# run FOLDER COMMAND...: leaves its output and status there. bash, unlike env, runs a file whose
# name has an equals sign.
run() {
  local to=$1 status=0
  shift
  # shellcheck disable=SC2016
  env -i "${environment[@]}" /bin/bash -c 'exec -- "$@"' softroce "$@" </dev/null \
    > >(copy_to "$to/stdout") 2> >(copy_to "$to/stderr") || status=$?
  # A process left in the background may hold the pipes open for ever.
  for _ in {1..100}; do
    [[ -e $to/stdout.done && -e $to/stderr.done ]] && break
    sleep 0.05
  done
  echo $status >"$to/status.new"
  mv "$to/status.new" "$to/status"
}

# Through a pipe, so that a command that opens /dev/stdout does not truncate the file.
copy_to() {
  cat >>"$1"
  : >"$1.done"
}

touch "$job/ready$node"
if ((node == 0)); then
  until [[ -e $job/ready$((nodes - 1)) ]]; do sleep 0.1; done
  mapfile -d '' arguments <$job/arguments
  run $job "${arguments[@]}"
else
  until [[ -e $job/status ]]; do
    for call in "$job"/calls/*/line; do
      [[ -e $call ]] || continue
      line=$(<"$call")
      rm "$call"
      run "${call%/line}" /bin/sh -c "$line" &
    done
    sleep 0.2
  done
fi
