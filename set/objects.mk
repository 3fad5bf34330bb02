# SPDX-License-Identifier: GPL-2.0
cuckoo-y += set/key.o set/map.o set/contents.o set/set.o set/exact_check.o
cuckoo-y += set/prefix.o
