# SPDX-License-Identifier: GPL-2.0
cuckoo-y += core/dynamic.o core/memory.o core/shard.o core/table_check.o
