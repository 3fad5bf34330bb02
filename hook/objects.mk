# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix hook/,attach.o chain.o steps.o judge.o position.o reject.o)
cuckoo-y += hook/write.o
cuckoo-y += hook/log.o hook/monitor.o
cuckoo-$(if $(CONFIG_NF_CONNTRACK),y) += hook/state.o

# See hook/xtables.h.
ifeq ($(CONFIG_NETFILTER_XTABLES),y)
cuckoo-y += hook/xtables.o
else ifeq ($(CONFIG_NETFILTER_XTABLES),m)
obj-m += xt_cuckoo.o
xt_cuckoo-y := hook/xtables.o
endif
