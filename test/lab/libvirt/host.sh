#!/bin/sh
# Process 1 of a libvirt host that has mounts and processes of its own.
# Its /etc, /var and /run are those under $1.
set -eu
[ $$ = 1 ]
root=$1

mount -t proc proc /proc
mount -t sysfs sys /sys
for folder in etc var run; do
	mount --no-mtab --bind "$root/$folder" "/$folder"
done
if [ -f /etc/sshd_config ]; then
	/usr/sbin/sshd -D -e -f /etc/sshd_config &
fi
# The shell stays, to reap the QEMUs that libvirtd starts as orphans.
/usr/sbin/libvirtd &
wait $!
