# The tests on a real Slurm. The top Makefile includes this file.

.PHONY: check-slurm

# Slurm gets a network of its own, and its state is in a temporary folder. Its daemons want root.
check-slurm:
	$(Q)$(DEPS) install build real slurm
	$(Q)$(MAKE) $(AFRESH) all $(CLIENTS)/installed
	$(Q)QWENDIAG=$(PROGRAM) sh scripts/with-servers.sh $(call quote,$(SERVERS)) \
		unshare --net $$([ "$$(id -u)" -eq 0 ] || echo --map-root-user) \
		$(CLIENTS)/bin/python -m unittest discover -v -s tests/slurm $(SLURM_TESTS:%=-k %)
