# The hooks of docs/examples on a real API server. The top Makefile includes this file.

KUBERNETES_SPECS = kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 jq

.PHONY: check-kubernetes

check-kubernetes:
	$(Q)$(DEPS) install build test
	$(Q)$(MAKE) $(AFRESH) all
	$(Q)sh scripts/fetch.sh $(call quote,$(SERVERS)/kubernetes) $(KUBERNETES_SPECS)
	$(Q)QWENDIAG=$(PROGRAM) KUBERNETES_BIN=$(call quote,$(SERVERS)/kubernetes/bin) \
		sh scripts/with-servers.sh $(call quote,$(SERVERS)) \
		$(PYTHON) -m unittest discover -v -s tests/kubernetes
