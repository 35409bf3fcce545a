#!/bin/sh
# usage: fetch.sh FOLDER SPEC...
#
# Installs packages from conda-forge into FOLDER, unless it holds just those already.
set -eu

find_conda() {
	for tool in micromamba mamba conda; do
		command -v "$tool" && return
	done
	echo "this needs programs from conda-forge; install micromamba, mamba or conda" >&2
	return 1
}

mkdir -p "$(dirname "${1:?}")"
folder=$(CDPATH='' cd "$(dirname "$1")" && pwd)/$(basename "$1")
shift

[ "$(cat "$folder/spec" 2>/dev/null)" != "$*" ] || exit 0
conda=$(find_conda)
echo "fetching $* from conda-forge into $folder" >&2
rm -rf "$folder"
"$conda" create --yes --quiet --prefix "$folder" --override-channels -c conda-forge "$@" >&2
echo "$*" >"$folder/spec"
