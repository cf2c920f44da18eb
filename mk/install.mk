# `make install` copies the programs and the agent's systemd unit. It starts nothing.
PREFIX ?= /usr/local

.PHONY: install uninstall

INSTALLED_UNIT := $(DESTDIR)$(PREFIX)/lib/systemd/system/podprof-agent.service

install: all
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(filter-out %/podprof-runc,$(PROGRAMS))
	ln -sf podprof-hook '$(DESTDIR)$(PREFIX)/bin/podprof-runc'
	sed 's|/usr/local/|$(PREFIX)/|' deploy/systemd/podprof-agent.service | \
		install -D -m 644 /dev/stdin '$(INSTALLED_UNIT)'

uninstall:
	rm -f $(foreach name,$(notdir $(PROGRAMS)),'$(DESTDIR)$(PREFIX)/bin/$(name)') '$(INSTALLED_UNIT)'
