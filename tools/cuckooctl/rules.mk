# SPDX-License-Identifier: GPL-2.0

CUCKOOCTL_SOURCES := $(wildcard tools/cuckooctl/*.c tools/cuckooctl/*/*.c)
CUCKOOCTL_OBJECTS := $(CUCKOOCTL_SOURCES:tools/cuckooctl/%.c=build/tool/%.o)
CUCKOOCTL_FLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DRELEASE='"$(RELEASE)"' -I. -Iinclude/uapi -Itools/cuckooctl
CUCKOOCTL_LIBS = -ljansson

E2E_PACKAGES += curl strace

.PHONY: cuckooctl

cuckooctl: build/cuckooctl ## build the tool, build/cuckooctl

build/cuckooctl: $(CUCKOOCTL_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CUCKOOCTL_LIBS)

build/tool/%.o: tools/cuckooctl/%.c VERSION
	@mkdir -p $(@D)
	@$(CC) $(CUCKOOCTL_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(CUCKOOCTL_OBJECTS:.o=.d)

# Unpacked, since installing its package would start a server.
e2e-ready: build/promtool

build/promtool:
	@mkdir -p $(@D)
	@root=$$(tools/vm/unpack prometheus) && ln -sf "$$root/usr/bin/promtool" $@
