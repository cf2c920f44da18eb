# Cross-compiles for arm64, and tests that under emulation.
PODPROF_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/podprof
ARM64_SYSROOT := $(PODPROF_TOOLS)/arm64/sysroot
ARM64_TOOLCHAIN := CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSROOT)' \
	EMULATOR='qemu-aarch64 -L $(ARM64_SYSROOT)'

.PHONY: test-arm64

test-arm64: setup-arm64
	@$(MAKE) -j$(JOBS) BUILD=$(BUILD)/arm64 AR=aarch64-linux-gnu-ar $(ARM64_TOOLCHAIN) test-programs
	$(ARM64_TOOLCHAIN) PODPROF_BUILD=$(abspath $(BUILD))/arm64 PODPROF_TOOLS=$(PODPROF_TOOLS) \
		$(PYTHON) -B -m pytest tests/arm64 $(PYTEST_ARGS)
