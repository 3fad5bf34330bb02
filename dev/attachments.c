// SPDX-License-Identifier: GPL-2.0
/* The calls about attachments. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/call.h"
#include "hook/attach.h"

int cuckoo_do_attach(struct cuckoo_call *call)
{
	return cuckoo_attach(call->client->net, &call->arg.attach);
}

int cuckoo_do_detach(struct cuckoo_call *call)
{
	return cuckoo_detach(call->client->net, &call->arg.detach);
}

int cuckoo_do_attachments(struct cuckoo_call *call)
{
	struct cuckoo_attachments *list = &call->arg.attachments;
	u8 __user *user = u64_to_user_ptr(list->entries);
	u32 i, room = list->count;
	struct cuckoo_attach *all;
	int err = 0;

	if (list->entry_size < sizeof(*all) ||
	    list->entry_size > CUCKOO_ENTRY_SIZE_MAX)
		return -EINVAL;
	all = cuckoo_attach_list(call->client->net, &list->count);
	if (!all)
		return -ENOMEM;
	for (i = 0; i < min(room, list->count) && !err; i++) {
		if (copy_to_user(user, &all[i], sizeof(*all)))
			err = -EFAULT;
		user += list->entry_size;
	}
	kvfree(all);
	return err;
}
