#!/bin/sh
# Usage: read-disk.sh DISK SUMS BIN CACHE
# Takes from the disk only what SUMS lists, and the images. Those are linked, not copied:
# the daemon checks each against its name before use, and fetches a damaged one again.
set -eu
sums=$2 bin=$3 cache=$4
cd "$1"

sha256sum --check --strict --quiet "$sums"
install -m 0755 metalstrap "$bin/metalstrap"

while read -r _ file; do
	case $file in
	cache/blobs/*) ;;
	cache/*) install -D -m 0644 "$file" "$cache/${file#cache/}" ;;
	esac
done <"$sums"

mkdir -p "$cache/blobs"
for blob in cache/blobs/*; do
	if [ -f "$blob" ] && [ ! -e "$cache/${blob#cache/}" ]; then
		ln -sf "$PWD/$blob" "$cache/blobs/"
	fi
done
