#!/bin/sh
# Puts podman and the layers of the lab's Ironic image into the user's cache
# folder. It needs no root, though running that podman does.
#
#   bin    podman, conmon and runc: conda-forge's where micromamba is
#          installed, and else this machine's
#   image  N.tar.gz for each layer, and in N.sha256 the sum of its plain tar
set -eu

cache=${METALSTRAP_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/metalstrap-lab}
target=$cache/podman-2
ironic=$(dirname "$("$(dirname "$0")/fetch-ironic.sh")")
packages=usr/lib/python3/dist-packages

# conda-forge's programs hold their folder's path, so they are installed in place.
from_conda_forge() {
	micromamba create --quiet --yes --root-prefix "$target/mamba" --prefix "$target/env" --channel conda-forge \
		podman=5.8 runc >&2
	rm -rf "$target/mamba"
	PATH=$target/env/bin:$PATH
}

link_programs() {
	mkdir "$target/bin"
	for program in podman conmon runc; do
		if ! path=$(PATH=$PATH:/usr/sbin command -v "$program"); then
			echo "fetch-podman: $program is missing: install micromamba, or the packages podman and runc" >&2
			exit 1
		fi
		ln -s "$path" "$target/bin/$program"
	done
}

# layer NUMBER FOLDER [TAR OPTIONS]
layer() {
	archive=$target/image/$1
	folder=$2
	shift 2
	tar --create --file "$archive.tar" --directory "$folder" --owner 0 --group 0 --numeric-owner "$@" .
	sha256sum <"$archive.tar" | cut -d ' ' -f 1 >"$archive.sha256"
	gzip --fast "$archive.tar"
}

# entry_point PROGRAM MODULE
entry_point() {
	printf '#!/usr/bin/python3\nimport sys\nfrom ironic.cmd.%s import main\nsys.exit(main())\n' "$2" >"$top/usr/bin/$1"
	chmod 755 "$top/usr/bin/$1"
}

# The top layer gives Debian's files the paths that they have in OpenShift's image.
top_layer() {
	top=$target/top
	controllers=ironic/api/controllers/v1
	mkdir -p "$top/usr/bin" "$top/etc/ssl/certs" "$top/tftpboot" "$top/$packages/$controllers"
	mkdir -m 1777 "$top/tmp"
	for name in bin sbin lib lib64; do ln -s "usr/$name" "$top/$name"; done
	printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >"$top/etc/passwd"
	printf 'root:x:0:\nnobody:x:65534:\n' >"$top/etc/group"
	cat "$ironic"/root/usr/share/ca-certificates/mozilla/*.crt >"$top/etc/ssl/certs/ca-certificates.crt"
	entry_point ironic singleprocess
	entry_point ironic-dbsync dbsync
	cp "$ironic/root/usr/lib/ipxe/undionly.kpxe" "$ironic/root/usr/lib/ipxe/snponly.efi" "$top/tftpboot"
	# OpenShift's Ironic lacks Debian's fault too.
	cp "$ironic/corrected/$controllers/node.py" "$top/$packages/$controllers"
	layer 2 "$top"
	rm -r "$top"
}

exec 9>"$target.lock"
flock 9
if [ ! -e "$target/complete" ]; then
	echo "Fetching podman, and building the lab's Ironic image, in $target (once)" >&2
	rm -rf "$target"
	mkdir -p "$target/image"
	if command -v micromamba >/dev/null; then from_conda_forge; fi
	link_programs
	# What Ironic never loads would only make each pull slower.
	layer 1 "$ironic/root" --exclude ./usr/lib/ipxe --exclude ./usr/share/python-babel-localedata \
		--exclude ./usr/share/ieee-data --exclude "./$packages/*/tests"
	top_layer
	touch "$target/complete"
fi
echo "$target/bin"
