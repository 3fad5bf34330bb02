# SPDX-License-Identifier: GPL-2.0
cuckoo-y += set/key.o set/map.o set/contents.o set/set.o
cuckoo-y += set/prefix.o
