TARBALL := $(BUILD)/podprof-$(VERSION).tar.gz

.PHONY: dist deb test-fresh

dist: setup-release
	@git rev-parse -q --verify HEAD:./VERSION > /dev/null 2>&1 || \
		{ echo 'dist: it packs the last commit; run it in a clone' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'dist: changes that are not committed are left out' >&2
	@mkdir -p $(BUILD)
	@git -c tar.umask=022 archive --prefix=podprof-$(VERSION)/ -o $(TARBALL) HEAD
	@echo "DIST $(TARBALL)"

deb: setup-release
	@$(MAKE) -j$(JOBS) all
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(BUILD)/deb/debian/podprof PREFIX=/usr \
		UNIT_DIR=/lib/systemd/system ZSH_DIR=/usr/share/zsh/vendor-completions > /dev/null
	@deploy/deb/pack $(BUILD)/deb $(VERSION) $(BUILD)

test-full: setup-release

# The README's first commands, each run on a system that has never seen podprof.
FRESH_COMMAND ?= make demo && make test
FRESH_ACCOUNTS ?= root user

test-fresh: setup-fresh
	@set -e; for account in $(FRESH_ACCOUNTS); do \
		tests/lab/in-fresh-debian $$account '$(FRESH_COMMAND)'; \
	done
