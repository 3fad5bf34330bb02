# SPDX-License-Identifier: GPL-2.0
cuckoo-y += packet/buffer.o packet/parse.o packet/decide.o
