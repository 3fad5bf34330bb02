# SPDX-License-Identifier: GPL-2.0
# The module's data structures in user space. Objects come in two kinds: "fast",
# to be timed, and "checked", with sanitizers, lock assertions and pauses.

LAB := build/lab
LAB_MODULE := cuckoo_table core/shard core/dynamic core/table_check cuckoo_filter
LAB_SETS := $(addprefix set/,map prefix bloom summary contents entry listing key expiry pool \
	comments learn meter)
LAB_SHIM := tools/lab/shim/shim tools/lab/util
LAB_HEADERS := $(LAB)/include/stamp \
	$(wildcard tools/lab/*.h tools/lab/*/*.h tests/stress/*.h cuckoo_*.h core/*.h set/*.h)

LAB_PLAIN = $(WARNINGS) -Wno-missing-field-initializers -D_GNU_SOURCE -pthread -Itools/lab
LAB_CFLAGS = $(LAB_PLAIN) -Wno-sign-compare -Wno-shadow -fno-strict-aliasing -I. \
	-Itools/lab/shim -I$(LAB)/include -DEXPORT_SYMBOL_GPL=SHIM_NOTHING \
	-include tools/lab/shim/kernel.h
LAB_fast = $(CFLAGS) -DNDEBUG
LAB_checked := -O1 -g1 -DSHIM_PAUSE -fsanitize=address,undefined -fno-sanitize-recover=all
LAB_LIBS := -pthread -lurcu-memb -lurcu-common -lm

# $(call lab_objects,KIND,NAMES)
lab_objects = $(patsubst %,$(LAB)/$1/%.o,$2)

.PHONY: lab bench-user bench-threads stepper

# The shim is included by force, so the kernel's headers need only exist.
$(LAB)/include/stamp: $(LAB_MODULE:=.c) $(LAB_SETS:=.c) $(wildcard cuckoo_*.h core/*.h set/*.h)
	@$(NEED) gcc g++ libc6-dev liburcu-dev libbloom-dev libxxhash-dev libcuckoo-dev
	@mkdir -p $(@D)/linux/sched $(@D)/asm
	@cd $(@D) && touch $$(cd $(CURDIR) && sed -n 's/^#include <\(linux.*\|asm.local64.h\)>/\1/p' $^ | \
		grep -Ev '/(errno|if_ether|ioctl|limits|types)\.h') stamp

$(LAB)/fast/%.o: %.c $(LAB_HEADERS)
	@mkdir -p $(@D)
	@$(CC) $(LAB_fast) $(LAB_CFLAGS) -c $< -o $@

$(LAB)/checked/%.o: %.c $(LAB_HEADERS)
	@mkdir -p $(@D)
	@$(CC) $(LAB_checked) $(LAB_CFLAGS) -c $< -o $@

$(LAB)/peers/%.o: tools/lab/peers/%.c $(LAB_HEADERS)
	@mkdir -p $(@D)
	@$(CC) $(LAB_fast) $(LAB_PLAIN) $(PEER_CFLAGS) -c $< -o $@

$(LAB)/peers/%.o: tools/lab/peers/%.cc $(LAB_HEADERS)
	@mkdir -p $(@D)
	@$(CXX) $(LAB_fast) -Wall -Itools/lab -c $< -o $@

# A shape is named WAYS-SLOTS-SEARCH-HASH. See shape.h.
LAB_SIZES := $(foreach ways,2 3 4,$(addprefix $(ways)-,1 2 4 8))
LAB_SHAPE_SOURCES := cuckoo_table.c core/shard.c core/table_check.c tools/lab/shape.c
lab_shape = $(join -DCUCKOO_WAYS= -DCUCKOO_SLOTS= -DCUCKOO_SEARCH=CUCKOO_SEARCH_ \
	-DCUCKOO_HASH=CUCKOO_HASH_,$(subst -, ,$1))

define lab_build_shape
@mkdir -p $(@D)
@echo "Compiling the shape $*" >&2
@$(CC) $1 $(LAB_CFLAGS) $(call lab_shape,$*) -include tools/lab/shape_params.h \
	$(addprefix -include ,$(wordlist 2,4,$(LAB_SHAPE_SOURCES))) -c $< -o $@
@objcopy --wildcard --localize-symbol='cuckoo_*' $@
endef

$(LAB)/fast/shape-%.o: $(LAB_SHAPE_SOURCES) $(LAB_HEADERS)
	$(call lab_build_shape,-O2 -DNDEBUG -DSHIM_PAUSE)

$(LAB)/checked/shape-%.o: $(LAB_SHAPE_SOURCES) $(LAB_HEADERS)
	$(call lab_build_shape,$(LAB_checked))

$(LAB)/lab: $(call lab_objects,fast,$(LAB_MODULE) $(LAB_SHIM) \
		$(addprefix tools/lab/,lab trial rates race contender) \
		$(addprefix shape-,$(LAB_SIZES:=-BFS-FOLD) $(LAB_SIZES:=-WALK-FOLD) \
			$(foreach h,SIPHASH TABULATION,2-1-BFS-$h 2-8-BFS-$h))) \
		$(call lab_objects,peers,robin_hood chained hsearch)
	@$(CC) $^ $(LAB_LIBS) -lbloom -o $@

lab: $(LAB)/lab ## measure the cuckoo family and the filter; QUICK=1, ONLY=times
	@$< $(ONLY)

# Installing DPDK's headers would bring in 230 packages, so they are unpacked.
$(LAB)/dpdk: | $(LAB)/include/stamp
	@$(NEED) librte-hash23 libbsd-dev
	@root=$$(tools/vm/unpack libdpdk-dev) && ln -sfn "$$root/usr/include" $@

$(LAB)/peers/rte_hash.o: | $(LAB)/dpdk
$(LAB)/peers/rte_hash.o: PEER_CFLAGS = -march=native -isystem $(LAB)/dpdk/dpdk \
	-isystem $(LAB)/dpdk/$(shell $(CC) -print-multiarch)/dpdk -include rte_config.h \
	-DRUNTIME_DIRECTORY='"$(abspath $(@D))"'

LAB_BENCH := $(LAB)/peers/libcuckoo.o \
	$(call lab_objects,fast,$(LAB_MODULE) $(LAB_SHIM) tools/lab/race tools/lab/contender)

$(LAB)/bench-quick: tools/lab/bench.c $(LAB_BENCH)
	@$(CC) $(LAB_fast) $(LAB_CFLAGS) $^ $(LAB_LIBS) -lstdc++ -o $@

$(LAB)/bench: tools/lab/bench.c $(LAB_BENCH) $(LAB)/peers/rte_hash.o
	@$(CC) $(LAB_fast) $(LAB_CFLAGS) -DWITH_DPDK $^ $(LAB_LIBS) -lstdc++ \
		-l:librte_hash.so.23 -l:librte_eal.so.23 -o $@

bench-user: $(LAB)/bench$(if $(filter-out 0,$(QUICK)),-quick) ## time the table beside DPDK and libcuckoo; QUICK=1
	@$<

$(LAB)/floods: $(call lab_objects,fast,$(LAB_MODULE) $(LAB_SETS) $(LAB_SHIM) tools/lab/floods)
	@$(CC) $^ $(LAB_LIBS) -o $@

bench-threads: $(LAB)/floods ## time a forged flood through a meter on one thread and on two; QUICK=1
	@$<

$(LAB)/stepper-%: tools/lab/stepper.c cuckoo_table.c core/shard.c \
		$(call lab_objects,checked,$(LAB_SHIM))
	@$(if $(filter $*,$(LAB_SIZES)),,$(error SHAPE must be one of $(LAB_SIZES)))
	@$(CC) $(LAB_checked) $(LAB_CFLAGS) $(call lab_shape,$*-BFS-FOLD) \
		-DCUCKOO_SHARD_BITS=0 -DCUCKOO_LOAD_MAX=100 $^ $(LAB_LIBS) -o $@

stepper: $(LAB)/stepper-$(or $(SHAPE),2-1) ## watch evictions in a tiny table; SHAPE=WAYS-SLOTS
	@$<

.SECONDARY: $(call lab_objects,checked,$(LAB_SHIM))
