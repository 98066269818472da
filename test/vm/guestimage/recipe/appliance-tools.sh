#!/bin/bash
# Packs the lab's Ironic, in $IRONIC, and QEMU's guest agent into $OUT/tools.squashfs, for /opt.
set -euo pipefail

tree=${OUT:?}/tree
# shellcheck disable=SC2016 # apt expands this
mirror=${METALSTRAP_LAB_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)}
mmdebstrap --mode=root --variant=extract --architectures=amd64 --include=qemu-guest-agent trixie "$OUT/debian" "deb $mirror trixie main"

mkdir -p "$tree/lib" "$tree/ssl/certs"
cp "$OUT/debian/usr/sbin/qemu-ga" "$tree"
cp -a "$OUT"/debian/usr/lib/*/lib{numa,uring}.so.* "$tree/lib"
cat "$IRONIC"/root/usr/share/ca-certificates/mozilla/*.crt >"$tree/ssl/certs/ca-certificates.crt"
cp -al "$IRONIC" "$tree/ironic"
install -m 755 /dev/stdin "$tree/setup" <<-END
	#!/bin/sh -e
	# The guest's kernel has no modules for iptables.
	rm -f /usr/sbin/ip*tables
	mkdir -p /var/lib/metalstrap /etc/containers/containers.conf.d
	mount -o offset=1G,sizelimit=128M -t ext4 /dev/vda /var/lib/metalstrap
	printf '[containers]\\nvolumes = ["/opt:/opt:ro"]\\n' >/etc/containers/containers.conf.d/opt.conf
	[ -e /var/lib/metalstrap/journal.json ] || ln -sf /opt/ironic/bin/* /usr/local/bin
	LD_LIBRARY_PATH=/opt/lib exec /opt/qemu-ga --statedir /run --pidfile /run/qemu-ga.pid --daemonize
END
mksquashfs "$tree" "$OUT/tools.squashfs" -quiet -no-progress -no-xattrs -comp lz4 -wildcards -e '... tests'
rm -r "$tree" "$OUT/debian"
