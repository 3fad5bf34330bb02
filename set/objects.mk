# SPDX-License-Identifier: GPL-2.0
cuckoo-y += set/set.o set/stage.o set/contents.o set/entry.o set/listing.o set/update.o
cuckoo-y += set/exact.o set/exact_check.o set/exact_update.o
cuckoo-y += set/expiry.o set/pool.o set/comments.o
cuckoo-y += set/approximate.o

cuckoo-y += set/key.o set/map.o
cuckoo-y += set/prefix.o set/bloom.o set/summary.o
cuckoo-y += set/learn.o set/evict.o set/meter.o set/metered.o
