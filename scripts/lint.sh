#!/bin/sh
# usage: lint.sh TOOLS JOBS COMPILER_FLAG...
#
# Runs every linter, even after one has failed. TOOLS is the folder with those from
# lint-requirements.txt.
set -u

tools=$1
jobs=$2
shift 2
failed=

# usage: check NAME COMMAND...
check() {
	name=$1
	shift
	printf '  %-5s %s\n' LINT "$name"
	"$@" || failed="$failed $name"
}

# clang-tidy counts the warnings that it hides even when told to be quiet, so a file's output is
# shown only if it fails. That also keeps parallel runs from interleaving.
tidy() {
	# shellcheck disable=SC2016 # the inner shell expands these
	find cmd lib tests -name '*.c' | sort | xargs -P "$jobs" -I @FILE@ sh -c \
		'output=$(clang-tidy --quiet "$@" 2>&1) || { printf "%s\n" "$output"; exit 1; }' \
		sh @FILE@ -- "$@"
}

check clang-format find cmd lib tests -name '*.[ch]' \
	-exec "$tools/clang-format" --dry-run --Werror {} +
check layers sh scripts/check-layers.sh
check ruff "$tools/ruff" check --quiet
check ruff-format "$tools/ruff" format --quiet --diff
check mypy "$tools/mypy" --no-error-summary
check shellcheck find . -name build -prune -o \( -name '*.sh' -o -name '*.bash' \
	-o -path ./.ci/run \) -exec shellcheck {} +
check mandoc mandoc -Tlint -Wwarning man/*.[157]
check clang-tidy tidy "$@"

[ -z "$failed" ] || echo "lint failed:$failed" >&2
[ -z "$failed" ]
