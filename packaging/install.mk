# SPDX-License-Identifier: GPL-2.0-only

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
SOURCEDIR ?= $(PREFIX)/src/textpoke-$(VERSION)

# Without libsystemd the daemon cannot say that it is ready, and the boot would wait for that.
UNIT_TYPE := $(if $(filter libsystemd,$(LIBRARIES)),notify,exec)

COMMANDS := $(shell sed -n 's/^const struct command \(.*\)_command = .*/\1/p' reader/cmd/*.c)
MAN_PAGES := textpoke.1 $(COMMANDS:%=textpoke-%.1)

.PHONY: man install install-reader install-module uninstall deb

# The manual is no reason to fail on a machine that can build all the rest.
ifneq ($(shell command -v scdoc),)
man: $(MAN_PAGES:%=$(O)/man/%)
else
man:
	@echo "There is no scdoc, so the man pages are left out; --help says the same."
endif

$(O)/man/textpoke.1.scd: packaging/man/textpoke.1.scd
	install -D -m 644 $< $@

$(O)/man/textpoke-%.1.scd: $(O)/textpoke packaging/man/from-help.awk
	@mkdir -p $(@D)
	@{ $< --help | grep '^  $* ' && $< $* --help; } | awk -f packaging/man/from-help.awk >$@

$(O)/man/%.1: $(O)/man/%.1.scd
	@scdoc <$< >$@ || { $(RM) $@; false; }

.SECONDARY: $(MAN_PAGES:%=$(O)/man/%.scd)

install: install-reader install-module

install-reader: reader man
	install -D -m 755 $(O)/textpoke $(DESTDIR)$(BINDIR)/textpoke
	install -D -m 644 packaging/textpoke.bash $(DESTDIR)$(COMPLETIONDIR)/textpoke
	sed 's,@BINDIR@,$(BINDIR),; s,@TYPE@,$(UNIT_TYPE),' packaging/textpoke.service.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(UNITDIR)/textpoke.service
	[ ! -e $(O)/man/textpoke.1 ] || install -D -m 644 -t $(DESTDIR)$(MANDIR)/man1 $(O)/man/*.1

# A staged installation gets the sources, and leaves this machine's kernels alone.
install-module:
	$(RM) -r $(DESTDIR)$(SOURCEDIR)
	install -d $(DESTDIR)$(SOURCEDIR)
	sed 's,^/,,' .gitignore | tar -c -X - --mode=go=rX VERSION dkms.conf include module | \
		tar -xp --no-same-owner -C $(DESTDIR)$(SOURCEDIR)
	$(if $(DESTDIR),,packaging/module add $(KERNELRELEASE) $(SOURCEDIR))

uninstall:
	$(if $(DESTDIR),,packaging/module remove)
	$(RM) $(DESTDIR)$(BINDIR)/textpoke $(DESTDIR)$(COMPLETIONDIR)/textpoke \
		$(DESTDIR)$(UNITDIR)/textpoke.service $(MAN_PAGES:%=$(DESTDIR)$(MANDIR)/man1/%)
	$(RM) -r $(DESTDIR)$(SOURCEDIR)

deb:
	@packaging/deb $(O)/deb
