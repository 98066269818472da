#!/bin/bash
# Installs Debian 13 from this machine's own mirror into $OUT/root.
# Nothing that is installed is started: the agent is only unpacked and compiled.
set -euo pipefail

root=$OUT/root
packages=(
	systemd systemd-sysv udev dbus-broker kmod busybox iproute2 passwd mount
	network-manager podman crun ignition curl lshw gdisk psmisc util-linux-extra
	jq iputils-ping iputils-arping lvm2 mdadm
	python3-{cryptography,eventlet,pbr,pint,psutil,pyudev,requests,stevedore}
	python3-{tenacity,tooz,werkzeug,zeroconf}
	python3-oslo.{concurrency,config,log,service,utils}
)

# shellcheck disable=SC2016 # apt expands this
mirror=${METALSTRAP_LAB_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)}
if [ -z "$mirror" ]; then
	echo "apt knows no Debian mirror: run apt-get update, or set METALSTRAP_LAB_MIRROR" >&2
	exit 1
fi

mmdebstrap --mode=root --variant=essential --architectures=amd64 --include="${packages[*]}" \
	--dpkgopt=force-unsafe-io \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--customize-hook="bash $RECIPE/debian-unpack.sh \"\$1\"" \
	trixie "$root" "deb $mirror trixie main"

agent=/usr/lib/python3/dist-packages/ironic_python_agent
rm -r "$root$agent/tests"
chroot "$root" python3 -m compileall -q "$agent"
