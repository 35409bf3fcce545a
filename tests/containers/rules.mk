# The program through which tests/cli/test_containers.py works the launchers for containers.

CONTAINER_DRIVER_OBJ = $(call objects,tests/containers/driver.c)

$(BUILD)/container-driver: $(CONTAINER_DRIVER_OBJ) $(ARCHIVE)
	$(say) LINK $@
	$(Q)$(LINK) -o $@ $^ $(LIBS)

test: $(if $(filter %/test_containers.py,$(TESTS)),$(BUILD)/container-driver)

-include $(CONTAINER_DRIVER_OBJ:.o=.d)
