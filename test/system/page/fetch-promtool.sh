#!/bin/sh
# Prints the path of promtool. Debian 12 has it only in the package that also starts a Prometheus
# server, so that package is unpacked into the user's cache folder instead of installed.
set -eu

command -v promtool && exit
folder=${XDG_CACHE_HOME:-$HOME/.cache}/metalstrap-lab/promtool
if [ ! -x "$folder/promtool" ]; then
	mkdir -p "$folder"
	cd "$folder"
	apt-get -qq download prometheus >&2
	dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x ./usr/bin/promtool
	mv usr/bin/promtool promtool
	rm -r usr prometheus_*.deb
fi
echo "$folder/promtool"
