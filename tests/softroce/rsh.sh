#!/usr/bin/env bash
# vm-rsh HOST WORDS...: as with ssh, which launchers expect, HOST's shell runs the words as one line.
# The request goes through the folder that the VMs share, and the output appears at the end.
set -euo pipefail

case ${1:-} in
  node0 | 192.0.2.1) [[ $HOSTNAME == node0 ]] && exec /bin/sh -c "${*:2}" ;;
  node1 | 192.0.2.2)
    if [[ -e /run/softroce/ready1 ]]; then
      call=$(mktemp -d /run/softroce/calls/XXXXXX)
      printf '%s' "${*:2}" >"$call/line.new"
      mv "$call/line.new" "$call/line"
      until [[ -e $call/status ]]; do sleep 0.2; done
      cat "$call/stdout"
      cat "$call/stderr" >&2
      exit "$(<"$call/status")"
    fi
    ;;
esac
echo "vm-rsh: '${1:-}' cannot be reached; node0 reaches node1 under ./dev softroce --nodes 2" >&2
exit 255
