# SPDX-License-Identifier: GPL-2.0
.PHONY: stress-kernel stress-commit test-cross test-helpers test-kernels test-kernels-short test-musl \
	test-xdp

STRESS_KERNEL ?= 6.12
STRESS_SECONDS = $(or $(DURATION),30)

build/kernels/traffic: tests/kernels/traffic.c
	@mkdir -p $(@D)
	$(CC) $(WARNINGS) $(CFLAGS) -o $@ $<

stress-kernel: build-deps cuckooctl xtables build/kernels/traffic ## race packets against every change under QEMU (DURATION=SECONDS, STRESS_KERNEL=kasan|kcsan|6.12-rt, SEED=)
	@$(NEED) iptables nftables jq
	@$(RUN) -k $(STRESS_KERNEL) -m 2048 -t $$(($(STRESS_SECONDS) + 1800)) \
		tests/kernels/stress $(STRESS_SECONDS) $(SEED)

stress-commit: e2e-ready ## apply random files under traffic on four CPUs, and kill the tool (ROUNDS=, SEED=)
	@CPUS=4 $(RUN) -k $(STRESS_KERNEL) -m 2048 -t 3600 env ROUNDS=$(ROUNDS) SEED=$(SEED) \
		python3 tests/e2e/run.py test_commit.Races

# The oldest and the newest run every test.
KERNELS ?= 5.10 7
SHORT_KERNELS ?= 5.10 6.1 6.12 6.12-rt 7
MACHINES ?= arm64 armhf s390x
SHORT_TESTS = $(shell grep '^test_' tests/kernels/short)

test-cross: ## build for arm64, big-endian MIPS and i386 with options left out
	@tests/kernels/build arm64 mips i386-bare i386-modular

test-helpers: e2e-ready ## check on Debian's 6.12 that netfilter's helpers load on demand, and only then
	@$(RUN) -k 6.12 tests/kernels/helpers

test-xdp: e2e-ready ## test XDP on Debian's 6.12, or on XDP_KERNEL=
	@CPUS=1 tests/kernels/e2e $(or $(XDP_KERNEL),6.12) test_xdp

# One CPU is the quickest to emulate. The short list has several.
test-kernel-%: e2e-ready
	@tests/kernels/build $*
	@CPUS=1 tests/kernels/e2e $* $(TESTS)

test-kernel-short-%: e2e-ready
	@tests/kernels/build $*
	@tests/kernels/e2e $* $(or $(TESTS),$(SHORT_TESTS))

# Each run has left a saved state in build/kernels/states.
test-kernels: test-cross test-helpers $(MACHINES:%=test-kernel-short-%) $(KERNELS:%=test-kernel-%) ## that, a few tests on other MACHINES, and the end-to-end tests on Debian's KERNELS (slow; TESTS=)
	@for kernel in $(lastword $(KERNELS)) $(MACHINES); do \
		$(RUN) -k $$kernel env STATES=build/kernels/states \
			python3 tests/e2e/run.py test_portable.Exchange || exit; \
	done

test-kernels-short: test-cross $(SHORT_KERNELS:%=test-kernel-short-%) ## the cross builds, and a few tests of each kind on SHORT_KERNELS

test-musl: e2e-ready ## build the tool against musl, and run its tests
	@tests/kernels/e2e musl $(or $(TESTS),$(TOOL_TESTS:=.))
