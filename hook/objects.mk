# SPDX-License-Identifier: GPL-2.0
cuckoo-y += $(addprefix hook/,commit.o attachment.o chain.o rules.o evaluate.o position.o \
	event.o listener.o sample.o log.o reject.o xdp.o)
cuckoo-$(if $(CONFIG_NF_CONNTRACK),y) += hook/state.o

# See hook/xtables.c.
ifeq ($(CONFIG_NETFILTER_XTABLES),y)
cuckoo-y += hook/xtables.o
else ifeq ($(CONFIG_NETFILTER_XTABLES),m)
obj-m += xt_cuckoo.o
xt_cuckoo-y := hook/xtables.o
endif

# A kfunc needs the module's BTF, which Kbuild makes only beside the kernel's own.
# packaging/dkms.conf asks the same.
ifeq ($(CONFIG_DEBUG_INFO_BTF_MODULES)$(notdir $(wildcard $(objtree)/vmlinux)),yvmlinux)
ifneq ($(shell grep -s BTF_KFUNCS_START $(srctree)/include/linux/btf_ids.h),)
obj-m += cuckoo_xdp.o
cuckoo_xdp-y := hook/kfunc.o
endif
endif
