# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix set/,key.o prefix.o map.o bloom.o summary.o pool.o comments.o \
	contents.o entry.o listing.o expiry.o learn.o meter.o entries.o set.o)
