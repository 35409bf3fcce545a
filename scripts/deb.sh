#!/bin/sh
# usage: deb.sh FOLDER VERSION MAINTAINER
#
# Packs what `make install` has put under FOLDER/debian/qwendiag, and leaves the package beside
# FOLDER. That layout is the one that dpkg-shlibdeps expects.
set -eu
umask 022

parent=$(dirname "$1")
version=$2
maintainer=$3
architecture=$(dpkg --print-architecture)
package=qwendiag_${version}_$architecture.deb
root=debian/qwendiag
cd "$1"

strip --remove-section=.comment --remove-section=.note "$root/usr/bin/qwendiag"
gzip -9n "$root"/usr/share/man/man?/*
cp "$root/usr/share/doc/qwendiag/LICENSE" "$root/usr/share/doc/qwendiag/copyright"

mkdir "$root/DEBIAN"
printf 'Source: qwendiag\n\nPackage: qwendiag\nArchitecture: any\n' >debian/control
depends=$(dpkg-shlibdeps -O "$root/usr/bin/qwendiag")

cat >"$root/DEBIAN/control" <<END
Package: qwendiag
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Recommends: ca-certificates
Section: utils
Priority: optional
Description: find out why an LLM server's replies fail, and what fixes them
 qwendiag plays scenarios against vLLM, SGLang, llama.cpp, Ollama or any other
 OpenAI-compatible server, names the ways in which replies fail, and searches
 the server's settings for a change that ends the failures.
END
(cd "$root" && find usr -type f -exec md5sum {} + | LC_ALL=C sort -k 2 >DEBIAN/md5sums)

printf '  %-5s %s\n' PACK "$parent/$package"
# Ubuntu's default, zstd, is more than an older dpkg can read.
dpkg-deb --root-owner-group -Zxz --build "$root" "../$package" >/dev/null
