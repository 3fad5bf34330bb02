# SPDX-License-Identifier: GPL-2.0

CUCKOOCTL_SOURCES := $(wildcard tools/cuckooctl/*.c tools/cuckooctl/*/*.c)

E2E_PACKAGES += curl strace

.PHONY: cuckooctl

cuckooctl: build/cuckooctl ## build the tool, build/cuckooctl

build/cuckooctl: $(CUCKOOCTL_SOURCES) $(wildcard tools/cuckooctl/*.h tools/cuckooctl/*/*.h) \
		include/uapi/linux/cuckoo.h VERSION
	@$(CC) $(CPPFLAGS) -E -include jansson.h -xc /dev/null >/dev/null 2>&1 || \
		$(NEED) gcc libc6-dev libjansson-dev
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
		-DRELEASE='"$(RELEASE)"' -Iinclude/uapi -Itools/cuckooctl $(CPPFLAGS) $(WARNINGS) \
		$(CFLAGS) $(LDFLAGS) -o $@ $(CUCKOOCTL_SOURCES) -ljansson

# Unpacked, since installing its package would start a server.
e2e-ready: build/promtool

build/promtool:
	@mkdir -p $(@D)
	@root=$$(tools/vm/unpack prometheus) && ln -sf "$$root/usr/bin/promtool" $@
