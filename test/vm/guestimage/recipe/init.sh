#!/bin/sh
# Process 1 of the initramfs. It gives CoreOS's kernel arguments and embedded
# files the meaning that they have there, then starts systemd.
set -eu
export PATH=/usr/bin:/usr/sbin

mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t tmpfs -o mode=755 run /run
exec >/dev/ttyS0 2>&1
# The test watches for this line, so that a failed boot costs it no timeout.
trap 'echo "guest: BOOT FAILED"; sleep 86400' EXIT

say() { echo "guest: [$(cut -d' ' -f1 /proc/uptime)] $*"; }
argument() { tr ' ' '\n' </proc/cmdline | sed -n "s/^$1=//p" | tail -n 1; }
has_flag() { tr ' ' '\n' </proc/cmdline | grep -qx "$1"; }
# A test asks for this through the machine's product name.
plays_old_coreos() { grep -qx ignores-fromram /sys/class/dmi/id/product_name; }

start_network() {
	say "starting the network"
	/usr/lib/systemd/systemd-udevd --daemon --resolve-names=never
	udevadm trigger --action=add --subsystem-match=net --settle
	defaults=rd.neednet=1
	[ -n "$(argument ip)" ] || defaults="$defaults ip=dhcp,dhcp6"
	# shellcheck disable=SC2046,SC2086 # one word an argument
	/usr/libexec/nm-initrd-generator -- $defaults $(cat /proc/cmdline)
	if [ -d /etc/coreos-firstboot-network ]; then
		rm -f /run/NetworkManager/system-connections/*
		cp -p /etc/coreos-firstboot-network/* /run/NetworkManager/system-connections/
	fi
	NetworkManager --configure-and-quit=initrd --no-daemon --debug --log-level=warn
	udevadm control --exit
	udevadm info --cleanup-db
}

# The real root starts from unconfigured links.
stop_network() {
	for link in /sys/class/net/*; do
		name=${link##*/}
		if [ -e "$link/device" ]; then
			ip link set "$name" down
			ip addr flush dev "$name"
		elif [ -d "$link" ] && [ "$name" != lo ]; then
			ip link delete "$name"
		fi
	done
	rm -rf /run/NetworkManager
}

download_rootfs() {
	start_network
	say "fetching $1"
	for _ in 1 2 3 4 5; do
		wget -q -O /run/live/rootfs.img "$1" && break
		sleep 2
	done
	stop_network
}

mount_iso() {
	for _ in $(seq 100); do
		device=$(findfs "LABEL=$1") && break
		sleep 0.3
	done
	mount -t iso9660 -o ro "$device" /run/media/iso
}

find_rootfs() {
	mkdir -p /run/live /run/media/iso
	rootfs=/run/live/rootfs.img
	label=$(argument coreos.liveiso)
	if [ -z "$label" ]; then
		download_rootfs "$(argument coreos.live.rootfs_url)"
	elif has_flag coreos.liveiso.fromram && ! plays_old_coreos; then
		mount_iso "$label"
		cp /run/media/iso/images/pxeboot/rootfs.img "$rootfs"
		umount /run/media/iso
	else
		mount_iso "$label"
		rootfs=/run/media/iso/images/pxeboot/rootfs.img
	fi
}

mount_root() {
	mkdir -p /run/live/lower /run/live/rw /sysroot
	# The squashfs follows a cpio header and its own name.
	losetup -r -o 124 /dev/loop0 "$rootfs"
	mount -t squashfs -o ro /dev/loop0 /run/live/lower
	mount -t tmpfs -o mode=755 rw /run/live/rw
	mkdir /run/live/rw/upper /run/live/rw/work
	mount -t overlay -o lowerdir=/run/live/lower,upperdir=/run/live/rw/upper,workdir=/run/live/rw/work root /sysroot
	# podman can't put its overlays on ours.
	mount -t tmpfs -o mode=700 containers /sysroot/var/lib/containers
}

# Ignition runs from the read-only root, which keeps the initramfs small.
run_ignition() {
	tools=/run/live/lower
	for folder in dev proc sys sysroot; do mount --bind "/$folder" "$tools/$folder"; done
	mount -t tmpfs run "$tools/run"
	mkdir "$tools/run/config"
	[ ! -f /config.ign ] || cp /config.ign "$tools/run/config/user.ign"
	for stage in fetch-offline files; do
		IGNITION_SYSTEM_CONFIG_DIR=/run/config chroot "$tools" /usr/libexec/ignition \
			--root=/sysroot --platform="$(argument ignition.platform.id)" --stage=$stage --log-to-stdout
	done
	for folder in dev proc sys sysroot run; do umount "$tools/$folder"; done
}

keep_network_settings() {
	keyfiles=/sysroot/etc/NetworkManager/system-connections
	if [ -d /etc/coreos-firstboot-network ] && [ -z "$(ls $keyfiles)" ]; then
		cp -p /etc/coreos-firstboot-network/* $keyfiles/
	fi
}

say "booting with $(cat /proc/cmdline)"
mount -o remount,size=75% /run
xargs /usr/sbin/modprobe -a </etc/modules
find_rootfs
mount_root
if has_flag ignition.firstboot; then
	say "running Ignition"
	run_ignition
fi
keep_network_settings
say "starting systemd"
for folder in dev proc sys run; do mount --move "/$folder" "/sysroot/$folder"; done
exec switch_root /sysroot /sbin/init
