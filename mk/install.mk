# make install. The samples go under share/, so that a Salt machine's own /etc/salt is never touched.

BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
PKGCONFIGDIR ?= $(PREFIX)/share/pkgconfig
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
DOCDIR ?= $(PREFIX)/share/doc/brine
BASH_COMPLETION_DIR ?= $(PREFIX)/share/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(PREFIX)/share/zsh/site-functions

.PHONY: install

install: all
	install -D -m 755 -t $(DESTDIR)$(BINDIR) $(PROGRAMS)
	set -e; for file in $(PYTHON_FILES:$(BUILD)/%=%); do \
	    install -D -m 644 $(BUILD)/$$file $(DESTDIR)$(dir $(BINDIR:%/=%))$$file; \
	done
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/brine include/brine/engine.h
	install -D -m 644 -t $(DESTDIR)$(PKGCONFIGDIR) etc/brine-engine.pc
	sed -i 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' $(DESTDIR)$(PKGCONFIGDIR)/brine-engine.pc
	install -d $(DESTDIR)$(BASH_COMPLETION_DIR) $(DESTDIR)$(ZSH_COMPLETION_DIR)
	set -e; for name in $(notdir $(PROGRAMS)); do \
	    $(BUILD)/bin/$$name --shell-completion bash >$(DESTDIR)$(BASH_COMPLETION_DIR)/$$name; \
	    $(BUILD)/bin/$$name --shell-completion zsh >$(DESTDIR)$(ZSH_COMPLETION_DIR)/_$$name; \
	done
	for page in man/*; do install -D -m 644 -t $(DESTDIR)$(MANDIR)/man$${page##*.} $$page || exit; done
	install -D -m 644 -t $(DESTDIR)$(DOCDIR) README.md LICENSE docs/*.md
	install -D -m 644 -t $(DESTDIR)$(DOCDIR)/examples etc/salt/*
	install -D -m 644 -t $(DESTDIR)$(DOCDIR)/examples/engines examples/engines/*
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) etc/systemd/*.service
	sed -i 's|/usr/local/bin/|$(BINDIR)/|' $(addprefix $(DESTDIR)$(UNITDIR)/,$(notdir $(wildcard etc/systemd/*.service)))
