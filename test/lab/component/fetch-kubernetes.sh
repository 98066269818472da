#!/bin/sh
# Puts kube-apiserver, etcd and kubectl into the user's cache folder, from
# conda-forge where micromamba is installed, and else with setup-envtest.
set -eu

cache=${METALSTRAP_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/metalstrap-lab}
target=$cache/kubernetes-1
work=$target.partial
version=1.34

from_conda_forge() {
	micromamba create --quiet --yes --root-prefix "$work/mamba" --prefix "$work/env" --channel conda-forge \
		"kubernetes-server=$version" "kubernetes-client=$version" etcd >&2
	source=$work/env/bin
}

from_envtest() {
	source=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@release-0.22 \
		use "$version.x" --bin-dir "$work/env" --print path)
}

mkdir -p "$cache"
exec 9>"$target.lock"
flock 9
if [ ! -d "$target" ]; then
	echo "Fetching kube-apiserver, etcd and kubectl into $target (once)" >&2
	[ ! -d "$work" ] || chmod -R u+w "$work"
	rm -rf "$work"
	mkdir -p "$work/bin"
	if command -v micromamba >/dev/null; then from_conda_forge; else from_envtest; fi
	cp "$source/kube-apiserver" "$source/etcd" "$source/kubectl" "$work/bin"
	chmod -R u+w "$work"
	rm -rf "$work/env" "$work/mamba"
	"$work/bin/kube-apiserver" --version >/dev/null
	"$work/bin/etcd" --version >/dev/null
	mv "$work" "$target"
fi
echo "$target/bin"
