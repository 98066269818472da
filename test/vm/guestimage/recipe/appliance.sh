#!/bin/bash
# Makes $OUT/disk.raw: the live ISO, which boots from a disk too, at 1 GiB an
# empty file system for the daemon's state, and at 2 GiB the tools.
set -euo pipefail

cp "$ISO" "$OUT/disk.raw"
truncate --size=2G "$OUT/disk.raw"
mkfs.ext4 -q -F -E offset=$((1 << 30)),nodiscard "$OUT/disk.raw" 128M
cat "$TOOLS/tools.squashfs" >>"$OUT/disk.raw"
