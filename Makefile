# Written for GNU Make 3.81, which macOS ships.
#
#   make                build $(BUILD)/qwendiag; installs nothing
#   make demo           install missing packages, build, and mend a simulated server
#   make check          install missing packages, and run the tests under ASan and UBSan
#   make test           run the same tests in $(BUILD) as it is configured; TESTS=FILES picks some
#   make check-real     test against llama.cpp, Ollama and Docker Compose, fetched from conda-forge
#   make check-vllm     test against vLLM from PyPI, on the CPU; likewise `make check-sglang`
#   make check-versions search 11 builds of llama.cpp for a real fault, ten times
#   make check-kubernetes   test the hooks in docs/examples against a real API server
#   make check-slurm    test against a real Slurm, in a network namespace; SLURM_TESTS=WORDS picks some
#   make check-package  install from a clone, the tarball and the .deb, and try the results
#   make fuzz           fuzz each parser with clang's libFuzzer; see tests/fuzz/rules.mk
#   make benchmarks     build the benchmarks
#   make bench          run the benchmarks; see tests/bench/rules.mk
#   make lint           run the formatters' checks and the linters; `make format` reformats
#   make install        copy the program, docs, completions and schema; `make uninstall` undoes it
#   make dist           pack the last commit as qwendiag-$(VERSION).tar.gz
#   make deb            install missing packages, and pack $(BUILD)/qwendiag_$(VERSION)_ARCH.deb
#
# V=1 shows commands, WERROR=1 makes warnings fatal and SANITIZE=1 adds the sanitizers.
# Installing honours DESTDIR, PREFIX and the folders below.

VERSION = 0.1.0

BUILD = build
PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DATADIR = $(PREFIX)/share
MANDIR = $(DATADIR)/man
DOCDIR = $(DATADIR)/doc/qwendiag
BASHDIR = $(DATADIR)/bash-completion/completions
ZSHDIR = $(DATADIR)/zsh/site-functions

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= python3
RANLIB ?= ranlib

# Where check-real keeps its servers and its client, and lint its tools.
SERVERS = $(BUILD)/servers
CLIENTS = $(BUILD)/clients
VENV = $(BUILD)/venv

# Compiler flags

PACKAGES = libcurl libcjson libpcre2-8 yaml-0.1 libevent zlib

# Libraries' headers are system headers, so that our warnings do not apply to them.
pkg_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null))
pkg_libs = $(shell $(PKG_CONFIG) --libs $(1) 2>/dev/null)

PKG_CFLAGS := $(call pkg_cflags,$(PACKAGES))
PKG_LIBS := $(call pkg_libs,$(PACKAGES))
ICONV_LIBS := $(if $(filter Darwin,$(shell uname -s)),-liconv)
CMOCKA_CFLAGS := $(call pkg_cflags,cmocka)
CMOCKA_LIBS := $(call pkg_libs,cmocka)

IS_CLANG := $(findstring clang,$(shell $(CC) --version 2>/dev/null))

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers
ifeq ($(IS_CLANG),)
WARNINGS += -Wno-format-truncation
endif
ifeq ($(WERROR),1)
WARNINGS += -Werror
endif
ifeq ($(SANITIZE),1)
SANITIZERS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# clang counts NULL + 0, the end of an empty array, as an overflow.
SANITIZERS += $(if $(IS_CLANG),-fno-sanitize=pointer-overflow)
endif

SOURCE_FLAGS = -std=c11 -Ilib -D_GNU_SOURCE -D_DARWIN_C_SOURCE \
	-DQWENDIAG_VERSION='"$(VERSION)"' $(PKG_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) $(SANITIZERS)
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS)
# iconv is part of the C library, except on macOS.
LIBS = $(PKG_LIBS) -lm -pthread $(ICONV_LIBS) $(LDLIBS)

# Files

