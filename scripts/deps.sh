#!/bin/sh
# usage: deps.sh check|install GROUP...
#
# Looks for what the groups in the table below need. If something is missing,
# `check` names the packages and fails; `install` installs them where there is apt-get.
set -eu

: "${CC:=cc}" "${FUZZ_CC:=clang}" "${PKG_CONFIG:=pkg-config}" "${PYTHON:=python3}"

# The columns are group, probe, subject, and the packages for apt, dnf and brew. A dash means that
# the system comes with it; a comma separates packages.
requirements() {
	cat <<-EOF
		build    compiler    -           gcc,libc6-dev         gcc                 -
		build    program     make        make                  make                -
		build    pkg_config  -           pkg-config            pkgconf             pkgconf
		build    library     libcurl     libcurl4-openssl-dev,ca-certificates libcurl-devel       curl
		build    library     libcjson    libcjson-dev          cjson-devel         cjson
		build    library     libpcre2-8  libpcre2-dev          pcre2-devel         pcre2
		build    library     yaml-0.1    libyaml-dev           libyaml-devel       libyaml
		build    library     libevent    libevent-dev          libevent-devel      libevent
		build    library     zlib        zlib1g-dev            zlib-devel          zlib
		test     library     cmocka      libcmocka-dev         libcmocka-devel     cmocka
		test     python      unittest    python3               python3             python
		test     program     openssl     openssl               openssl             openssl
		test     program     curl        curl                  curl                -
		test     program     bash        bash                  bash                -
		test     program     zsh         zsh                   zsh                 -
		test     module      jsonschema  python3-jsonschema    python3-jsonschema  pip:jsonschema
		test     module      yaml        python3-yaml          python3-pyyaml      pip:PyYAML
		test     sanitizers  -           $(sanitizer_package)  libasan,libubsan    -
		real     python      ensurepip   python3-venv          python3             python
		real     on_linux    systemd-analyze systemd           systemd             -
		test     on_linux    bwrap       bubblewrap            bubblewrap          -
		real     module      yaml        python3-yaml          python3-pyyaml      pip:PyYAML
		real     on_linux    bwrap       bubblewrap            bubblewrap          -
		slurm    daemon      slurmctld   slurmctld             slurm-slurmctld     -
		slurm    daemon      slurmd      slurmd                slurm-slurmd        -
		slurm    program     sbatch      slurm-client          slurm               -
		slurm    daemon      munged      munge                 munge               -
		slurm    daemon      ip          iproute2              iproute             -
		lint     python      ensurepip   python3-venv          python3             python
		lint     program     clang-tidy  clang-tidy            clang-tools-extra   llvm
		lint     program     shellcheck  shellcheck            ShellCheck          shellcheck
		lint     program     mandoc      mandoc                mandoc              mandoc
		fuzz     libfuzzer   -           clang,libclang-rt-dev clang,compiler-rt llvm
		package  program     git         git                   git                 -
		package  beside_dpkg dpkg-shlibdeps dpkg-dev           -                   -
		deb      program     dpkg-shlibdeps dpkg-dev           dpkg-dev            dpkg
		package  program     man         man-db                man-db              -
	EOF
}

# Debian's gcc depends on its sanitizer runtime, but its clang only recommends one.
sanitizer_package() {
	case $($CC --version 2>/dev/null) in
	*clang*) echo "libclang-rt-$($CC -dumpversion | cut -d. -f1)-dev" ;;
	*) echo gcc ;;
	esac
}

have_program() {
	command -v "$1"
}

# A program that only root may have on the PATH.
have_daemon() {
	PATH=$PATH:/usr/sbin:/sbin command -v "$1"
}

# A program whose tests are skipped on other systems.
have_on_linux() {
	[ "$(uname)" != Linux ] || have_program "$1"
}

# A program that is needed only where packages are Debian's.
have_beside_dpkg() {
	[ ! -e /etc/debian_version ] || have_program "$1"
}

have_pkg_config() {
	$PKG_CONFIG --version
}

have_library() {
	$PKG_CONFIG --exists "$1"
}

have_python() {
	$PYTHON -c "import $1"
}

# The system's packages serve its own Python, which need not be the one on the PATH.
have_module() {
	have_python "$1" || /usr/bin/python3 -c "import $1"
}

have_compiler() {
	echo '#include <stdio.h>' | $CC -E -x c -
}

# usage: links SOURCE COMPILER...
links() {
	source=$1
	shift
	scratch=$(mktemp -d)
	status=0
	echo "$source" | "$@" -x c -o "$scratch/probe" - || status=$?
	rm -rf "$scratch"
	return "$status"
}

have_sanitizers() {
	# shellcheck disable=SC2086 # the compiler may be several words
	links 'int main(void) { return 0; }' $CC -fsanitize=address,undefined
}

have_libfuzzer() {
	# shellcheck disable=SC2086 # likewise
	links 'int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }' \
		$FUZZ_CC -fsanitize=fuzzer,address,undefined
}

# Prints the rows of the wanted groups that this machine does not satisfy.
find_missing() {
	requirements | while read -r group probe subject packages; do
		case " $groups " in
		*" $group "*) "have_$probe" "$subject" </dev/null >/dev/null 2>&1 || echo "$packages" ;;
		esac
	done
}

# usage: packages_for 1|2|3, for apt, dnf or brew
packages_for() {
	echo "$missing" | awk -v column="$1" '$column != "-" { print $column }' | tr , '\n' |
		sort -u | paste -s -d ' ' -
}

# usage: give_up REASON
give_up() {
	brew=$(packages_for 3 | sed 's/ *pip:[^ ]*//g; s/^ //')
	pip=$(packages_for 3 | tr ' ' '\n' | sed -n 's/^pip://p' | paste -s -d ' ' -)
	mac=${brew:+brew install $brew}${brew:+${pip:+ && }}${pip:+pip3 install $pip}
	cat >&2 <<-EOF
		$1; install them with one of:
		  sudo apt-get install $(packages_for 1)
		  sudo dnf install $(packages_for 2)
		  ${mac:-xcode-select --install}
	EOF
	exit 1
}

apt_get() {
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@" </dev/null
}

install_missing() {
	command -v apt-get >/dev/null || give_up "packages are missing, and there is no apt-get"
	sudo=
	if [ "$(id -u)" -ne 0 ]; then
		command -v sudo >/dev/null || give_up "packages are missing, and there is no sudo"
		# Without a terminal, nobody could answer a request for a password.
		if [ -t 0 ]; then sudo=sudo; else sudo='sudo -n'; fi
	fi

	wanted=$(packages_for 1)
	echo "installing with ${sudo:+sudo }apt-get: $wanted" >&2
	# One unreachable source fails the update, though the others may have all that is wanted.
	apt_get update || echo "apt-get update failed; trying the lists at hand" >&2
	# shellcheck disable=SC2086 # one argument for each package
	apt_get install -y --no-install-recommends $wanted >/dev/null ||
		give_up "apt-get could not install the missing packages"
}

case ${1-} in
check | install) action=$1 ;;
*)
	echo "usage: $0 check|install GROUP..." >&2
	exit 2
	;;
esac
shift
groups=$*

missing=$(find_missing)
if [ -n "$missing" ] && [ "$action" = install ]; then
	install_missing
	missing=$(find_missing)
fi
[ -z "$missing" ] || give_up "packages are missing"
