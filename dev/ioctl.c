// SPDX-License-Identifier: GPL-2.0
/* /dev/cuckoo: permission, copying and the checks that all calls share. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/uaccess.h>
#include <net/net_namespace.h>

#include "dev/call.h"

/* None has padding. The tests record every offset, on 32 bits too. */
static_assert(sizeof(struct cuckoo_key) == 56);
static_assert(sizeof(struct cuckoo_action) == 12);
static_assert(sizeof(struct cuckoo_entry) == 88);
static_assert(sizeof(struct cuckoo_entry_ext) == 360);
static_assert(sizeof(struct cuckoo_rate) == 8);
static_assert(sizeof(struct cuckoo_spec) == 56);
static_assert(sizeof(struct cuckoo_note) == 272);
static_assert(sizeof(struct cuckoo_target) == 40);
static_assert(sizeof(struct cuckoo_version) == 32);
static_assert(sizeof(struct cuckoo_define) == 96);
static_assert(sizeof(struct cuckoo_info) == 488);
static_assert(sizeof(struct cuckoo_annotate) == 312);
static_assert(sizeof(struct cuckoo_compare) == 64);
static_assert(sizeof(struct cuckoo_batch) == 64);
static_assert(sizeof(struct cuckoo_get) == 400);
static_assert(sizeof(struct cuckoo_image) == 88);
static_assert(sizeof(struct cuckoo_check) == 128);
static_assert(sizeof(struct cuckoo_stats) == 224);
static_assert(sizeof(struct cuckoo_cell) == 64);
static_assert(sizeof(struct cuckoo_explain) == 2696);
static_assert(sizeof(struct cuckoo_attach) == 368);
static_assert(sizeof(struct cuckoo_detach) == 96);
static_assert(sizeof(struct cuckoo_attachments) == 16);
static_assert(sizeof(struct cuckoo_edit) == 368);
static_assert(sizeof(struct cuckoo_apply) == 88);

int cuckoo_call_open(struct cuckoo_call *call, struct cuckoo_info *info)
{
	const struct cuckoo_target *target = &call->arg.target;
	struct cuckoo_client *client = call->client;
	struct cuckoo_net *cn = client->cn;
	struct cuckoo_set *set;

	mutex_lock(&cn->lock);
	if (target->flags & CUCKOO_F_STAGED)
		set = cuckoo_sets_find(&client->stages, target->name);
	else if (info && target->flags & CUCKOO_F_NEXT)
		set = cuckoo_sets_after(&cn->sets, info->id);
	else
		set = cuckoo_sets_find(&cn->sets, target->name);
	if (set && cuckoo_set_def(set)) {
		call->contents =
			cuckoo_contents_get(cuckoo_set_def(set)->contents);
		if (info)
			cuckoo_set_describe(set, info);
	}
	mutex_unlock(&cn->lock);
	return call->contents ? 0 : -ENOENT;
}

static int do_version(struct cuckoo_call *call)
{
	call->arg.version.abi = CUCKOO_ABI;
	strscpy(call->arg.version.release, CUCKOO_RELEASE,
		sizeof(call->arg.version.release));
	return 0;
}

#define NAMED BIT(0) /* the argument starts with a target */
#define OPENED (BIT(1) | NAMED) /* whose contents the handler needs */
#define BATCH (BIT(2) | NAMED) /* and is a struct cuckoo_batch */
#define LOCKED BIT(3) /* the handler runs under the commit lock */

#define FIRST_NR _IOC_NR(CUCKOO_VERSION)
#define COMMAND(number, ...) \
	[_IOC_NR(number) - FIRST_NR] = { number, __VA_ARGS__ }

static const struct command {
	unsigned int number;
	int (*handler)(struct cuckoo_call *call);
	u32 traits;
	u32 flags; /* those that its target may have */
} commands[] = {
	COMMAND(CUCKOO_VERSION, do_version),
	COMMAND(CUCKOO_CREATE, cuckoo_do_create, NAMED | LOCKED),
	COMMAND(CUCKOO_DESTROY, cuckoo_do_destroy, NAMED | LOCKED,
		CUCKOO_F_STAGED),
	COMMAND(CUCKOO_FLUSH, cuckoo_do_flush, NAMED | LOCKED),
	COMMAND(CUCKOO_INFO, cuckoo_do_info, NAMED,
		CUCKOO_F_STAGED | CUCKOO_F_NEXT | CUCKOO_F_ROUGH),
	COMMAND(CUCKOO_ADD, cuckoo_do_add, OPENED | BATCH,
		CUCKOO_F_STAGED | CUCKOO_F_SPARE),
	COMMAND(CUCKOO_DEL, cuckoo_do_del, OPENED | BATCH, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_GET, cuckoo_do_get, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_LIST, cuckoo_do_list, BATCH,
		CUCKOO_F_STAGED | CUCKOO_F_START),
	COMMAND(CUCKOO_STAGE, cuckoo_do_stage, NAMED,
		CUCKOO_F_DEFINE | CUCKOO_F_CARRY | CUCKOO_F_RESTORE),
	COMMAND(CUCKOO_COMMIT, cuckoo_do_commit),
	COMMAND(CUCKOO_ABORT, cuckoo_do_abort),
	COMMAND(CUCKOO_READ_IMAGE, cuckoo_do_read_image, NAMED, CUCKOO_F_START),
	COMMAND(CUCKOO_WRITE_IMAGE, cuckoo_do_write_image, OPENED,
		CUCKOO_F_STAGED),
	COMMAND(CUCKOO_CHECK, cuckoo_do_check, OPENED | LOCKED,
		CUCKOO_F_STAGED),
	COMMAND(CUCKOO_STATS, cuckoo_do_stats, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_EXPLAIN, cuckoo_do_explain, OPENED),
	COMMAND(CUCKOO_ATTACH, cuckoo_do_attach, NAMED | LOCKED),
	COMMAND(CUCKOO_DETACH, cuckoo_do_detach, NAMED | LOCKED),
	COMMAND(CUCKOO_ATTACHMENTS, cuckoo_do_attachments),
	COMMAND(CUCKOO_MERGE, cuckoo_do_merge, BATCH | LOCKED),
	COMMAND(CUCKOO_CHANGE, cuckoo_do_change, NAMED | LOCKED),
	COMMAND(CUCKOO_ZERO, cuckoo_do_zero, OPENED | LOCKED),
	COMMAND(CUCKOO_ANNOTATE, cuckoo_do_annotate, NAMED | LOCKED,
		CUCKOO_F_STAGED),
	COMMAND(CUCKOO_COMPARE, cuckoo_do_compare, NAMED),
	COMMAND(CUCKOO_GENERATION, cuckoo_do_generation),
	COMMAND(CUCKOO_APPLY, cuckoo_do_apply),
	COMMAND(CUCKOO_DEDUCT, cuckoo_do_deduct, BATCH),
};

