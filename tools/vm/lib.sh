# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Shared by the scripts in this folder, which source it.

VM=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
TOP=${VM%/tools/vm}
CACHE=${CUCKOO_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cuckoo}

# The makes that these scripts run are no part of one that ran them.
export MAKEFLAGS=

say() {
	echo "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 2
}

# lock NAME: waits for other runs that fill the same part of the cache.
lock() {
	mkdir -p "$CACHE"
	exec 9>"$CACHE/$1.lock"
	flock 9
}

# machine KERNEL: Debian's name for the architecture of a test kernel.
machine() {
	case $1 in
	arm64 | armhf | s390x | mips | i386*) echo "${1%-*}" ;;
	*) echo amd64 ;;
	esac
}

# compiler MACHINE: installs its cross compiler, and prints the prefix of its name.
compiler() {
	local triplet

	"$VM/need" dpkg-dev
	triplet=$(dpkg-architecture -A "$1" -q DEB_TARGET_GNU_TYPE)
	"$VM/need" "gcc-$triplet" "libc6-dev-$1-cross"
	echo "$triplet-"
}

# The packages of the libraries that the tools are built with.
libraries() {
	sed -n '/^Build-Depends/,/^Standards/p' "$TOP/debian/control" | grep -oE '[a-z0-9-]+-dev\b'
}
