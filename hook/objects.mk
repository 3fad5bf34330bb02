# SPDX-License-Identifier: GPL-2.0
cuckoo-y += hook/packet.o hook/attach.o hook/reject.o

# See hook/xtables.h.
ifeq ($(CONFIG_NETFILTER_XTABLES),y)
cuckoo-y += hook/xtables.o
else ifeq ($(CONFIG_NETFILTER_XTABLES),m)
obj-m += xt_cuckoo.o
xt_cuckoo-y := hook/xtables.o
endif
