# SPDX-License-Identifier: GPL-2.0

E2E_PACKAGES += python3 nftables ethtool tmux
CAPTURES := $(wildcard ../shared/data/pcaps/*.pcap)
# The files that are mostly about the tool.
TOOL_TESTS := $(addprefix test_,apply commands defaults guards import keys load outputs \
	save show)

.PHONY: e2e-ready test-e2e test-asan coverage coverage-report

build/e2e/captures.json: tests/e2e/captures.py $(CAPTURES)
	@$(NEED) python3 tshark
	@mkdir -p $(@D)
	@/usr/bin/python3 -B $^ >$@.new && mv $@.new $@

# Programs that see the library only as it is installed.
INSTALLED = $(CURDIR)/build/installed
build/installed/ban: examples/ban.c
build/installed/library: tests/abi/library.c
build/installed/ban build/installed/library: build/installed/lib/libnfcuckoo.so
	@$(CC) -O2 $(WARNINGS) -Wno-missing-field-initializers -o $@ $(filter %.c,$^) \
		-Wl,-rpath=$(INSTALLED)/lib \
		$$(PKG_CONFIG_PATH=$(INSTALLED)/lib/pkgconfig pkg-config --cflags --libs libnfcuckoo)

build/installed/lib/libnfcuckoo.so: build/$(SONAME) include/nfcuckoo.h | build-deps
	@$(MAKE) -s install-library PREFIX=$(INSTALLED) DESTDIR=/

# All that a guest needs of the host to run tests/e2e/run.py.
e2e-ready: build-deps cuckooctl build/installed/ban build/installed/library \
		$(if $(CAPTURES),build/e2e/captures.json)
	@$(NEED) $(E2E_PACKAGES)

test-e2e: e2e-ready ## run the end-to-end tests under UML; TESTS= selects by name
	@tests/e2e/suite $(TESTS)

# UML's address space has no room for the sanitizer's shadow.
test-asan: e2e-ready ## run the tool's end-to-end tests against a build with AddressSanitizer
	@TOOLS=$$(tools/vm/tool asan) $(RUN) -k 6.1 -m 2048 -t 3000 python3 tests/e2e/run.py \
		$(or $(TESTS),$(TOOL_TESTS))

coverage: test-e2e ## run the end-to-end tests; require 90% of the module's lines, and 80% of the tool's
	@TOOLS=$$(tools/vm/tool gcov) $(RUN) -k uml-lean -t 1200 -o build/coverage/tool \
		python3 tests/e2e/run.py $(TOOL_TESTS) test_why test_monitor test_sources \
		test_top test_history test_changes test_bytes
	@$(MAKE) --no-print-directory coverage-report

coverage-report: ## the same, from the last run
	@/usr/bin/python3 -B tests/e2e/coverage.py build/coverage 90 80
