// SPDX-License-Identifier: GPL-2.0
/* The calls about attachments, and their two forms. */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev/call.h"
#include "dev/short.h"
#include "hook/attach.h"

int cuckoo_do_attach(struct cuckoo_call *call)
{
	if (!call->long_form && !cuckoo_attach_is_short(&call->arg.attach))
		return -EINVAL;
	return cuckoo_attach(call->client->net, &call->arg.attach);
}

int cuckoo_do_detach(struct cuckoo_call *call)
{
	if (!call->long_form && call->arg.detach.flags & CUCKOO_DETACH_NAMED)
		return -EINVAL;
	return cuckoo_detach(call->client->net, &call->arg.detach);
}

int cuckoo_do_attachments(struct cuckoo_call *call)
{
	struct cuckoo_attachments *list = &call->arg.attachments;
	u8 __user *user = u64_to_user_ptr(list->entries);
	u32 i, room = list->count;
	struct cuckoo_attach_ext *all;
	size_t size = min_t(size_t, list->entry_size, sizeof(*all));
	int err = 0;

	if ((size != sizeof(*all) && size != sizeof(struct cuckoo_attach)) ||
	    list->entry_size > CUCKOO_ENTRY_SIZE_MAX)
		return -EINVAL;
	all = cuckoo_attach_list(call->client->net, &list->count);
	if (!all)
		return -ENOMEM;
	for (i = 0; i < min(room, list->count) && !err; i++) {
		if (size < sizeof(*all) && !cuckoo_attach_is_short(&all[i]))
			err = -E2BIG;
		else if (copy_to_user(user, &all[i], size))
			err = -EFAULT;
		user += list->entry_size;
	}
	kvfree(all);
	return err;
}
