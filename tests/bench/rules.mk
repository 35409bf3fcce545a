# The benchmarks. The top Makefile includes this file.

bench: $(BENCHMARKS) | $(PROGRAM)
	$(Q)for program in $(filter-out %/corpus,$^); do \
		echo "== $$program" && QWENDIAG=$(PROGRAM) $$program || exit; \
	done
ifneq ($(CORPUS),)
	@echo "== $(BUILD)/bench/corpus"
	$(Q)$(BUILD)/bench/corpus $(CORPUS)
endif
