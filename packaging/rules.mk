# SPDX-License-Identifier: GPL-2.0
PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
LIBEXECDIR ?= $(PREFIX)/libexec
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
# fail2ban, iptables and DKMS each look in one place, whatever PREFIX is.
SYSCONFDIR ?= /etc
XTLIBDIR ?= $(shell pkg-config --variable=xtlibdir xtables)
DKMSDIR = /usr/src/cuckoo-$(RELEASE)

UNITS := $(notdir $(wildcard packaging/systemd/*))
MODULE_SOURCE = Kbuild VERSION $(filter-out %.mod.c,$(wildcard *.[ch] \
	$(foreach dir,core set packet hook dev,$(dir)/*.[ch] $(dir)/*.mk))) \
	$(shell find core/compat include/uapi -name '*.h')
KRELEASE = $(shell cut -s -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)
CONFIGURE = sed $(foreach dir,SBINDIR SYSCONFDIR LIBEXECDIR LIBDIR INCLUDEDIR, \
	-e 's|@$(dir)@|$($(dir))|g') \
	-e 's|\#MODULE_VERSION\#|$(RELEASE)|g'

.PHONY: install install-module install-tools install-library install-xtables install-dkms \
	uninstall deb

install: install-module install-tools ## install the module, cuckooctl, units and glue (PREFIX, DESTDIR)

install-module: module
	$(MAKE) -C $(KDIR) M=$(CURDIR) INSTALL_MOD_PATH="$(DESTDIR)" \
		INSTALL_MOD_DIR=updates/cuckoo DEPMOD=true modules_install
	$(if $(DESTDIR),,/sbin/depmod $(KRELEASE))

# The tool runs the helpers that lie beside its file, so its name in SBINDIR is a link.
install-tools: cuckooctl ## install all of that but the module
	install -D -t "$(DESTDIR)$(LIBEXECDIR)/cuckoo" build/cuckooctl $(HELPERS) build/crowdsec-bouncer
	install -d "$(DESTDIR)$(SBINDIR)"
	ln -sfr "$(DESTDIR)$(LIBEXECDIR)/cuckoo/cuckooctl" "$(DESTDIR)$(SBINDIR)/cuckooctl"
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/man/man8" docs/cuckooctl.8
	install -Dm644 -t "$(DESTDIR)$(DATADIR)/bash-completion/completions" \
		packaging/completion/cuckooctl
	install -Dm644 -t "$(DESTDIR)$(SYSCONFDIR)/fail2ban/action.d" \
		packaging/fail2ban/cuckoo.conf
	$(CONFIGURE) packaging/cuckoo-unit | install /dev/stdin "$(DESTDIR)$(LIBEXECDIR)/cuckoo/cuckoo-unit"
	$(CONFIGURE) packaging/90-cuckoo.rules | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(UDEVDIR)/90-cuckoo.rules"
	for unit in $(UNITS); do \
		$(CONFIGURE) packaging/systemd/$$unit | \
			install -Dm644 /dev/stdin "$(DESTDIR)$(UNITDIR)/$$unit" || exit; \
	done

install-library: library ## install libnfcuckoo, its headers and its pkg-config file
	install -Dm644 -t "$(DESTDIR)$(LIBDIR)" build/$(SONAME)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libnfcuckoo.so"
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)" include/nfcuckoo.h
	install -Dm644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" include/uapi/linux/cuckoo*.h
	$(CONFIGURE) packaging/libnfcuckoo.pc | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/libnfcuckoo.pc"
	$(if $(DESTDIR),,/sbin/ldconfig)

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
		"$(DESTDIR)$(UDEVDIR)/90-cuckoo.rules" "$(DESTDIR)$(LIBDIR)"/libnfcuckoo.so* \
		"$(DESTDIR)$(LIBDIR)/pkgconfig/libnfcuckoo.pc" "$(DESTDIR)$(INCLUDEDIR)/nfcuckoo.h" \
		"$(DESTDIR)$(INCLUDEDIR)"/linux/cuckoo*.h \
		$(UNITS:%="$(DESTDIR)$(UNITDIR)/%")
	rm -rf "$(DESTDIR)$(LIBEXECDIR)/cuckoo" "$(DESTDIR)$(DKMSDIR)"
	for dir in "$(DESTDIR)"/lib/modules/*/updates/cuckoo; do \
		test -d "$$dir" || continue; \
		rm -r "$$dir" || exit; \
		$(if $(DESTDIR),,/sbin/depmod "$$(basename "$${dir%/updates/*}")" || exit;) \
	done

# dpkg-buildpackage cleans the tree and writes beside it, so it gets a copy.
deb: ## build the Debian packages in build/deb/
	@$(NEED) build-essential debhelper dh-dkms libxtables-dev pkgconf $(CUCKOOCTL_PACKAGES)
	rm -rf build/deb
	mkdir -p build/deb/cuckoo
	cp -a --parents $(MODULE_SOURCE) Makefile README.md CHANGELOG.md debian docs examples \
		include/nfcuckoo.h packaging tools build/deb/cuckoo
	cd build/deb/cuckoo && MAKEFLAGS= DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --build=binary --no-sign
	rm -r build/deb/cuckoo
