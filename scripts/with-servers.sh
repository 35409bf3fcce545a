#!/bin/sh
# usage: with-servers.sh CACHE COMMAND...
#
# Runs COMMAND with LLAMA_SERVER, OLD_LLAMA_SERVER, OLLAMA and DOCKER_COMPOSE naming the real
# programs. One that is not set already is fetched from conda-forge into CACHE.
set -eu

LLAMA_SPEC='llama.cpp=9222=cpu*'
OLD_LLAMA_SPEC='llama.cpp=7880=cpu*'
OLLAMA_SPEC='ollama=0.24.0=cpu*'
COMPOSE_SPEC='docker-compose=5.5.1'

# usage: fetch SPEC FOLDER
# Each server has an environment of its own, so that their libraries need not agree.
fetch() {
	sh "$(dirname "$0")/fetch.sh" "$2" "$1" && return
	echo "or set LLAMA_SERVER, OLD_LLAMA_SERVER, OLLAMA and DOCKER_COMPOSE to your own" >&2
	return 1
}

mkdir -p "$1"
cache=$(CDPATH='' cd "$1" && pwd)
shift

if [ -z "${LLAMA_SERVER-}" ]; then
	fetch "$LLAMA_SPEC" "$cache/llama.cpp"
	LLAMA_SERVER=$cache/llama.cpp/bin/llama-server
fi
if [ -z "${OLD_LLAMA_SERVER-}" ]; then
	fetch "$OLD_LLAMA_SPEC" "$cache/llama.cpp-7880"
	OLD_LLAMA_SERVER=$cache/llama.cpp-7880/bin/llama-server
fi
if [ -z "${OLLAMA-}" ]; then
	fetch "$OLLAMA_SPEC" "$cache/ollama"
	OLLAMA=$cache/ollama/bin/ollama
fi
if [ -z "${DOCKER_COMPOSE-}" ]; then
	fetch "$COMPOSE_SPEC" "$cache/compose"
	DOCKER_COMPOSE=$cache/compose/bin/docker-compose
fi
export LLAMA_SERVER OLD_LLAMA_SERVER OLLAMA DOCKER_COMPOSE
exec "$@"
