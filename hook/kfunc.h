/* SPDX-License-Identifier: GPL-2.0 */
/* All that cuckoo.ko and cuckoo_xdp.ko know of each other. They may be of two releases. */
#ifndef CUCKOO_KFUNC_H
#define CUCKOO_KFUNC_H

struct xdp_buff;

/* Returns XDP_DROP or XDP_PASS. */
typedef int cuckoo_xdp_fn(struct xdp_buff *xdp);

/* Has the kfunc call @judge, or with NULL, pass every frame. */
void cuckoo_xdp_serve(cuckoo_xdp_fn *judge);

#endif
