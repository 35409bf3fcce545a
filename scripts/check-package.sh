#!/bin/sh
# Installs the files of this folder as a user would, from a git clone, from the tarball of
# `make dist` and from the package of `make deb`, and tries each after its source is gone.
set -eu

: "${MAKE:=make}"
jobs=$(getconf _NPROCESSORS_ONLN)
source=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

# Neither the make that runs this script nor the user's settings may steer what it starts.
unset MAKEFLAGS MFLAGS MAKELEVEL DESTDIR PREFIX MANPATH GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

say() {
	printf '  %-5s %s\n' CHECK "$1"
}

fail() {
	echo "check-package: $1" >&2
	exit 1
}

# Shows a command's output only if it fails.
quietly() {
	"$@" >"$scratch/log" 2>&1 || {
		cat "$scratch/log" >&2
		fail "this failed: $*"
	}
}

# usage: expect_none WHAT FIND_ARGUMENT...
expect_none() {
	what=$1
	shift
	found=$(find "$@")
	[ -z "$found" ] || fail "$what: $found"
}

# A repository of the files as they are now, committed or not.
snapshot() {
	quietly git init --bare "$scratch/origin"
	set -- git --git-dir="$scratch/origin" --work-tree=. -c user.name=check -c user.email=check
	quietly "$@" add --all
	quietly "$@" commit --message=snapshot
}

# Only root can play both a user and sudo. The folder is built, and is the current one.
try_as_root() {
	chown -R nobody .
	quietly "$MAKE" install PREFIX="$scratch/root"
	touch cmd/main.c
	if "$MAKE" install PREFIX="$scratch/root" >/dev/null 2>&1; then
		fail "root installed a program that is out of date"
	fi
	expect_none "root left files behind" . -user root
}

# usage: try_installation PREFIX
try_installation() {
	PATH=$1/bin:$PATH
	[ "$(command -v qwendiag)" = "$1/bin/qwendiag" ] || fail "the program is not in $1/bin"
	expect_none "others cannot read" "$1" ! -perm -444
	quietly qwendiag run chess --demo -n 2 --out "$(mktemp -d "$scratch/run.XXXXXX")" \
		--set chat_template_kwargs.enable_thinking=false

	for page in "$source"/man/*.[157]; do
		name=${page##*/}
		found=$(man -w "${name##*.}" "${name%.*}") || fail "man does not find $name"
		case $found in
		*/"${1##*/}"/share/man/*) cmp "$page" "$found" ;;
		*) fail "man finds $found, which is not under $1" ;;
		esac
	done
	man qwendiag | grep -q 'LLM server' || fail "man does not show the manual"

	qwendiag completion bash | cmp - "$1/share/bash-completion/completions/qwendiag"
	qwendiag completion zsh | cmp - "$1/share/zsh/site-functions/_qwendiag"
	cmp "$source/schema/scenario.schema.json" "$1/share/qwendiag/scenario.schema.json"
	diff -r "$source/docs" "$1/share/doc/qwendiag/docs"
	diff -r "$source/man" "$1/share/doc/qwendiag/man"
}

# dpkg installs it under a folder that has a copy of this machine's list of packages. So the
# dependencies are checked, and the machine stays as it is.
try_deb() {
	root=$scratch/system
	mkdir -p "$root/var/lib/dpkg/info" "$root/var/lib/dpkg/updates"
	cp /var/lib/dpkg/status "$root/var/lib/dpkg"
	cp /var/lib/dpkg/info/format "$root/var/lib/dpkg/info"
	deb=$1
	# Container images tell dpkg to leave manuals out.
	set -- env PATH="$PATH:/usr/sbin:/sbin" dpkg --root="$root" --log=/dev/null \
		--force-not-root --path-include='*'
	quietly "$@" --install "$deb"
	[ -z "$("$@" --verify qwendiag 2>/dev/null)" ] || fail "the package's checksums are wrong"
	! dpkg-deb --contents "$deb" | grep -v ' root/root ' || fail "root does not own those files"

	depends=$(dpkg-deb --field "$deb" Depends)
	for library in libc6 libcjson libcurl libevent libpcre2 libyaml zlib; do
		case $depends in
		*"$library"*) ;;
		*) fail "$library is not among the dependencies: $depends" ;;
		esac
	done

	share=$root/usr/share
	PATH=$root/usr/bin:$PATH
	[ "$(command -v qwendiag)" = "$root/usr/bin/qwendiag" ] || fail "the package has no program"
	quietly qwendiag bisect --demo --out "$scratch/demo"
	for page in "$source"/man/*.[157]; do
		name=${page##*/}
		gzip -dc "$(man -M "$share/man" -w "${name##*.}" "${name%.*}")" | cmp - "$page"
	done
	man -M "$share/man" qwendiag | grep -q 'LLM server' || fail "man does not show the manual"
	qwendiag completion bash | cmp - "$share/bash-completion/completions/qwendiag"
	qwendiag completion zsh | cmp - "$share/zsh/vendor-completions/_qwendiag"
	cmp "$source/LICENSE" "$share/doc/qwendiag/copyright"

	quietly "$@" --purge qwendiag
	expect_none "removing the package left" "$root" -name '*qwendiag*'
}

snapshot
cd "$scratch"

say "make dist gives the same bytes from two clones"
quietly git clone origin clone
quietly "$MAKE" -C clone dist
mv clone/qwendiag-*.tar.gz .
sleep 1
(umask 077 && quietly git clone origin other && TZ=UTC-9 quietly "$MAKE" -C other dist)
cmp qwendiag-*.tar.gz other/qwendiag-*.tar.gz

say "make, then make install, in a clone"
prefix="$scratch/from clone"
quietly "$MAKE" -C clone -j"$jobs" CFLAGS=-O0
touch built
# As under sudo, the variables of the build are gone, and the umask may be strict.
(umask 077 && unset CC CFLAGS WERROR && quietly "$MAKE" -C clone install PREFIX="$prefix")
expect_none "installing changed the source" clone -newer built
if [ -e /etc/debian_version ]; then
	(umask 077 && quietly "$MAKE" -C clone deb CFLAGS=-O0)
	mv clone/build/qwendiag_*.deb .
fi
[ "$(id -u)" -ne 0 ] || (cd clone && try_as_root)
rm -rf clone
(try_installation "$prefix")

if [ -e /etc/debian_version ]; then
	say "dpkg installs and removes the package of make deb"
	(try_deb "$scratch"/qwendiag_*.deb)
fi

say "make install in the tarball, with no git, into a staging folder"
mkdir no-git unpacked
printf '#!/bin/sh\ntouch "%s"\nexit 127\n' "$scratch/git-was-run" >no-git/git
chmod +x no-git/git
tar -xzf qwendiag-*.tar.gz -C unpacked
set -- DESTDIR="$scratch/staging area" PREFIX="/opt/from tarball"
(PATH=$scratch/no-git:$PATH && quietly "$MAKE" -C unpacked/* -j"$jobs" install CFLAGS=-O0 "$@")
[ ! -e git-was-run ] || fail "the tarball's build ran git"
folder=$(ls unpacked)
rm -rf unpacked
(try_installation "$scratch/staging area/opt/from tarball")
[ "$("$prefix/bin/qwendiag" --version | tr ' ' -)" = "$folder" ] ||
	fail "$folder is not the program's version"

say "make uninstall removes both"
quietly "$MAKE" -C other uninstall PREFIX="$prefix"
quietly "$MAKE" -C other uninstall "$@"
expect_none "uninstall left" "$prefix" "staging area" ! -type d -o -name '*qwendiag*'
