#!/usr/bin/env bash
# image.sh FOLDER: leaves Debian's kernel there as `vmlinux`, with an `initramfs` that runs init.sh.
# The packages are unpacked, not installed.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
mkdir -p "$1"
cd "$1"
exec 9>lock
flock 9

# rxe needs crc32_generic on older kernels, without declaring it.
modules=(virtio_pci virtio_net 9pnet_virtio 9p overlay crc32_generic rdma_rxe rdma_ucm dummy)

fail() {
  echo "softroce: $*" >&2
  exit 1
}

download() {
  local kernel
  kernel=$(apt-cache depends linux-image-amd64 2>/dev/null |
    awk '/Depends: linux-image/ { print $2; exit }')
  [[ $kernel ]] && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$kernel" busybox-static
}

# An emulated processor would take seconds to decompress the kernel at every boot. The boot header
# says where the compressed part starts. This fails unless it is xz's; QEMU boots either form.
decompress() {
  local sectors offset
  sectors=$(od -An -tu1 -j 497 -N 1 "$1")
  offset=$(od -An -tu4 -j 584 -N 4 "$1")
  xz -dc --single-stream <(tail -c +$(((sectors + 1) * 512 + offset + 1)) "$1")
}

unpack() {
  echo "softroce: downloading Debian's kernel and busybox into $PWD" >&2
  rm -rf packages root initramfs
  mkdir -p packages root/bin root/modules
  cd packages
  download || { ((EUID == 0)) && apt-get update -qq && download; } ||
    fail "cannot download Debian's linux-image-amd64; run apt-get update, or add a device" \
      "to this host: rdma link add rxe0 type rxe netdev INTERFACE"
  local package version module file
  for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" |
      tar -x --exclude={sound,drivers/{gpu,media,scsi,usb,net/ethernet,net/wireless}}
  done
  [[ -d lib ]] || ln -s usr/lib lib
  [[ -d bin ]] || ln -s usr/bin bin
  version=$(ls lib/modules)
  depmod -b . "$version"
  for module in "${modules[@]}"; do
    modprobe -d . -C /dev/null -S "$version" --show-depends "$module" || true
  done | awk '$1 == "insmod" && !seen[$2]++ { sub(/.*\/lib\/modules\//, ""); print $1 }' |
    while read -r file; do
      module=$(basename "$file" .xz)
      xz -dcf "lib/modules/$file" >"../root/modules/$module"
      echo "$module"
    done >../root/modules/order
  cp bin/busybox ../root/bin
  decompress boot/vmlinuz-* >../vmlinux 2>/dev/null || cp boot/vmlinuz-* ../vmlinux
  cd ..
  rm -rf packages
}

stamp=$(cksum <"$here/image.sh")
if [[ $(cat unpacked 2>/dev/null) != "$stamp" ]]; then
  unpack
  echo "$stamp" >unpacked
fi
if [[ ! -f initramfs ]] || ! cmp -s "$here/init.sh" root/init; then
  install -m 755 "$here/init.sh" root/init
  (cd root && find . | bin/busybox cpio -o -H newc 2>/dev/null) >initramfs.new
  mv initramfs.new initramfs
fi
