/* SPDX-License-Identifier: GPL-2.0 */
/* Our XDP program. An attachment works without it, at ingress, so nothing here fails. */
#ifndef CUCKOOCTL_IO_XDP_H
#define CUCKOOCTL_IO_XDP_H

#include "io/attachments.h"

bool attachments_want_xdp(const struct attachments *list);
/* Has it on just the devices that @list attaches to at XDP. Returns false after a warning. */
bool xdp_place(const struct attachments *list);
/* "native", "generic" or "ingress"; NULL at another hook. */
const char *xdp_mode(const struct cuckoo_attach *attach);

#endif
