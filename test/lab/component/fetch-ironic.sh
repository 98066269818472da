#!/bin/sh
# Usage: fetch-ironic.sh [SUITE]
# Unpacks the Ironic of a Debian suite (trixie, unless another is named), with
# its own Python and C library, into the user's cache folder, and prints where.
# It needs no root and changes nothing else.
#
#   bin        ironic, ironic-dbsync, ipmitool, ironic-python
#   stock-bin  the same, without the correction described below
#   root       the packages' files, which are also the lab's Ironic image
set -eu

suite=${1:-trixie}
cache=${METALSTRAP_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/metalstrap-lab}
target=$cache/ironic-3-$suite
work=$target.partial
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
packages=usr/lib/python3/dist-packages

fail() {
	echo "fetch-ironic: $*" >&2
	exit 1
}

debian_mirror() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Created-By: Packages' |
		grep -E '/debian(\.list)?/?$' | head -n 1
}

download() {
	command -v apt-get >/dev/null || fail "apt-get is missing: the lab runs on Debian 12 or later"
	[ -r "$keyring" ] || fail "$keyring is missing: install debian-archive-keyring"
	mirror=${METALSTRAP_LAB_MIRROR:-$(debian_mirror)}
	[ -n "$mirror" ] || fail "apt's sources name no Debian mirror: set METALSTRAP_LAB_MIRROR"

	apt=$work/apt
	mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial" "$apt/empty"
	: >"$apt/status"
	echo "deb [signed-by=$keyring] $mirror $suite main" >"$apt/sources.list"
	# The machine's proxy settings apply. Its hooks, which act on the machine, don't.
	cat >"$apt/conf" <<-END
		#clear APT::Update;
		#clear DPkg;
		#clear Acquire::IndexTargets::deb::DEP-11;
		Dir::Etc::SourceList "$apt/sources.list";
		Dir::Etc::SourceParts "$apt/empty";
		Dir::Etc::Preferences "$apt/empty/none";
		Dir::Etc::PreferencesParts "$apt/empty";
		Dir::State "$apt";
		Dir::State::Lists "$apt/lists";
		Dir::State::status "$apt/status";
		Dir::Cache "$apt/cache";
		APT::Default-Release "";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "3";
	END
	apt-get -c "$apt/conf" -qq update --error-on=any
	set -- python3-ironic python3-sushy python3-bcrypt ipmitool
	# OpenShift's image has these too.
	set -- "$@" dnsmasq-base ipxe dash coreutils
	# Later versions of sushy have Dell's extension built in.
	[ "$suite" != trixie ] || set -- "$@" python3-sushy-oem-idrac
	apt-get -c "$apt/conf" -qq install --download-only --no-install-recommends "$@"
}

unpack() {
	for deb in "$work"/apt/cache/archives/*.deb; do
		dpkg-deb -x "$deb" "$work/root"
	done
	rm -rf "$work/apt" "$work/root/usr/share/doc" "$work/root/usr/share/man" "$work/root/usr/share/locale"
}

# In Debian's 29.0.5 any PATCH makes a node its own parent, after which it can't
# be powered on. The corrected copy sets the parent only if the patch names it.
correct_patch() {
	mkdir "$work/corrected"
	cp -al "$work/root/$packages/ironic" "$work/corrected/ironic"
	file=$work/corrected/ironic/api/controllers/v1/node.py
	assignment="corrected_values\['parent_node'\] = parent_node.uuid"
	sed -i "s|^\( *\)\($assignment\)\$|\1if api_utils.get_patch_values(patch, '/parent_node'): \2|" "$file"
	"$work/bin/ironic-python" -m compileall -q -f "$file"
}

# Debian 13's package of Dell's extension names modules that it lacks, which
# breaks the ones that it has. Only the manager's is needed to boot a server.
correct_dell_extension() {
	[ "$suite" = trixie ] || return 0
	sed -i '/sushy_oem_idrac.resources.\(system\|taskservice\)/d' \
		"$work/root/$packages"/sushy_oem_idrac-*.dist-info/entry_points.txt \
		"$work/root/$packages/sushy_oem_idrac/__init__.py"
}

# wrapper FILE PYTHONPATH PROGRAM [ARGUMENTS] writes a script that runs an
# unpacked program with the unpacked libraries, under the caller's process id.
wrapper() {
	loader=$(cd "$work/root" && echo usr/lib/*-linux-gnu/ld-linux-*.so.?)
	cat >"$work/$1" <<-END
		#!/bin/sh
		top=\$(dirname "\$(readlink -f "\$0")")/..
		root=\$top/root
		export PYTHONHOME="\$root/usr" PYTHONPATH="$2" PYTHONNOUSERSITE=1
		# An Ironic that forks starts Python again, which needs this loader too.
		export PYTHONEXECUTABLE="\$top/${1%/*}/ironic-python"
		export OPENSSL_MODULES="\$root/${loader%/*}/ossl-modules"
		exec "\$root/$loader" --library-path "\$root/${loader%/*}" "\$root/usr/bin/$3" ${4:-} "\$@"
	END
	chmod +x "$work/$1"
}

entry_point() {
	package=ironic.cmd
	[ ! -d "$work/root/$packages/ironic/command" ] || package=ironic.command
	echo "-P -c 'import sys; sys.argv[0] = \"$1\"; from $package.$2 import main; sys.exit(main())'"
}

bin_folder() {
	mkdir "$work/$1"
	wrapper "$1/ironic" "$2" python3 "$(entry_point ironic singleprocess)"
	wrapper "$1/ironic-dbsync" "$2" python3 "$(entry_point ironic-dbsync dbsync)"
	wrapper "$1/ironic-python" "$2" python3
	wrapper "$1/ipmitool" "" ipmitool
}

# Debian compiles at install time. Without this, each start takes a minute.
compile() {
	"$work/stock-bin/ironic-python" -W ignore -m compileall -qq -x '/tests?/' "$work/root/usr/lib/python3"* || true
}

mkdir -p "$cache"
exec 9>"$target.lock"
flock 9
if [ ! -d "$target" ]; then
	echo "Fetching Debian $suite's Ironic into $target (once, about a minute)" >&2
	rm -rf "$work"
	download
	unpack
	correct_dell_extension
	bin_folder stock-bin ""
	# shellcheck disable=SC2016 # the wrapper expands it
	bin_folder bin '$top/corrected'
	compile
	correct_patch
	"$work/bin/ironic-dbsync" --version >/dev/null || fail "the unpacked Ironic doesn't start"
	mv "$work" "$target"
fi
echo "$target/bin"
