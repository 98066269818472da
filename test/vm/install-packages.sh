#!/bin/sh
# Installs those of packages.txt that are missing.
set -eu

if [ "$(id -u)" != 0 ]; then
	echo "make test-vm needs root, to build its guest and to make network namespaces" >&2
	exit 1
fi

missing=
while read -r package; do
	dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
		missing="$missing $package"
done <"$(dirname "$0")/packages.txt"

if [ -n "$missing" ]; then
	apt-get -qq update
	# shellcheck disable=SC2086 # one word a package
	DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing
fi
