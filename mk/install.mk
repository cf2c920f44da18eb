# `make install` copies the programs, their manual and completions, and the agent's systemd unit.
# It starts nothing.
PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions

COMMANDS := podprof podprof-agent podprof-hook kubectl-podprof
BINARIES := $(COMMANDS) podprof-job
MAN_PAGES := $(COMMANDS:%=$(BUILD)/man/%.1)

.PHONY: install uninstall

# A page holds its program's --help, so a cross build needs an EMULATOR to run that.
$(BUILD)/man/%.1: deploy/man/%.1.in $(BUILD)/% deploy/man/render deploy/man/help.awk
	@mkdir -p $(@D)
	@deploy/man/render $< $(EMULATOR) $(BUILD)/$* > $@

all: $(if $(EMULATOR)$(filter $(MACHINE),$(shell uname -m)),$(MAN_PAGES))

TO_BIN = '$(DESTDIR)$(PREFIX)/bin'
TO_SHARE = '$(DESTDIR)$(PREFIX)/share'
TO_BASH = $(TO_SHARE)/bash-completion/completions
TO_MAN = $(TO_SHARE)/man/man1
TO_UNIT = '$(DESTDIR)$(UNIT_DIR)/podprof-agent.service'
TO_ZSH = '$(DESTDIR)$(ZSH_DIR)/_podprof'
# relocate FILE, DESTINATION: the sources are written for the default prefix.
relocate = sed 's|/usr/local/|$(PREFIX)/|' $(1) | install -D -m 644 /dev/stdin $(2)

install: all $(MAN_PAGES)
	@install -D -t $(TO_BIN) $(BINARIES:%=$(BUILD)/%)
	@ln -sf podprof-hook $(TO_BIN)/podprof-runc
	@$(call relocate,deploy/systemd/podprof-agent.service,$(TO_UNIT))
	@set -e; for name in $(COMMANDS); do \
		$(call relocate,$(BUILD)/man/$$name.1,$(TO_MAN)/$$name.1); \
		$(call relocate,deploy/completion/podprof.bash,$(TO_BASH)/$$name); \
	done
	@ln -sf podprof.1 $(TO_MAN)/podprof-job.1
	@ln -sf podprof-hook.1 $(TO_MAN)/podprof-runc.1
	@$(call relocate,deploy/completion/podprof.zsh,$(TO_ZSH))
	@install -D -t $(TO_SHARE)/podprof deploy/completion/complete
	@ln -sf ../share/podprof/complete $(TO_BIN)/kubectl_complete-podprof
	@install -D -m 644 -t $(TO_SHARE)/doc/podprof README.md
	@install -D -m 644 -t $(TO_SHARE)/doc/podprof/docs $(wildcard docs/*.*)
	@echo 'INSTALLED podprof $(VERSION) in $(DESTDIR)$(PREFIX)'

uninstall:
	@rm -f $(foreach name,$(BINARIES) podprof-runc kubectl_complete-podprof,$(TO_BIN)/$(name))
	@rm -f $(foreach name,$(BINARIES) podprof-runc,$(TO_MAN)/$(name).1)
	@rm -f $(foreach name,$(COMMANDS),$(TO_BASH)/$(name)) $(TO_ZSH) $(TO_UNIT)
	@rm -rf $(TO_SHARE)/podprof $(TO_SHARE)/doc/podprof
	@echo 'REMOVED podprof from $(DESTDIR)$(PREFIX)'
