# SPDX-License-Identifier: GPL-2.0
cuckoo-y += packet/parse.o packet/decide.o
