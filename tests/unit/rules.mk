# SPDX-License-Identifier: GPL-2.0

include tests/unit/parsers.mk

UNIT_OBJECTS := $(patsubst %.c,build/unit/%.o,$(PARSERS) $(wildcard tests/unit/*.c))

.PHONY: test-unit unit-tools

test-unit: build/unit/run ## test the key, list and dump parsers; SEED= varies it
	build/unit/run $(SEED)

build/unit/run: $(UNIT_OBJECTS)
	$(CC) -fsanitize=address,undefined -o $@ $^ $(PARSER_LIBS)

unit-tools:
	@$(NEED) $(CUCKOOCTL_PACKAGES)

build/unit/%.o: %.c | unit-tools
	@mkdir -p $(@D)
	$(CC) $(PARSER_FLAGS) -fsanitize=address,undefined -c -o $@ $<

-include $(UNIT_OBJECTS:.o=.d)

# For the end-to-end tests of import, of sources and of the manual.
E2E_PACKAGES += ipset iptables netbase openssl zstd
