# Each folder of tests/fuzz but `support` is one libFuzzer program.
# FUZZ narrows a run: make fuzz FUZZ='hook report' FUZZ_SECONDS=60
FUZZ_ALL := $(filter-out support,$(notdir $(patsubst %/,%,$(wildcard tests/fuzz/*/))))
FUZZ ?= $(FUZZ_ALL)
FUZZ_SECONDS ?= 600
FUZZ_CORPUS ?= $(BUILD)/corpus
FUZZ_BUILD := $(BUILD)/sanitized

# A program stands in for the function NAME by defining __wrap_NAME.
fuzz_wraps = $(sort $(shell grep -oh '__wrap_\w*' tests/fuzz/$(1)/*.c tests/fuzz/support/*.c))

define fuzzer
$(BUILD)/fuzz/$(1): $(call objects,tests/fuzz/$(1) tests/fuzz/support) \
		$(LIBRARY) $(BUILD)/tests/libprograms.a
	@echo "LINK $$@"
	@mkdir -p $$(@D)
	@$$(CC) $$(ALL_LDFLAGS) -fsanitize=fuzzer -o $$@ $$^ $(LIBRARY) $$(ALL_LIBS) \
		$$(patsubst __wrap_%,-Xlinker --wrap=%,$$(call fuzz_wraps,$(1)))
endef
$(foreach name,$(FUZZ_ALL),$(eval $(call fuzzer,$(name))))

.PHONY: fuzz fuzz-programs test-fuzz

fuzz-programs: setup-fuzz
	@$(SANITIZED_MAKE) -j$(JOBS) $(FUZZ:%=$(FUZZ_BUILD)/fuzz/%)

fuzz: fuzz-programs
	@printf '%s\n' $(FUZZ) | xargs -P$(JOBS) -I{} \
		tests/fuzz/run $(FUZZ_BUILD)/fuzz/{} $(FUZZ_SECONDS) $(FUZZ_CORPUS)/{}

test-fuzz: fuzz-programs
	@printf '%s\n' $(FUZZ) | xargs -P$(JOBS) -I{} tests/fuzz/run $(FUZZ_BUILD)/fuzz/{}

test-full: test-fuzz
