# SPDX-License-Identifier: GPL-2.0

E2E_PACKAGES += python3 nftables
CAPTURES := $(wildcard ../shared/data/pcaps/*.pcap)
# The files that are mostly about the tool.
TOOL_TESTS := $(addprefix test_,commands guards import keys load outputs save show)

.PHONY: e2e-ready test-e2e coverage coverage-report

build/e2e/captures.json: tests/e2e/captures.py $(CAPTURES)
	@$(NEED) python3 tshark
	@mkdir -p $(@D)
	@/usr/bin/python3 -B $^ >$@.new && mv $@.new $@

# All that a guest needs of the host to run tests/e2e/run.py.
e2e-ready: build-deps cuckooctl $(if $(CAPTURES),build/e2e/captures.json)
	@$(NEED) $(E2E_PACKAGES)

test-e2e: e2e-ready ## run the end-to-end tests under UML; TESTS= selects by name
	@tests/e2e/suite $(TESTS)

coverage: test-e2e ## run the end-to-end tests, and require 90% of the module's lines
	@$(MAKE) --no-print-directory coverage-report

coverage-report: ## the same, from the last run of test-e2e
	@/usr/bin/python3 -B tests/e2e/coverage.py build/coverage 90
