#!/bin/sh
# Usage: stamp.sh version|time|ldflags
# Says what a build of this checkout is. The version is the commit's tag, or else
# the last tag, then the commit's time and hash, which sorts rightly in a deb and an rpm.
set -eu
cd "$(dirname "$0")/.."

if commit=$(git rev-parse HEAD 2>/dev/null); then
	time=$(git show --no-patch --format=%ct HEAD)
	if ! version=$(git describe --tags --match 'v[0-9]*' --exact-match 2>/dev/null); then
		version=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2>/dev/null || echo v0.0.0)
		version=$version+git$(date -u -d "@$time" +%Y%m%d%H%M%S).$(git rev-parse --short=8 HEAD)
	fi
	git diff --quiet HEAD || commit=$commit-modified
else
	commit=unknown time=$(date +%s) version=v0.0.0
fi

package=github.com/metalstrap/metalstrap/internal/cli
case $1 in
version) echo "${version#v}" ;;
time) echo "$time" ;;
ldflags) echo "-s -w -X $package.stampedVersion=$version -X $package.stampedCommit=$commit" ;;
*) exit 2 ;;
esac
