#!/usr/bin/env bash
# Runs a command where there is a SoftRoCE (rxe) device: on this host if it has one, else in a VM
# that sees this host's files and no network. `./dev softroce` installs what this needs.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$(realpath -m "$here/../../build")
cache=$build/softroce
nodes=1 limit=900 always_vm=false
processors=$(($(nproc) < 2 ? 2 : $(nproc) > 8 ? 8 : $(nproc)))

usage() {
  cat <<'END'
usage: ./dev softroce [OPTIONS] COMMAND [ARGUMENTS...]
  --nodes 1|2           with 2, COMMAND runs on node0, and `vm-rsh node1 LINE` reaches the other VM
  --cpus 1..8           each VM's processors (default: as many as this host's, from 2 to 8)
  --time-limit SECONDS  then stop with status 124 (default 900)
  --vm                  boot a VM even if this host has an rxe device
END
}

fail() {
  echo "softroce: $*" >&2
  exit 125
}

while [[ ${1:-} == -* ]]; do
  if [[ $1 == --*=* ]]; then set -- "${1%%=*}" "${1#*=}" "${@:2}"; fi
  case $1 in
    --nodes)
      [[ ${2:-} == [12] ]] || fail "--nodes takes 1 or 2"
      nodes=$2
      shift
      ;;
    --cpus)
      [[ ${2:-} == [1-8] ]] || fail "--cpus takes a number from 1 to 8"
      processors=$2
      shift
      ;;
    --time-limit)
      [[ ${2:-} =~ ^([1-9][0-9]{0,6})s?$ ]] || fail "--time-limit takes whole seconds, such as 120"
      limit=${BASH_REMATCH[1]}
      shift
      ;;
    --vm) always_vm=true ;;
    -h | --help) usage && exit ;;
    --) shift && break ;;
    *) fail "'$1' is not an option; see ./dev softroce --help" ;;
  esac
  shift
done
(($#)) || { usage >&2 && exit 125; }

export PATH=$build/default/bin:$PATH:/usr/sbin:/sbin
if ! type -P -- "$1" >/dev/null; then
  echo "softroce: $1 was not found, or is not executable" >&2
  exit 127
fi

if ((nodes == 1)) && ! $always_vm; then
  for device in /sys/class/infiniband/*; do
    if grep -qsx rxe "$device/node_desc" && grep -qs ACTIVE "$device/ports/1/state"; then
      echo "softroce: using this host's ${device##*/}" >&2
      BELFRY_DEVICE=${BELFRY_DEVICE:-${device##*/}} exec timeout --foreground -k 5 "$limit" "$@"
    fi
  done
fi

if [[ $(uname -m) != x86_64 ]] || ! grep -qsx ID=debian /etc/os-release; then
  fail "this host cannot run the VM, which needs Debian on x86-64; instead add a device here:" \
    "rdma link add rxe0 type rxe netdev INTERFACE"
fi
for tool in qemu-system-x86_64 ip rdma ss; do
  command -v $tool >/dev/null || fail "$tool is missing; ./dev softroce installs it"
done
"$here/image.sh" "$cache" || exit 125

job=$(mktemp -d "$cache/job.XXXXXX")
machines=() followers=()
# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
  kill "${machines[@]}" "${followers[@]}" 2>/dev/null || true
  wait
  rm -rf "$job"
}
trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

printf '%s\0' "$@" >"$job/arguments"
env -0 >"$job/environment"
printf '%s' "$(pwd -P)" >"$job/folder"
cp "$here/guest.sh" "$job"
mkdir "$job/bin" "$job/calls"
cp "$here/rsh.sh" "$job/bin/vm-rsh"
touch "$job/stdout" "$job/stderr"

accelerators=(-accel tcg)
# Some cloud machines have a /dev/kvm without the processor's support, which boots no stock kernel.
if [[ -r /dev/kvm && -w /dev/kvm ]] && grep -qw -e vmx -e svm /proc/cpuinfo; then
  accelerators=(-accel kvm "${accelerators[@]}")
fi

# boot NODE [NETWORK]. In QEMU's options a comma that belongs to a path is doubled.
# The kernel's check of its timer would fail on a busy host. Emulation is a quarter quicker with
# four levels of page table, and if each library is always at the same address. The options
# of the last line skip hardening and ACPI's slow interrupt routing.
boot() {
  local options='console=ttyS0 quiet panic=-1 mitigations=off no_timer_check'
  options+=' norandmaps nokaslr cryptomgr.notests'
  options+=' rodata=off init_on_alloc=0 randomize_kstack_offset=off lsm=capability pci=noacpi'
  local share=local,security_model=none,multidevs=remap network=(-nic none)
  if (($# > 1)); then
    network=(-netdev "socket,id=link,$2"
      -device "virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0$(($1 + 1))")
  fi
  timeout --foreground -k 5 "$limit" qemu-system-x86_64 "${accelerators[@]}" -cpu max,la57=off \
    -smp "$processors" -m 3072 -nodefaults -display none -no-reboot "${network[@]}" \
    -pidfile "$job/pid$1" -serial "file:$job/console$1" \
    -kernel "$cache/vmlinux" -initrd "$cache/initramfs" \
    -append "$options node=$1 nodes=$nodes" \
    -virtfs "$share,mount_tag=root,readonly=on,path=/" \
    -virtfs "$share,mount_tag=folder,path=${PWD//,/,,}" \
    -virtfs "$share,mount_tag=job,path=${job//,/,,}" </dev/null >"$job/qemu$1" 2>&1 &
  machines+=($!)
}

show_logs() { tail -q -n 20 "$job"/qemu? "$job"/console? >&2 || true; }

if ((nodes == 1)); then
  boot 0
else
  # The kernel picks the port, so the second VM can only ever connect to the first.
  boot 0 listen=127.0.0.1:0
  address=
  until [[ $address ]]; do
    kill -0 "${machines[0]}" 2>/dev/null || { show_logs && fail "QEMU did not start"; }
    sleep 0.1
    [[ -s $job/pid0 ]] || continue
    address=$(ss -Hltnp | awk -v mine="pid=$(<"$job/pid0")," 'index($0, mine) { print $4 }')
  done
  boot 1 "connect=$address"
fi

tail -c +1 -f -s 0.1 --pid "${machines[0]}" "$job/stdout" &
followers+=($!)
tail -c +1 -f -s 0.1 --pid "${machines[0]}" "$job/stderr" >&2 &
followers+=($!)
ending=0
wait "${machines[0]}" || ending=$?
wait "${followers[@]}" || true
followers=()

if [[ -s $job/status ]]; then
  wait # The other node writes its files back before it stops.
  machines=()
  exit "$(<"$job/status")"
fi
machines=("${machines[@]:1}")
if ((ending == 124 || (ending == 137 && SECONDS >= limit))); then
  [[ -e $job/ready0 ]] || show_logs
  echo "softroce: stopped after $limit s; raise --time-limit if the command needs longer" >&2
  exit 124
fi
show_logs
fail "the VM stopped before the command had ended; its last messages are above"
