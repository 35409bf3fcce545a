# A tag such as v0.1.0 becomes a release, with the Debian packages and the source tarball.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DEBIAN_FRONTEND: noninteractive

jobs:
  tarball:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: make dist
      - name: The tag must be the program's version
        run: ls "qwendiag-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: qwendiag-*.tar.gz
          if-no-files-found: error

  # A package needs at least the libraries that it was built with, so this is the oldest system
  # that it is for. Newer ones provide libcurl4 and libevent-2.1-7 through their t64 packages; a
  # package built on those would ask for the t64 names, which older ones lack.
  deb:
    needs: tarball
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: ubuntu:22.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tarball
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends make
          tar -xzf qwendiag-*.tar.gz --strip-components=1 --no-same-owner
          make deb
      - uses: actions/upload-artifact@v4
        with:
          name: deb-${{ matrix.runner }}
          path: build/qwendiag_*.deb
          if-no-files-found: error

  install:
    needs: deb
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        system: ["ubuntu:22.04", "ubuntu:24.04", "debian:12", "debian:13"]
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.system }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: deb-${{ matrix.runner }}
      - run: |
          apt-get update
          apt-get install -y ./qwendiag_*.deb
          qwendiag fix --demo

  publish:
    needs: install
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum qwendiag* >SHA256SUMS
          gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber qwendiag* SHA256SUMS
