SOAK_JOBS ?= 2000

.PHONY: soak

soak: setup-test setup-full
	@$(MAKE) -j$(JOBS) all
	@PODPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/soak.py --jobs $(SOAK_JOBS)
