# SPDX-License-Identifier: GPL-2.0
cuckoo-y += core/memory.o core/table_check.o
