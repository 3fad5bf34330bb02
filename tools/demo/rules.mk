# SPDX-License-Identifier: GPL-2.0

.PHONY: demo

demo: build-deps cuckooctl ## drop, mark and limit packets in a guest; LIST=FILE blocks your own list
	@$(NEED) iputils-ping netcat-openbsd nftables ethtool
	@CPUS=1 $(RUN) -k 6.12 tools/demo/demo "$(or $(LIST),tools/demo/blocklist.txt)"
