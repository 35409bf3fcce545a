# The fuzzers. The top Makefile includes this file.
#
#   make fuzz [FUZZ_SECONDS=600] [FUZZ_TARGETS='reply paste'] [FUZZ_CORPUS=FOLDER]

FUZZ_SECONDS = 60
FUZZ_TARGETS = syntax sse reply join request translate paste scenario command rundir launch_file logged_args \
	unit router container recovery agent_log
FUZZ_CORPUS = $(BUILD)/fuzz/corpus
FUZZ_CC = clang

# Tracing comparisons costs much, and finds little that the dictionaries lack.
FUZZ_CFLAGS = -g -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp

FUZZ_ENTRY = $(call objects,tests/fuzz/entry.c)
FUZZ_OBJ = $(filter-out $(FUZZ_ENTRY),$(call objects,$(sort $(wildcard tests/fuzz/*.c))))

.PHONY: fuzz

# The ordinary program writes the first inputs; the fuzzer needs a build of its own.
fuzz:
	$(Q)$(DEPS) install build fuzz
	$(Q)$(MAKE) $(AFRESH) all
	$(Q)$(MAKE) $(AFRESH) BUILD=$(BUILD)/fuzz CC=$(call quote,$(FUZZ_CC)) SANITIZE=1 \
		CFLAGS='$(FUZZ_CFLAGS)' $(BUILD)/fuzz/fuzzer
	$(Q)sh tests/fuzz/run.sh $(PROGRAM) $(BUILD)/fuzz/fuzzer $(call quote,$(abspath $(FUZZ_CORPUS))) \
		$(FUZZ_SECONDS) $(FUZZ_TARGETS)

$(BUILD)/fuzzer: $(FUZZ_ENTRY) $(FUZZ_OBJ) $(ARCHIVE)
	$(say) LINK $@
	$(Q)$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

# The targets come after the archive on this test's link line, so that has to come again.
$(BUILD)/unit/test_fuzz: $(FUZZ_OBJ)
$(BUILD)/unit/test_fuzz: CMOCKA_LIBS += $(ARCHIVE)

-include $(FUZZ_ENTRY:.o=.d) $(FUZZ_OBJ:.o=.d)
