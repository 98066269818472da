#!/bin/bash
# A hook of debian.sh. The agent's package depends on a gigabyte of tools that
# it never calls here, and the kernel's builds an initramfs of its own, so
# these two are only unpacked.
set -euo pipefail

root=$1
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
cd "$root/tmp"
kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')
apt-get download -o APT::Sandbox::User=root ironic-python-agent "$kernel"
for deb in ./*.deb; do
	dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink
done
