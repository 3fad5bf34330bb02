/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Making and removing attachments. All of it sleeps, and none takes RTNL. An
 * attachment pins neither its namespace nor its device.
 */
#ifndef CUCKOO_ATTACH_H
#define CUCKOO_ATTACH_H

#include "include/uapi/linux/cuckoo.h"

struct net;

/* These two check all of their argument but its target. */
int cuckoo_attach(struct net *net, const struct cuckoo_attach *options);
int cuckoo_detach(struct net *net, const struct cuckoo_detach *which);

/* Clears the counts of the attachments of the set @name. */
void cuckoo_attach_zero(struct net *net, const char *name);

/* Returns an array of them all, to kvfree(), or NULL for want of memory. */
struct cuckoo_attach *cuckoo_attach_list(struct net *net, u32 *count);

/* A grace period must pass between the two. */
void cuckoo_attach_pre_exit_net(struct net *net);
void cuckoo_attach_exit_net(struct net *net);

#endif
