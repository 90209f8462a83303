#!/bin/busybox sh
# shellcheck shell=dash
# The VM's first process. The host's files appear under a layer that takes writes and is then lost;
# only the current folder is written through. If this fails the kernel panics and QEMU exits.
set -e
/bin/busybox --install -s /bin
while read -r module; do insmod "/modules/$module"; done </modules/order

share=trans=virtio,version=9p2000.L,msize=512000
mkdir /host /layer /guest /job
mount -t 9p -o $share,ro,cache=loose root /host
mount -t 9p -o $share job /job
mount -t tmpfs layer /layer
mkdir /layer/changes /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/changes,workdir=/layer/work guest /guest

mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mkdir /guest/dev/shm /guest/dev/pts
mount -t tmpfs shm /guest/dev/shm
mount -t devpts pts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
ln -s fd/0 /guest/dev/stdin
ln -s fd/1 /guest/dev/stdout
ln -s fd/2 /guest/dev/stderr
mkdir -p /guest/run/softroce
mount --move /job /guest/run/softroce

folder=$(cat /guest/run/softroce/folder)
if [ "$folder" != / ]; then
  mkdir -p "/guest$folder"
  mount -t 9p -o $share,cache=mmap folder "/guest$folder"
fi

chroot /guest /bin/bash /run/softroce/guest.sh
sync
poweroff -f
