.PHONY: demo

# Without the packages for a container, the demo still has a plain process to show.
demo:
	@scripts/setup build
	@scripts/setup demo || true
	@$(MAKE) -j$(JOBS) all
	@PODPROF_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/demo/demo.py $(BUILD)/demo.svg
