# The benchmarks. The top Makefile includes this file.
#
# BENCH=NAMES picks some, and FILTER=TEXT some rows of cost, proxy or input.
# CORPUS=FILES adds the one that reads replies.

BENCH = cost proxy $(filter-out corpus,$(notdir $(BENCHMARKS))) $(if $(CORPUS),corpus)

# These two run the real program, and share the rest of their folder.
LOOPBACK = $(BUILD)/bench/cost $(BUILD)/bench/proxy
LOOPBACK_OBJ = $(call objects,$(sort $(wildcard tests/bench/loopback/*.c)))

$(LOOPBACK): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/loopback/%.o \
		$(filter-out %/cost.o %/proxy.o,$(LOOPBACK_OBJ)) $(ARCHIVE)
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(LIBS)

-include $(LOOPBACK_OBJ:.o=.d)

.PHONY: benchmarks

# Builds them all without running any.
benchmarks: $(LOOPBACK) $(BENCHMARKS)

bench: $(BENCH:%=$(BUILD)/bench/%) $(PROGRAM) $(if $(filter cost,$(BENCH)),$(CLIENTS)/installed)
	$(Q)status=0; for name in $(BENCH); do \
		case $$name in \
		corpus) set -- $(CORPUS) ;; \
		cost | proxy | input) set -- $(call quote,$(FILTER)) ;; \
		*) set -- ;; \
		esac; \
		echo "== $$name"; \
		QWENDIAG=$(PROGRAM) SDK_PYTHON=$(CLIENTS)/bin/python \
			$(BUILD)/bench/$$name "$$@" || status=1; \
	done; exit $$status
