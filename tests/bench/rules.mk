# SPDX-License-Identifier: GPL-2.0

BENCH = CUCKOO_BENCH=m $(RUN) -t 3600 -o build/bench
# UML keeps its memory in a file in /dev/shm. A real kernel maps its own in huge pages.
HUGE := unshare -rm sh -c 'mount -t tmpfs -o huge=always,size=9G tmpfs /dev/shm && exec env "$$@"' -

.PHONY: bench bench-scale bench-xdp test-bench bench-ready

build/bench/feed: tests/bench/feed.c tests/bench/keys.c tests/bench/keys.h
	@$(NEED) gcc libc6-dev libmnl-dev
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -o $@ $(filter %.c,$^) -lmnl

build/bench/numeric.so: tests/bench/numeric.c build/bench/feed
	$(CC) $(WARNINGS) $(CFLAGS) -shared -fPIC -o $@ $<

build/bench/raw: tests/bench/raw.c build/bench/feed
	$(CC) $(WARNINGS) $(CFLAGS) -Iinclude/uapi -o $@ $<

bench-ready: build-deps cuckooctl build/installed/ban \
		$(addprefix build/bench/,feed numeric.so raw)
	@$(NEED) python3 ipset iptables nftables

bench: bench-ready ## time the hook beside ipset and nftables; PARTS= selects
	@$(BENCH) true
	@$(HUGE) $(BENCH) -m 3072 python3 tests/bench/bench.py $(PARTS)

bench-scale: bench-ready ## the same from 1,000 to 100,000,000 entries, with a plot
	@$(BENCH) true
	@$(HUGE) $(BENCH) -m 8192 python3 tests/bench/bench.py scale

bench-xdp: build-deps cuckooctl ## count instructions a packet at XDP, beside xdp-filter and nftables
	@$(NEED) python3 xdp-tools nftables ethtool
	@/usr/bin/python3 -B tests/bench/xdp.py
	@CPUS=1 ICOUNT=1 $(RUN) -k 6.12 -m 2048 -t 3600 python3 tests/bench/xdp.py

test-bench: bench-ready ## run the benchmark small, checking only its verdicts
	@$(BENCH) -k uml-lean python3 tests/bench/bench.py --quick
