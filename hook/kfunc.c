// SPDX-License-Identifier: GPL-2.0
/* cuckoo_xdp.ko: the function that XDP programs call. hook/xdp.c has the rest. */
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>
#include <linux/static_call.h>

#include "hook/kfunc.h"

static int pass(struct xdp_buff *xdp)
{
	return XDP_PASS;
}

DEFINE_STATIC_CALL(cuckoo_xdp_call, pass);

void cuckoo_xdp_serve(cuckoo_xdp_fn *judge)
{
	static_call_update(cuckoo_xdp_call, judge ?: &pass);
}
EXPORT_SYMBOL_GPL(cuckoo_xdp_serve);

__bpf_kfunc_start_defs();

/**
 * bpf_xdp_cuckoo() - take a frame through its device's attachments at the xdp hook
 * @ctx: the frame
 *
 * Return: XDP_DROP or XDP_PASS
 */
__bpf_kfunc int bpf_xdp_cuckoo(struct xdp_md *ctx)
{
	return static_call(cuckoo_xdp_call)((struct xdp_buff *)ctx);
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(cuckoo_kfunc_ids)
BTF_ID_FLAGS(func, bpf_xdp_cuckoo)
BTF_KFUNCS_END(cuckoo_kfunc_ids)

static const struct btf_kfunc_id_set kfuncs = {
	.owner = THIS_MODULE,
	.set = &cuckoo_kfunc_ids,
};

static int __init kfunc_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &kfuncs);
}

/* Its kfuncs go with its BTF, which every program that calls one holds. */
static void __exit kfunc_exit(void)
{
}

module_init(kfunc_init);
module_exit(kfunc_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Match frames against cuckoo sets from XDP");
MODULE_VERSION(CUCKOO_RELEASE);
