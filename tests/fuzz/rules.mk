# SPDX-License-Identifier: GPL-2.0

include tests/unit/parsers.mk

FUZZERS ?= key list dump saved packet
FUZZ_FLAGS = $(PARSER_FLAGS) -fsanitize=address,undefined
FUZZ_PARSERS = $(patsubst %.c,build/fuzz/objects/%.o,$(PARSERS) tests/fuzz/fuzz.c)
# The walker's kernel headers that user space lacks. kernel.h stands for them all.
FUZZ_STUBS := $(addprefix build/fuzz/include/,linux/skbuff.h linux/unaligned.h \
	net/ip.h net/ipv6.h net/ndisc.h net/xdp.h)
FUZZ_WALKER := $(addprefix build/fuzz/objects/,packet/parse.o tests/fuzz/fuzz_packet.o)

.PHONY: fuzz fuzz-tools
.SECONDARY: $(FUZZ_STUBS)

fuzz: $(FUZZERS:%=build/fuzz/%) ## fuzz the parsers and the packet walker; FUZZ_SECONDS= each
	@FUZZ_SECONDS=$(FUZZ_SECONDS) SEED=$(SEED) tests/fuzz/run $(FUZZERS)

fuzz-tools:
	@$(NEED) clang libclang-rt-dev python3 $(CUCKOOCTL_PACKAGES)

$(addprefix build/fuzz/,key list dump saved): build/fuzz/%: \
		build/fuzz/objects/tests/fuzz/fuzz_%.o $(FUZZ_PARSERS)
	clang -fsanitize=fuzzer,address,undefined -o $@ $^ $(PARSER_LIBS)

build/fuzz/packet: $(FUZZ_WALKER)
	clang -fsanitize=fuzzer,address,undefined -o $@ $^

# The kernel reads headers wherever they lie, and is built for that.
$(FUZZ_WALKER): FUZZ_FLAGS += -I. -Ibuild/fuzz/include -include tests/fuzz/kernel.h \
	'-DEXPORT_SYMBOL_GPL(symbol)=' -fno-strict-aliasing \
	-fno-sanitize=alignment -Wno-missing-field-initializers
$(FUZZ_WALKER): $(FUZZ_STUBS)

$(FUZZ_STUBS):
	@mkdir -p $(@D) && touch $@

build/fuzz/objects/%.o: %.c | fuzz-tools
	@mkdir -p $(@D)
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -c -o $@ $<

-include $(wildcard $(addprefix build/fuzz/objects/,*/*.d */*/*.d */*/*/*.d))
