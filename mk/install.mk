# make install, uninstall, dist and deb.

BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
PKGCONFIGDIR ?= $(PREFIX)/share/pkgconfig
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/brine
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions
# The programs look here, from their own directory.
PRIVATEDIR := $(dir $(BINDIR:%/=%))lib/brine

NAMES := $(notdir $(PROGRAMS))
UNIT_FILES := $(wildcard etc/systemd/*.service)
DIST := brine-$(VERSION)

# Each is SOURCE:TARGET. The samples go among the documents, so that a Salt machine's /etc is never touched.
into = $(foreach file,$(2),$(file):$(1)/$(notdir $(file)))
COPIES := $(foreach file,$(PYTHON_FILES),$(file):$(file:$(BUILD)/lib/brine/%=$(PRIVATEDIR)/%)) \
          $(call into,$(INCLUDEDIR)/brine,include/brine/engine.h) \
          $(call into,$(PKGCONFIGDIR),etc/brine-engine.pc) \
          $(call into,$(UNITDIR),$(UNIT_FILES)) \
          $(foreach page,$(wildcard man/*),$(call into,$(MANDIR)/man$(subst .,,$(suffix $(page))),$(page))) \
          $(call into,$(DOCDIR),README.md CHANGELOG.md LICENSE) \
          $(call into,$(DOCDIR)/docs,$(wildcard docs/*.md)) \
          $(call into,$(DOCDIR)/examples,$(wildcard etc/salt/*)) \
          $(call into,$(DOCDIR)/examples/logrotate,etc/logrotate/brine) \
          $(call into,$(DOCDIR)/examples/engines,$(wildcard examples/engines/*))
INSTALLED := $(NAMES:%=$(BINDIR)/%) $(NAMES:%=$(BASH_COMPLETION_DIR)/%) $(NAMES:%=$(ZSH_COMPLETION_DIR)/_%) \
             $(foreach copy,$(COPIES),$(lastword $(subst :, ,$(copy))))

.PHONY: install uninstall dist deb test-deb

install: all
	install -D -m 755 -t $(DESTDIR)$(BINDIR) $(PROGRAMS)
	@set -e; for copy in $(COPIES); do install -D -m 644 $${copy%%:*} $(DESTDIR)$${copy#*:}; done
	sed -i 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' $(DESTDIR)$(PKGCONFIGDIR)/brine-engine.pc
	sed -i 's|/usr/local/bin/|$(BINDIR)/|' $(UNIT_FILES:etc/systemd/%=$(DESTDIR)$(UNITDIR)/%)
	install -d $(DESTDIR)$(BASH_COMPLETION_DIR) $(DESTDIR)$(ZSH_COMPLETION_DIR)
	set -e; for name in $(NAMES); do \
	    $(BUILD)/bin/$$name --shell-completion bash >$(DESTDIR)$(BASH_COMPLETION_DIR)/$$name; \
	    $(BUILD)/bin/$$name --shell-completion zsh >$(DESTDIR)$(ZSH_COMPLETION_DIR)/_$$name; \
	done

# Keys, configuration and caches stay. Python may have left its own files in PRIVATEDIR.
uninstall:
	@rm -f $(addprefix $(DESTDIR),$(INSTALLED))
	rm -rf $(DESTDIR)$(PRIVATEDIR)
	-find $(DESTDIR)$(INCLUDEDIR)/brine $(DESTDIR)$(DOCDIR) -type d -empty -delete

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ --output=$(BUILD)/$(DIST).tar.gz HEAD

deb: dist
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar --extract --file=$(BUILD)/$(DIST).tar.gz --directory=$(BUILD)/deb
	cd $(BUILD)/deb/$(DIST) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage --no-sign
	lintian --fail-on error,warning $(BUILD)/deb/*.changes

test-deb: deb
	tests/packages/run $(BUILD)/deb
