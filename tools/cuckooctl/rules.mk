# SPDX-License-Identifier: GPL-2.0

CUCKOOCTL_SOURCES := $(wildcard tools/cuckooctl/*/*.c)
CUCKOOCTL_OBJECTS = $(CUCKOOCTL_SOURCES:tools/cuckooctl/%.c=build/tool/%.o)
CUCKOOCTL_FLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DRELEASE='"$(RELEASE)"' -I. -Iinclude -Iinclude/uapi -Itools/cuckooctl
CUCKOOCTL_LIBS = -ljansson -lmnl -lcsv -lyajl
CUCKOOCTL_PACKAGES = libjansson-dev libmnl-dev libcsv-dev libyajl-dev libcurl4-openssl-dev
CUCKOOCTL_HEADERS = jansson.h libmnl/libmnl.h csv.h yajl/yajl_parse.h curl/curl.h
HELPERS = build/cuckoo-fetch
comma := ,

# For a small router: SMALL=1 leaves out packed lists, MaxMind's databases, XDP and
# the history.
ifdef SMALL
CUCKOOCTL_FLAGS += -DSMALL
CUCKOOCTL_SOURCES := $(filter-out $(addprefix tools/cuckooctl/,cli/record.c cli/report.c \
	history/read.c history/schema.c history/write.c),$(CUCKOOCTL_SOURCES))
else
CUCKOOCTL_LIBS += -lmaxminddb -lsqlite3
CUCKOOCTL_PACKAGES += libarchive-dev libmaxminddb-dev libbpf-dev libsqlite3-dev
CUCKOOCTL_HEADERS += archive.h maxminddb.h bpf/bpf.h sqlite3.h
HELPERS += build/cuckoo-unpack build/cuckoo-xdp
endif

E2E_PACKAGES += strace zstd $(CUCKOOCTL_PACKAGES)

# The tool links the library's objects, and so starts without looking for it.
LIBRARY_OBJECTS := $(filter build/tool/lib/% build/tool/text/%,$(CUCKOOCTL_OBJECTS))
SONAME := libnfcuckoo.so.0

.PHONY: cuckooctl library

cuckooctl: build/cuckooctl $(HELPERS) build/crowdsec-bouncer ## build the tool, build/cuckooctl; SMALL=1 needs fewer libraries

build/cuckooctl: $(CUCKOOCTL_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(CUCKOOCTL_LIBS)

build/cuckoo-fetch: HELPER_LIBS = -lcurl
build/cuckoo-unpack: HELPER_LIBS = -larchive
build/cuckoo-xdp: HELPER_LIBS = -lbpf
build/cuckoo-%: tools/helpers/%.c VERSION build/tool/libraries$(SMALL:%=-small)
	$(CC) $(CUCKOOCTL_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -MMD -MP \
		-MF build/tool/$*.d -o $@ $< $(HELPER_LIBS)

library: build/$(SONAME) ## build libnfcuckoo

build/$(SONAME): $(LIBRARY_OBJECTS) tools/cuckooctl/lib/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(LIBRARY_OBJECTS) -lmnl \
		-Wl,-z,defs,-soname,$(SONAME),--version-script,$(lastword $^)

build/crowdsec-bouncer: packaging/crowdsec/crowdsec-bouncer.c $(LIBRARY_OBJECTS)
	$(CC) $(CUCKOOCTL_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ -ljansson -lmnl

$(LIBRARY_OBJECTS): CUCKOOCTL_FLAGS += -fPIC -fno-semantic-interposition

# Says which library is missing, and installs nothing.
build/tool/libraries$(SMALL:%=-small): tools/cuckooctl/rules.mk
	@set -- $(CUCKOOCTL_PACKAGES); missing=; \
	for header in $(CUCKOOCTL_HEADERS); do \
		$(CC) $(CPPFLAGS) -E -include $$header -xc /dev/null >/dev/null 2>&1 || \
			missing="$$missing $$1"; \
		shift; \
	done; \
	test -z "$$missing" || { echo "cuckooctl needs libraries that are missing:" \
		"install$$missing.$(if $(SMALL),, With SMALL=1 it does without libarchive$(comma) libmaxminddb$(comma) libbpf and SQLite.)" >&2; \
		exit 2; }
	@mkdir -p $(@D) && rm -f $(@D)/libraries* && touch $@

build/tool/%.o: tools/cuckooctl/%.c VERSION build/tool/libraries$(SMALL:%=-small)
	@mkdir -p $(@D)
	@$(CC) $(CUCKOOCTL_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(CUCKOOCTL_OBJECTS:.o=.d) $(HELPERS:build/cuckoo-%=build/tool/%.d)

# Unpacked, since installing its package would start a server.
e2e-ready: build/promtool

build/promtool:
	@mkdir -p $(@D)
	@root=$$(tools/vm/unpack prometheus) && ln -sf "$$root/usr/bin/promtool" $@