CMD_SRC := $(sort $(wildcard cmd/*.c))
LIB_SRC := $(sort $(wildcard lib/*/*.c))
UNIT_SRC := $(sort $(wildcard tests/unit/test_*.c))
SUPPORT_SRC := $(filter-out tests/unit/test_%,$(sort $(wildcard tests/unit/*.c)))
BENCH_SRC := $(sort $(wildcard tests/bench/*.c))
BUNDLED := $(sort $(wildcard scenarios/*.yaml scenarios/presets/*.yaml completions/qwendiag.* \
	data/*.* data/*/*.yaml))
MAN_PAGES := $(sort $(wildcard man/*.1 man/*.5 man/*.7))
DOCS := $(sort $(wildcard docs/*.md docs/*.png docs/examples/*))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CMD_OBJ = $(call objects,$(CMD_SRC))
LIB_OBJ = $(call objects,$(LIB_SRC)) $(BUILD)/obj/bundled.o
SUPPORT_OBJ = $(call objects,$(SUPPORT_SRC))
ALL_OBJ = $(CMD_OBJ) $(LIB_OBJ) $(SUPPORT_OBJ) $(call objects,$(UNIT_SRC) $(BENCH_SRC))

PROGRAM = $(BUILD)/qwendiag
ARCHIVE = $(BUILD)/libqwendiag.a
UNIT_TESTS = $(UNIT_SRC:tests/unit/%.c=$(BUILD)/unit/%)
BENCHMARKS = $(BENCH_SRC:tests/bench/%.c=$(BUILD)/bench/%)

TESTS = $(UNIT_SRC) $(sort $(wildcard tests/cli/test_*.py))
TEST_FILES = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(TESTS))
REAL_TESTS = $(sort $(wildcard tests/real/test_*.py))

# Helpers

ifeq ($(V),1)
say = @:
else
Q = @
say = @printf '  %-5s %s\n'
endif

quote = '$(subst ','\'',$(1))'

# Rewrites the target only if its text differs, so that what depends on it is rebuilt only then.
stamp = mkdir -p $(@D) && text=$(call quote,$(1)) && \
	{ [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@; }

DEPS = CC=$(call quote,$(CC)) FUZZ_CC=$(call quote,$(FUZZ_CC)) \
	PKG_CONFIG=$(call quote,$(PKG_CONFIG)) PYTHON=$(call quote,$(PYTHON)) sh scripts/deps.sh

# Targets that install packages go on in a second make, which asks pkg-config afresh.
# It uses every core, unless the first was given -j.
CORES := $(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2)
AFRESH = --no-print-directory $(if $(filter -j% --jobserver%,$(MAKEFLAGS)),,-j$(CORES))

.PHONY: all demo check test check-real check-package bench lint format install uninstall dist clean
.PHONY: deb FORCE
.DELETE_ON_ERROR:
.SUFFIXES:

# Building

all: $(PROGRAM)

$(BUILD)/flags: FORCE
	$(Q)$(DEPS) check build
	$(Q)$(call stamp,$(COMPILE) $(LINK) $(LIBS))

# A file that is removed or renamed makes nothing newer, so the list itself is a prerequisite.
$(BUILD)/sources: FORCE
	$(Q)$(call stamp,$(CMD_SRC) $(LIB_SRC) $(SUPPORT_SRC) $(BUNDLED))

# cmocka 2 deprecates assertions whose successors cmocka 1 lacks.
$(BUILD)/obj/tests/unit/%.o: EXTRA_CFLAGS = $(CMOCKA_CFLAGS) -Wno-deprecated-declarations

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) $(EXTRA_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/bundled.c: scripts/bundle.sh $(BUNDLED) $(BUILD)/sources
	$(say) GEN $@
	$(Q)sh scripts/bundle.sh >$@

$(BUILD)/obj/bundled.o: $(BUILD)/bundled.c $(BUILD)/flags
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(COMPILE) -MMD -MP -c -o $@ $<

# Appending (q) keeps objects of the same name from different folders; replacing (r) may not.
$(ARCHIVE): $(LIB_OBJ) $(BUILD)/sources
	$(say) AR $@
	$(Q)rm -f $@
	$(Q)$(AR) qc $@ $(LIB_OBJ)
	$(Q)$(RANLIB) $@

# With the Makefile among these, `make install` notices a new version.
$(PROGRAM): $(CMD_OBJ) $(ARCHIVE) Makefile
	$(say) LINK $@
	$(Q)$(LINK) -o $@ $(CMD_OBJ) $(ARCHIVE) $(LIBS)

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%.o $(SUPPORT_OBJ) $(ARCHIVE)
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(CMOCKA_LIBS) $(LIBS)

$(BENCHMARKS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(ARCHIVE)
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(LIBS)

-include $(ALL_OBJ:.o=.d)

# Running

DEMO_RUN = $(PROGRAM) run chess --demo -n 30 --out $(BUILD)/demo/run
DEMO_FIX = $(PROGRAM) fix --demo --out $(BUILD)/demo/fix

# Status 1 means that failures were seen, and the simulated server fails on purpose.
demo:
	$(Q)$(DEPS) install build
	$(Q)$(MAKE) $(AFRESH) all
	$(Q)rm -rf $(BUILD)/demo
	@echo '$(DEMO_RUN)'
	@$(DEMO_RUN) || [ $$? -eq 1 ]
	@echo
	$(DEMO_FIX)

check:
	$(Q)$(DEPS) install build test
	$(Q)$(MAKE) $(AFRESH) BUILD=$(BUILD)/sanitize SANITIZE=1 test

test: $(TEST_FILES) $(if $(filter %.py,$(TESTS)),$(PROGRAM))
	$(Q)QWENDIAG=$(PROGRAM) $(PYTHON) tests/run.py $(TEST_FILES)

check-real:
	$(Q)$(DEPS) install build real
	$(Q)$(MAKE) $(AFRESH) all $(CLIENTS)/installed
	$(Q)QWENDIAG=$(PROGRAM) sh scripts/with-servers.sh $(call quote,$(SERVERS)) \
		$(CLIENTS)/bin/python tests/run.py $(REAL_TESTS)

# The fuzzers, the benchmarks and the optional tests keep their rules beside them.
include $(wildcard tests/*/rules.mk)

# Linting

$(VENV)/installed: scripts/lint-requirements.txt
$(CLIENTS)/installed: scripts/real-requirements.txt
$(VENV)/installed $(CLIENTS)/installed:
	$(say) VENV $(@D)
	$(Q)$(PYTHON) -m venv $(@D)
	$(Q)$(@D)/bin/pip install --quiet --disable-pip-version-check -r $^
	$(Q)touch $@

lint:
	$(Q)$(DEPS) check build test lint
	$(Q)$(MAKE) --silent --no-print-directory $(VENV)/installed
	$(Q)sh scripts/lint.sh $(VENV)/bin $(CORES) $(SOURCE_FLAGS) $(CMOCKA_CFLAGS)

format: $(VENV)/installed
	$(Q)find cmd lib tests -name '*.[ch]' -exec $(VENV)/bin/clang-format -i {} +
	$(Q)$(VENV)/bin/ruff check --quiet --select I --fix
	$(Q)$(VENV)/bin/ruff format --quiet

# Installing

TARBALL = qwendiag-$(VERSION).tar.gz

# Calls $(1) with the mode, source, folder and name of each file that is installed. The docs link to
# the pages of the manual, so those go beside them too.
each_installed = \
	$(call $(1),755,$(PROGRAM),$(BINDIR),qwendiag) \
	$(foreach page,$(MAN_PAGES), \
		$(call $(1),644,$(page),$(MANDIR)/man$(subst .,,$(suffix $(page))),$(notdir $(page)))) \
	$(foreach file,README.md CONTRIBUTING.md LICENSE,$(call $(1),644,$(file),$(DOCDIR),$(file))) \
	$(foreach file,$(DOCS) $(MAN_PAGES), \
		$(call $(1),644,$(file),$(DOCDIR)/$(dir $(file)),$(notdir $(file)))) \
	$(call $(1),644,completions/qwendiag.bash,$(BASHDIR),qwendiag) \
	$(call $(1),644,completions/qwendiag.zsh,$(ZSHDIR),_qwendiag) \
	$(call $(1),644,schema/scenario.schema.json,$(DATADIR)/qwendiag,scenario.schema.json)

dest = $(call quote,$(DESTDIR)$(1))
copy_file = mkdir -p $(call dest,$(3)) && install -m $(1) $(2) $(call dest,$(3)/$(4)) &&
name_file = $(call dest,$(3)/$(4))

# sudo drops the variables that the program was built with, so only newer sources make it stale
# here. Even then root does not build in a user's folder, who could not replace what it left.
IS_BUILT = -q -o $(BUILD)/flags -o $(BUILD)/sources $(PROGRAM)
MAY_BUILD = [ "$$(id -u)" -ne 0 ] || [ -O $(firstword $(wildcard $(BUILD)) .) ] || \
	{ echo "the program is not up to date; run 'make' first, without sudo" >&2; exit 1; }

install: $(filter all,$(MAKECMDGOALS))
	$(Q)$(MAKE) --no-print-directory $(IS_BUILT) 2>/dev/null || \
		{ $(MAY_BUILD); $(MAKE) --no-print-directory all; }
	$(say) COPY $(call dest,$(BINDIR)/qwendiag)
	$(Q)umask 022 && $(call each_installed,copy_file) :

uninstall:
	$(Q)rm -f $(call each_installed,name_file)
	$(Q)rmdir $(call dest,$(DATADIR)/qwendiag) \
		$(foreach folder,/docs/examples /docs /man /,$(call dest,$(DOCDIR)$(folder))) \
		2>/dev/null || :

# git dates every file by the commit, so the same commit gives the same bytes.
dist:
	$(Q)[ -e .git ] || { echo "make dist packs a commit, so it needs a git clone" >&2; exit 1; }
	$(Q)git diff --quiet HEAD || echo "changes that are not committed are left out" >&2
	$(say) PACK $(TARBALL)
	$(Q)git -c tar.umask=022 -c core.autocrlf=false archive --prefix=qwendiag-$(VERSION)/ \
		-o $(TARBALL:.gz=) HEAD
	$(Q)gzip -9nf $(TARBALL:.gz=)

# A package must name a maintainer. Whoever publishes one can give an address.
DEB_MAINTAINER = The qwendiag authors
DEB_ROOT = $(BUILD)/deb/debian/qwendiag

deb:
	$(Q)$(DEPS) install build deb
	$(Q)$(MAKE) $(AFRESH) all
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) --silent --no-print-directory install say=@: DESTDIR=$(DEB_ROOT) PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	$(Q)sh scripts/deb.sh $(BUILD)/deb $(VERSION) $(call quote,$(DEB_MAINTAINER))

check-package:
	$(Q)$(DEPS) install build package
	$(Q)MAKE=$(call quote,$(MAKE_COMMAND)) sh scripts/check-package.sh

clean:
	$(Q)rm -rf $(call quote,$(BUILD))
