# The search over real builds of llama.cpp. The top Makefile includes this file.

LLAMA_BUILDS = 6441 6999 7126 7327 7423 7700 7880 8224 8606 8646 9222

.PHONY: check-versions

check-versions:
	$(Q)$(DEPS) install build test
	$(Q)$(MAKE) $(AFRESH) all
	$(Q)for build in $(LLAMA_BUILDS); do \
		sh scripts/fetch.sh $(call quote,$(SERVERS))/llama.cpp-$$build \
			"llama.cpp=$$build=cpu*" || exit; \
	done
	$(Q)QWENDIAG=$(PROGRAM) $(PYTHON) tests/versions/search.py $(call quote,$(SERVERS)) \
		$(LLAMA_BUILDS)
