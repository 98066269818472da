#!/bin/bash
# Makes $OUT/disk.raw: the live ISO, which boots from a disk too, and at 1 GiB the tools.
set -euo pipefail

cp "$ISO" "$OUT/disk.raw"
truncate --size=1G "$OUT/disk.raw"
cat "$TOOLS/tools.squashfs" >>"$OUT/disk.raw"
