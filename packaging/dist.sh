#!/bin/sh
# Usage: dist.sh ARCH...
# Fills dist/ with a static binary, a deb and an rpm for each of Go's architectures named, and their checksums.
set -eu
cd "$(dirname "$0")/.."

VERSION=$(packaging/stamp.sh version)
SOURCE_DATE_EPOCH=$(packaging/stamp.sh time)
export VERSION SOURCE_DATE_EPOCH CGO_ENABLED=0
ldflags=$(packaging/stamp.sh ldflags)
native=$(go env GOHOSTARCH)
nfpm=$(go tool -C packaging/tools -n nfpm)

# nfpm.yaml takes the packages' contents from this folder.
parts=dist/parts
rm -rf dist
mkdir -p "$parts"

build() {
	[ -f "$parts/$1" ] ||
		GOOS=linux GOARCH=$1 go build -trimpath -buildvcs=false -ldflags "$ldflags" -o "$parts/$1" ./cmd/metalstrap
}

build "$native"
for shell in bash zsh fish; do
	"$parts/$native" completion "$shell" >"$parts/completion.$shell"
done
"$parts/$native" manual >"$parts/metalstrap.1"
gzip --no-name --best "$parts/metalstrap.1"

for arch; do
	build "$arch"
	ln -f "$parts/$arch" "$parts/metalstrap"
	ln "$parts/$arch" "dist/metalstrap-linux-$arch"
	for format in deb rpm; do
		ARCH=$arch "$nfpm" package --config packaging/nfpm.yaml --packager "$format" --target dist/
	done
done

rm -r "$parts"
cd dist
sha256sum metalstrap* >SHA256SUMS
