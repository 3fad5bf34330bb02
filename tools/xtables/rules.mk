# SPDX-License-Identifier: GPL-2.0
.PHONY: xtables

xtables: build/libxt_cuckoo.so build/libxt_CUCKOO.so ## build the iptables extension, build/libxt_cuckoo.so

build/libxt_cuckoo.so: tools/xtables/libxt_cuckoo.c include/uapi/linux/cuckoo.h \
		include/uapi/linux/netfilter/xt_cuckoo.h
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) -Iinclude/uapi $(CPPFLAGS) $(CFLAGS) -fPIC -shared \
		$(LDFLAGS) -o $@ $< $$(pkg-config --cflags --libs xtables)

# iptables finds a target by its file's name.
build/libxt_CUCKOO.so: | build/libxt_cuckoo.so
	ln -sf libxt_cuckoo.so $@

E2E_PACKAGES += iptables tcpdump
e2e-ready: xtables
