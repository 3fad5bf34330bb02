# SPDX-License-Identifier: GPL-2.0
# Tells core/compat.h what this kernel lacks, where the preprocessor cannot see it.
# Distributions backport, so its headers and exports are asked, not its version.

ifeq ($(shell expr "$(VERSION)" \* 1000 + "$(PATCHLEVEL)" \< 5010),1)
$(error cuckoo needs Linux 5.10 or later, and this is $(VERSION).$(PATCHLEVEL))
endif

# $(call cuckoo-probe,NAME,REGEX,FILE) defines CUCKOO_LACKS_NAME unless FILE matches.
cuckoo-probe = $(shell grep -Eqs '$2' $3 || echo -DCUCKOO_LACKS_$1)
cuckoo-headers := $(srctree)/include

cuckoo-lacks := \
	$(call cuckoo-probe,EGRESS,NF_NETDEV_EGRESS,$(cuckoo-headers)/uapi/linux/netfilter.h) \
	$(call cuckoo-probe,SIZE_ROUNDUP,kmalloc_size_roundup,$(cuckoo-headers)/linux/slab.h) \
	$(call cuckoo-probe,CONST_SDIF,inet_sdif.const,$(cuckoo-headers)/net/ip.h) \
	$(call cuckoo-probe,RESET_SOCKET,nf_send_reset.struct net .net. struct sock,$(cuckoo-headers)/net/netfilter/ipv4/nf_reject.h) \
	$(call cuckoo-probe,XDP_FRAGS,xdp_get_buff_len,$(cuckoo-headers)/net/xdp.h) \
	$(call cuckoo-probe,VMALLOC_HUGE,vmalloc_huge,$(cuckoo-headers)/linux/vmalloc.h) \
	$(call cuckoo-probe,ACTIVE_MEMCG,int_active_memcg,$(objtree)/Module.symvers)

ccflags-y += $(cuckoo-lacks) -idirafter $(src)/core/compat
ifneq ($(filter -std=gnu89,$(KBUILD_CFLAGS)),)
ccflags-y += -std=gnu11
endif
