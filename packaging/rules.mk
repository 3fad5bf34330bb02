# SPDX-License-Identifier: GPL-2.0
PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
LIBEXECDIR ?= $(PREFIX)/libexec
UNITDIR ?= $(PREFIX)/lib/systemd/system
# fail2ban, iptables and DKMS each look in one place, whatever PREFIX is.
SYSCONFDIR ?= /etc
XTLIBDIR ?= $(shell pkg-config --variable=xtlibdir xtables)
DKMSDIR = /usr/src/cuckoo-$(RELEASE)

UNITS := $(notdir $(wildcard packaging/systemd/*))
MODULE_SOURCE = Kbuild VERSION $(filter-out %.mod.c,$(wildcard *.[ch] \
	$(foreach dir,core set packet hook dev,$(dir)/*.[ch] $(dir)/*.mk))) \
	$(shell find core/compat include -name '*.h')
KRELEASE = $(shell cut -s -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)
CONFIGURE = sed -e 's|@SBINDIR@|$(SBINDIR)|g' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g' \
	-e 's|\#MODULE_VERSION\#|$(RELEASE)|g'

.PHONY: install install-module install-tools install-xtables install-dkms uninstall deb

install: install-module install-tools ## install the module, cuckooctl, units and glue (PREFIX, DESTDIR)

install-module: module
	$(MAKE) -C $(KDIR) M=$(CURDIR) INSTALL_MOD_PATH="$(DESTDIR)" \
		INSTALL_MOD_DIR=updates/cuckoo DEPMOD=true modules_install
	$(if $(DESTDIR),,/sbin/depmod $(KRELEASE))

install-tools: build/cuckooctl ## install all of that but the module
	install -D build/cuckooctl "$(DESTDIR)$(SBINDIR)/cuckooctl"
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/man/man8" docs/cuckooctl.8
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/bash-completion/completions" \
		packaging/completion/cuckooctl
	install -Dm644 -t "$(DESTDIR)$(SYSCONFDIR)/fail2ban/action.d" \
		packaging/fail2ban/cuckoo.conf
	install -D -t "$(DESTDIR)$(LIBEXECDIR)/cuckoo" packaging/crowdsec/crowdsec-bouncer
	for unit in $(UNITS); do \
		$(CONFIGURE) packaging/systemd/$$unit | \
			install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; \
	done

install-xtables: build/libxt_cuckoo.so ## install the iptables extension
	install -Dm644 -t "$(DESTDIR)$(XTLIBDIR)" $<
	ln -sf libxt_cuckoo.so "$(DESTDIR)$(XTLIBDIR)/libxt_CUCKOO.so"

install-dkms: ## install the module's source where DKMS finds it
	for file in $(MODULE_SOURCE); do \
		install -Dm644 $$file "$(DESTDIR)$(DKMSDIR)/$$file" || exit; \
	done
	$(CONFIGURE) packaging/dkms.conf | \
		install -m644 /dev/stdin "$(DESTDIR)$(DKMSDIR)/dkms.conf"

uninstall: ## remove what the install targets put there; saved sets stay
	rm -f "$(DESTDIR)$(SBINDIR)/cuckooctl" \
		"$(DESTDIR)$(DATADIR)/man/man8/cuckooctl.8" \
		"$(DESTDIR)$(DATADIR)/bash-completion/completions/cuckooctl" \
		"$(DESTDIR)$(SYSCONFDIR)/fail2ban/action.d/cuckoo.conf" \
		"$(DESTDIR)$(XTLIBDIR)/libxt_cuckoo.so" \
		"$(DESTDIR)$(XTLIBDIR)/libxt_CUCKOO.so" \
		$(UNITS:%="$(DESTDIR)$(UNITDIR)/%")
	rm -rf "$(DESTDIR)$(LIBEXECDIR)/cuckoo" "$(DESTDIR)$(DKMSDIR)"
	for dir in "$(DESTDIR)"/lib/modules/*/updates/cuckoo; do \
		test -d "$$dir" || continue; \
		rm -r "$$dir" || exit; \
		$(if $(DESTDIR),,/sbin/depmod "$$(basename "$${dir%/updates/*}")" || exit;) \
	done

# dpkg-buildpackage cleans the tree and writes beside it, so it gets a copy.
deb: ## build the Debian packages cuckoo-dkms and cuckooctl in build/deb/
	@$(NEED) build-essential debhelper dh-dkms libxtables-dev pkgconf $(CUCKOOCTL_PACKAGES)
	rm -rf build/deb
	mkdir -p build/deb/cuckoo
	cp -a --parents $(MODULE_SOURCE) Makefile README.md debian docs packaging tools \
		build/deb/cuckoo
	cd build/deb/cuckoo && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign
	rm -r build/deb/cuckoo
