#!/bin/sh
# usage: with-servers.sh CACHE COMMAND...
#
# Runs COMMAND with LLAMA_SERVER, OLLAMA and DOCKER_COMPOSE naming the real programs. One that is
# not set already is fetched from conda-forge into CACHE.
set -eu

LLAMA_SPEC='llama.cpp=9222=cpu*'
OLLAMA_SPEC='ollama=0.24.0=cpu*'
COMPOSE_SPEC='docker-compose=5.5.1'

find_conda() {
	for tool in micromamba mamba conda; do
		command -v "$tool" && return
	done
	cat >&2 <<-EOF
		the real servers come from conda-forge, but there is no micromamba, mamba or conda;
		install one, or set LLAMA_SERVER, OLLAMA and DOCKER_COMPOSE to programs that you have
	EOF
	return 1
}

# usage: fetch SPEC FOLDER
# Each server has an environment of its own, so that their libraries need not agree.
fetch() {
	[ "$(cat "$2/spec" 2>/dev/null)" != "$1" ] || return 0
	conda=$(find_conda)
	echo "fetching $1 from conda-forge into $2" >&2
	rm -rf "$2"
	"$conda" create --yes --quiet --prefix "$2" --override-channels -c conda-forge "$1" >&2
	echo "$1" >"$2/spec"
}

mkdir -p "$1"
cache=$(CDPATH='' cd "$1" && pwd)
shift

if [ -z "${LLAMA_SERVER-}" ]; then
	fetch "$LLAMA_SPEC" "$cache/llama.cpp"
	LLAMA_SERVER=$cache/llama.cpp/bin/llama-server
fi
if [ -z "${OLLAMA-}" ]; then
	fetch "$OLLAMA_SPEC" "$cache/ollama"
	OLLAMA=$cache/ollama/bin/ollama
fi
if [ -z "${DOCKER_COMPOSE-}" ]; then
	fetch "$COMPOSE_SPEC" "$cache/compose"
	DOCKER_COMPOSE=$cache/compose/bin/docker-compose
fi
export LLAMA_SERVER OLLAMA DOCKER_COMPOSE
exec "$@"
