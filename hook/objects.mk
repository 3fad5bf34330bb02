# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix hook/,commit.o attachment.o chain.o rules.o evaluate.o position.o \
	event.o log.o reject.o)
cuckoo-$(if $(CONFIG_NF_CONNTRACK),y) += hook/state.o

# See hook/xtables.c.
ifeq ($(CONFIG_NETFILTER_XTABLES),y)
cuckoo-y += hook/xtables.o
else ifeq ($(CONFIG_NETFILTER_XTABLES),m)
obj-m += xt_cuckoo.o
xt_cuckoo-y := hook/xtables.o
endif