static bool command_has(const struct command *command, u32 trait)
{
	return (command->traits & trait) == trait;
}

static const struct command *command_for(unsigned int number)
{
	unsigned int nr = _IOC_NR(number) - FIRST_NR;
	const struct command *command;

	if (nr >= ARRAY_SIZE(commands))
		return NULL;
	command = &commands[array_index_nospec(nr, ARRAY_SIZE(commands))];
	return (number ^ command->number) & ~IOCSIZE_MASK ? NULL : command;
}

static int command_handle(const struct command *command,
			  struct cuckoo_call *call)
{
	struct mutex *commit_lock = &call->client->cn->commit_lock;
	int err = 0;

	if (command_has(command, LOCKED) && mutex_lock_killable(commit_lock))
		return -EINTR;
	if (command_has(command, OPENED))
		err = cuckoo_call_open(call, NULL);
	err = err ?: command->handler(call);
	if (command_has(command, LOCKED))
		mutex_unlock(commit_lock);
	return err;
}

static int command_perform(const struct command *command,
			   struct cuckoo_call *call)
{
	const struct cuckoo_target *target = &call->arg.target;
	int err;

	if (command_has(command, BATCH)) {
		call->arg.batch.done = 0;
		call->arg.batch.changed = 0;
	}
	if (command_has(command, NAMED) &&
	    (target->flags & ~command->flags || target->reserved ||
	     !(target->flags & CUCKOO_F_NEXT ||
	       cuckoo_name_valid(target->name))))
		return -EINVAL;

	if (mutex_lock_killable(&call->client->lock))
		return -EINTR;
	err = command_handle(command, call);
	mutex_unlock(&call->client->lock);
	cuckoo_contents_put(call->contents);
	return err;
}

static bool caller_is_admin(const struct net *net)
{
	return ns_capable(net->user_ns, CAP_NET_ADMIN);
}

static long cuckoo_ioctl(struct file *file, unsigned int number,
			 unsigned long address)
{
	const struct command *command = command_for(number);
	struct cuckoo_client *client = file->private_data;
	void __user *user = (void __user *)address;
	size_t known, given = _IOC_SIZE(number);
	struct cuckoo_call *call;
	int err = 0;

	if (!caller_is_admin(client->cn->net))
		return -EPERM;
	if (!command)
		return -ENOTTY;
	known = _IOC_SIZE(command->number);
	if (given < known || (given && !known))
		return -EINVAL;
	call = kzalloc(sizeof(*call), GFP_CUCKOO_CALL);
	if (!call)
		return -ENOMEM;
	call->client = client;

	if (number & IOC_IN)
		err = copy_struct_from_user(&call->arg, known, user, given);
	else if (clear_user(user, given))
		err = -EFAULT;
	if (!err) {
		err = command_perform(command, call);
		/* A batch, a check and a commit have something to say when they fail. */
		if (number & IOC_OUT &&
		    (!err || err == -EUCLEAN ||
		     command->number == CUCKOO_APPLY ||
		     command_has(command, BATCH)) &&
		    copy_to_user(user, &call->arg, known))
			err = -EFAULT;
	}
	kfree(call);
	return err;
}

static int cuckoo_open(struct inode *inode, struct file *file)
{
	struct net *net = current->nsproxy->net_ns;
	struct cuckoo_client *client;

	if (!caller_is_admin(net))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_CUCKOO_CALL);
	if (!client)
		return -ENOMEM;
	client->cn = cuckoo_net(get_net(net));
	mutex_init(&client->lock);
	cuckoo_sets_init(&client->stages);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int cuckoo_release(struct inode *inode, struct file *file)
{
	struct cuckoo_client *client = file->private_data;

	cuckoo_listing_end(&client->listing);
	cuckoo_sets_clear(&client->stages);
	mutex_destroy(&client->lock);
	put_net(client->cn->net);
	kfree(client);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = cuckoo_open,
	.release = cuckoo_release,
	.unlocked_ioctl = cuckoo_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cuckoo",
	.fops = &operations,
	.mode = 0600,
};

int __init cuckoo_dev_init(void)
{
	return misc_register(&device);
}

void cuckoo_dev_exit(void)
{
	misc_deregister(&device);
}
