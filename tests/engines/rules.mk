# The tests on real vLLM and SGLang. The top Makefile includes this file.

VLLM_VERSION = 0.27.1
SGLANG_VERSION = 0.5.18

.PHONY: check-vllm check-sglang

check-vllm: ENGINE = vllm-$(VLLM_VERSION)
check-sglang: ENGINE = sglang-$(SGLANG_VERSION)

# Not through tests/run.py: a file here takes longer than that allows, and so shows its progress.
check-vllm check-sglang: check-%:
	$(Q)$(DEPS) install build real
	$(Q)$(MAKE) $(AFRESH) all $(BUILD)/engines/$(ENGINE)/installed
	$(Q)QWENDIAG=$(PROGRAM) $(BUILD)/engines/$(ENGINE)/bin/python -m unittest discover -v \
		-s tests/engines -p test_$*.py

$(BUILD)/engines/%/installed: tests/engines/install.py
	$(say) VENV $(@D)
	$(Q)$(PYTHON) -m venv $(@D)
	$(Q)$(@D)/bin/python tests/engines/install.py $(subst -, ,$*)
	$(Q)touch $@
