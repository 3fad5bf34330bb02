# SPDX-License-Identifier: GPL-2.0

ccflags-y := -I$(src) -I$(src)/include/uapi -DCUCKOO_RELEASE='"$(file <$(src)/VERSION)"'
GCOV_PROFILE := $(CUCKOO_GCOV)

obj-m := cuckoo.o
cuckoo-y := cuckoo_main.o cuckoo_table.o cuckoo_filter.o cuckoo_netfilter.o
include $(addprefix $(src)/,core/compat.mk $(addsuffix /objects.mk,core set packet hook dev))

# For test guests only, when the environment sets these to m.
obj-$(CUCKOO_BENCH) += tests/bench/cuckoo_bench.o
obj-$(CUCKOO_KUNIT) += $(addprefix tests/kunit/,table_test.o classic_test.o \
	filter_test.o dynamic_test.o prefix_test.o bloom_test.o)
