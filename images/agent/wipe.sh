#!/bin/bash
# Clears the signatures of the disks in the request on its input, and prints the name of each when it is done.
# Ironic's agent can't do this: it takes only a list of disks to spare, and passes over RAID members.
set -euo pipefail
export LC_ALL=C

request=$(cat)
mapfile -t disks < <(jq --raw-output '.wipe[].name' <<<"$request")

# is_as_reported DISK guards against a disk that was swapped, or has another's name, since the report.
is_as_reported() {
	lsblk --json --bytes --paths --nodeps --output NAME,TYPE,SIZE,SERIAL,WWN -- "$1" |
		jq --exit-status --argjson request "$request" '
			def word: (. // "") | gsub("^\\s+|\\s+$"; "");
			.blockdevices[0] as $disk
			| $disk.type == "disk" and any($request.wipe[];
				.name == $disk.name and .sizeBytes == $disk.size
				and .serialNumber == ($disk.serial | word) and .wwn == ($disk.wwn | word))' >/dev/null
}

for disk in "${disks[@]}"; do
	if ! is_as_reported "$disk"; then
		echo "$disk is no longer the disk that was reported, so nothing was wiped" >&2
		exit 1
	fi
done

for disk in "${disks[@]}"; do
	# The partitions come first: with the table gone, their signatures would stay behind, out of sight.
	# Without --force, wipefs refuses a device that is in use.
	for partition in $(lsblk --json --list --paths --output NAME,TYPE -- "$disk" |
		jq --raw-output '.blockdevices[] | select(.type == "part") | .name'); do
		wipefs --all --quiet -- "$partition"
	done
	wipefs --all --quiet -- "$disk"
	# The kernel still has the partitions if they were wiped by another path, or udev had one open.
	udevadm settle --timeout=30 || true
	blockdev --rereadpt "$disk" || true
	echo "$disk"
done
