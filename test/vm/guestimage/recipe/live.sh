#!/bin/bash
# Makes CoreOS's three PXE files in $OUT from the Debian tree in $DEBIAN.
set -euo pipefail

root=${OUT:?}/root
initramfs=$OUT/initramfs
modules=(
	virtio_net virtio_blk virtio_scsi sd_mod sr_mod qemu_fw_cfg
	loop squashfs overlay isofs bonding 8021q dm_mod raid1
)

put() {
	mkdir -p "$(dirname "$1")"
	cat >"$1"
}

keep_modules() {
	local kernel file
	kernel=$(ls "$root/usr/lib/modules")
	chroot "$root" depmod "$kernel"
	chroot "$root" modprobe --set-version "$kernel" --show-depends -a "${modules[@]}" |
		awk '$1 == "insmod" {print $2}' | sort -u | while read -r file; do
		xz -dc "$root$file" | put "$initramfs${file%.xz}"
	done
	cp "$root/usr/lib/modules/$kernel"/modules.{builtin,builtin.modinfo,order} "$initramfs/lib/modules/$kernel"
	rm -r "$root/usr/lib/modules"
	cp -r "$initramfs/lib/modules" "$root/usr/lib/modules"
	chroot "$root" depmod "$kernel"
	cp -r "$root/usr/lib/modules" "$initramfs/usr/lib"
	printf '%s\n' "${modules[@]}" | put "$initramfs/etc/modules"
}

copy_with_libraries() {
	local file
	for file in "$@" $(chroot "$root" ldd "$@" | grep -oP '\s\K/\S+' | sort -u); do
		chroot "$root" cat "$file" | put "$initramfs$file"
		chmod 755 "$initramfs$file"
	done
}

make_initramfs() {
	local name
	mkdir -p "$initramfs"/{dev,proc,sys,run,tmp,var/lib/NetworkManager,usr/{bin,sbin,lib,lib64}}
	for name in bin sbin lib lib64; do ln -s "usr/$name" "$initramfs/$name"; done
	keep_modules
	copy_with_libraries /usr/bin/{busybox,udevadm,kmod} /usr/sbin/NetworkManager /usr/libexec/nm-initrd-generator
	for name in $(chroot "$root" busybox --list); do ln -s busybox "$initramfs/usr/bin/$name"; done
	ln -s ../bin/kmod "$initramfs/usr/sbin/modprobe"
	rm -f "$initramfs/usr/bin/modprobe"
	mkdir -p "$initramfs/usr/lib/systemd"
	ln -s ../../bin/udevadm "$initramfs/usr/lib/systemd/systemd-udevd"
	(cd "$root" && cp --parents usr/lib/systemd/network/99-default.link usr/lib/modprobe.d/systemd.conf \
		usr/lib/udev/rules.d/{75-net-description,80-net-setup-link}.rules "$initramfs")
	install -m 755 "$RECIPE/init.sh" "$initramfs/init"
	(cd "$initramfs" && find . | cpio --quiet -o -H newc | zstd -q -9 >"$OUT/initrd.img")
}

# Ignition enables units with presets, which systemd applies on a first boot.
configure_systemd() {
	local unit
	rm -rf "$root"/etc/systemd/system/* "$root"/usr/lib/systemd/system-{preset,generators}/*
	rm -f "$root"/etc/{machine-id,hostname,resolv.conf} "$root/var/lib/dbus/machine-id"
	put "$root/usr/lib/systemd/system-preset/90-guest.preset" <<-END
		enable NetworkManager.service
		enable dbus-broker.service
		disable *
	END
	for unit in getty.target ldconfig.service dev-hugepages.mount sys-kernel-{debug,tracing,config}.mount \
		systemd-{firstboot,sysusers,hwdb-update,journal-catalog-update,journal-flush,logind}.service \
		systemd-{random-seed,update-done,machine-id-commit,binfmt,modules-load,remount-fs}.service \
		modprobe@.service; do
		ln -s /dev/null "$root/etc/systemd/system/$unit"
	done
	put "$root/etc/systemd/journald.conf.d/serial.conf" <<-END
		[Journal]
		ForwardToConsole=yes
		TTYPath=/dev/ttyS0
	END
	# An emulator can take the probe's 20 seconds just to start its programs.
	put "$root/etc/systemd/system/metalstrap-probe.service.d/emulated.conf" <<-END
		[Service]
		Environment=COLLECT_SECONDS=120 POST_SECONDS=60
		TimeoutStartSec=240
	END
	put "$root/etc/systemd/system/metalstrap-requests.service.d/emulated.conf" <<-END
		[Service]
		Environment=COLLECT_SECONDS=120
	END
	# An attached container's output is in the journal already.
	put "$root/etc/containers/containers.conf" <<-END
		[containers]
		log_driver = "none"
	END
}

resemble_coreos() {
	chroot "$root" useradd --create-home core
	mkdir -p "$root"/{sysroot,var/lib/containers}
	echo DEFAULT_HOSTNAME=localhost >>"$root/usr/lib/os-release"
	# Debian's mdadm reads /etc/mdadm.conf only if its own file is missing.
	rm -r "$root/etc/mdadm"
	mv "$root/usr/lib/dracut/modules.d/30ignition/ignition" "$root/usr/libexec/ignition"
	# Ignition always relabels what it wrote, and this system has no SELinux.
	echo SELINUXTYPE=none | put "$root/etc/selinux/config"
	ln -s ../bin/true "$root/usr/sbin/setfiles"
}

make_rootfs() {
	rm -rf "${root:?}"/{boot,var/cache,var/lib/dpkg,usr/lib/cni,usr/libexec/podman/{quadlet,rootlessport}} \
		"$root"/usr/share/{ieee-data,python-babel-localedata} \
		"$root"/usr/lib/python3/dist-packages/{grpc,gevent,docutils}
	mksquashfs "$root" "$OUT/root.squashfs" -quiet -no-progress -no-xattrs -comp lz4
	(cd "$OUT" && echo root.squashfs | cpio --quiet -o -H newc >rootfs.img)
}

cp -a "$DEBIAN/root" "$root"
cp "$root"/boot/vmlinuz-* "$OUT/vmlinuz"
make_initramfs
configure_systemd
resemble_coreos
make_rootfs
rm -r "$root" "$initramfs" "$OUT/root.squashfs"
