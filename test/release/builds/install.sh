# shellcheck shell=bash disable=SC2034
# What install, install-packages and ports share. Each is run, from the top of the tree, as
#
#   SCRIPT SCRATCH_FOLDER MAIN_BUILD_FOLDER [PART...]
#
# and runs all its parts unless some are named. Logs of builds stay in SCRATCH_FOLDER, and
# everything else goes in $work, outside the checkout.

top=$PWD
scratch=$(realpath "${1:?a scratch folder}") main=$(realpath "${2:?the main build folder}")
chosen=${*:3}
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
unset DAT_OVERRIDE LD_LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS
PATH=$PATH:/usr/sbin:/sbin
export CONFIG_SHELL=/bin/sh # libtool starts sooner under it than under bash
configure=(./configure --disable-dependency-tracking CFLAGS=-O0)
declare -A job_of

# shellcheck source=test/tap.sh
. "$top/test/tap.sh"

wants() { [[ -z $chosen || " $chosen " == *" $1 "* ]]; }

# begin NAME COMMAND...: runs it in the background, up to its first failure.
# It must not be called as part of a condition, where the shell would ignore `set -e`.
begin() {
	(
		set -e
		"${@:2}"
	) >"$scratch/$1.log" 2>&1 </dev/null &
	job_of[$1]=$!
}

begun() { [ -n "${job_of[$1]:-}" ]; }

# succeeded NAME: waits for it.
succeeded() {
	wait "${job_of[$1]}" && return
	cat "$scratch/$1.log"
	return 1
}

# Sets $tarball, and $release to the folder that it holds.
make_tarball() {
	release=dapl-ng-$(sed -n 's/^PACKAGE_VERSION = //p' "$main/Makefile")
	tarball=$work/$release.tar.gz
	make -s -C "$main" dist && mv "$main/$release.tar.gz" "$tarball"
}

# Prints each file that `make install` installs from the main build, without the prefix.
installed_files() {
	local prefix
	prefix=$(sed -n 's/^prefix = //p' "$main/Makefile")
	make -s -C "$main" stage.stamp >&2 && find "$main/stage$prefix" ! -type d ! -name '*.la' -printf '%P\n' | sort
}

# Sets $tools and $libraries to the names of those among them.
list_install() {
	installed_files >"$work/installed" || return
	mapfile -t tools < <(sed -n 's|^bin/||p' "$work/installed")
	mapfile -t libraries < <(sed -nE 's|^lib/(lib.*\.so\.[0-9]+)$|\1|p' "$work/installed")
	((${#tools[@]} && ${#libraries[@]}))
}

# unpack FOLDER: and enters the tree.
unpack() { mkdir "$1" && tar -xzf "$tarball" -C "$1" && cd "$1/$release" || return; }

# Makes /etc, /usr and /var writable copies that vanish with this mount namespace.
overlay_system() {
	local folder
	mount -t tmpfs tmpfs /run || return
	for folder in etc usr var; do
		mkdir -p "/run/$folder"/{upper,work} && mount -t overlay overlay "/$folder" \
			-o "lowerdir=/$folder,upperdir=/run/$folder/upper,workdir=/run/$folder/work" || return
	done
	ip link set lo up
}

# Starts a throwaway view of this system, with only loopback. It ends with this script.
start_sandbox() {
	local word=
	if ((EUID != 0)); then
		echo 'a private view of the system needs root'
		return 1
	fi
	[ -z "${sandbox:-}" ] || kill "$sandbox"
	read -r word sandbox < <(exec unshare --mount --net bash -c "$(declare -f overlay_system)
		overlay_system >&2 && echo ready \$\$ && exec setpriv --pdeathsig KILL sleep infinity")
	[ -z "$sandbox" ] || trap 'kill "$sandbox"; wait; rm -rf "$work"' EXIT
	[ "$word" = ready ]
}

# has_sandbox TITLE: starts a fresh one, or reports the test as unavailable.
has_sandbox() {
	start_sandbox >"$work/sandbox.log" 2>&1 && return
	unavailable "$1" "$(tail -n 1 "$work/sandbox.log")"
	return 1
}

# inside COMMAND...: runs it in the sandbox, or not at all.
inside() { nsenter --target "${sandbox:?}" --mount --net env -C "$work" "$@"; }
