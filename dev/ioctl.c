// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/cuckoo: permission, copying and the checks that all calls share. User
 * memory is touched under no lock but the file's own, so a fault that never ends
 * holds up nobody else.
 */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <net/net_namespace.h>

#include "hook/attach.h"
#include "dev/ioctl.h"
#include "set/listing.h"
#include "dev/short.h"
#include "set/set.h"

/* What is copied in or out at once, between looks at the scheduler. */
#define CHUNK_ENTRIES 256U
#define CHUNK_BYTES 32768U

#define GFP_CALL (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

/* None has padding. The tests record every offset, on 32 bits too. */
static_assert(sizeof(struct cuckoo_key) == 56);
static_assert(sizeof(struct cuckoo_action) == 12);
static_assert(sizeof(struct cuckoo_entry) == 88);
static_assert(sizeof(struct cuckoo_spec) == 40);
static_assert(sizeof(struct cuckoo_target) == 40);
static_assert(sizeof(struct cuckoo_version) == 32);
static_assert(sizeof(struct cuckoo_define) == 80);
static_assert(sizeof(struct cuckoo_info) == 120);
static_assert(sizeof(struct cuckoo_batch) == 64);
static_assert(sizeof(struct cuckoo_get) == 128);
static_assert(sizeof(struct cuckoo_image) == 88);
static_assert(sizeof(struct cuckoo_check) == 128);
static_assert(sizeof(struct cuckoo_stats) == 224);
static_assert(sizeof(struct cuckoo_cell) == 64);
static_assert(sizeof(struct cuckoo_explain) == 2168);
static_assert(sizeof(struct cuckoo_attach) == 256);
static_assert(sizeof(struct cuckoo_detach) == 64);
static_assert(sizeof(struct cuckoo_attachments) == 16);
static_assert(sizeof(struct cuckoo_entry_ext) == 360);
static_assert(sizeof(struct cuckoo_spec_ext) == 56);
static_assert(sizeof(struct cuckoo_note) == 272);
static_assert(sizeof(struct cuckoo_info_ext) == 472);
static_assert(sizeof(struct cuckoo_attach_ext) == 368);
static_assert(sizeof(struct cuckoo_detach_ext) == 96);

struct client {
	struct net *net;
	struct mutex lock; /* the rest */
	struct list_head stages;
	struct cuckoo_listing listing;
	struct cuckoo_filter *image;
};

union argument {
	struct cuckoo_target target;
	struct cuckoo_version version;
	struct cuckoo_define_ext define;
	struct cuckoo_info_ext info;
	struct cuckoo_batch batch;
	struct cuckoo_get get;
	struct cuckoo_image image;
	struct cuckoo_check check;
	struct cuckoo_stats stats;
	struct cuckoo_explain explain;
	struct cuckoo_attach_ext attach;
	struct cuckoo_detach_ext detach;
	struct cuckoo_attachments attachments;
};

/* A call in progress. @contents are those of its target, if it asked for them. */
struct call {
	struct client *client;
	struct cuckoo_contents *contents;
	bool long_form;
	union argument arg;
};

static int resched_killable(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static void stop_reading(struct client *client)
{
	cuckoo_listing_end(&client->listing);
	cuckoo_filter_free(client->image);
	client->image = NULL;
}

static int do_version(struct call *call)
{
	call->arg.version.abi = CUCKOO_ABI;
	strscpy(call->arg.version.release, CUCKOO_RELEASE,
		sizeof(call->arg.version.release));
	return 0;
}

static int do_create(struct call *call)
{
	const struct cuckoo_define_ext *define = &call->arg.define;
	int err = cuckoo_spec_check(&define->spec);

	if (err)
		return err;
	return cuckoo_set_create(call->client->net, define->set.name,
				 &define->spec);
}

static int do_destroy(struct call *call)
{
	return cuckoo_set_destroy(call->client->net, call->arg.target.name);
}

static int do_flush(struct call *call)
{
	return cuckoo_set_flush(call->client->net, call->arg.target.name);
}

static int open_target(struct call *call, struct cuckoo_info_ext *info)
{
	struct cuckoo_contents *contents;

	contents = cuckoo_set_open(call->client->net, &call->client->stages,
				   &call->arg.target, info);
	if (IS_ERR(contents))
		return PTR_ERR(contents);
	call->contents = contents;
	return 0;
}

static int do_info(struct call *call)
{
	struct cuckoo_info_ext *info = &call->arg.info;
	int err;

	if (info->set.flags & CUCKOO_F_STAGED &&
	    info->set.flags & CUCKOO_F_NEXT)
		return -EINVAL;
	err = open_target(call, info);
	if (err)
		return err;
	cuckoo_query_info(call->contents, info);
	memcpy(&info->short_spec, &info->spec, sizeof(info->short_spec));
	return call->long_form || cuckoo_spec_is_short(&info->spec) ? 0 :
								      -E2BIG;
}

/* Moves up to @count entries between @chunk and the user's array. */
typedef int chunk_fn(struct call *call, struct cuckoo_entry *chunk,
		     u8 __user *user, u32 count);

/* Runs until the array is done, or a chunk fails or gets nowhere. */
static int in_chunks(struct call *call, chunk_fn *fn)
{
	struct cuckoo_batch *batch = &call->arg.batch;
	u8 __user *user = u64_to_user_ptr(batch->entries);
	struct cuckoo_entry *chunk;
	u32 before;
	int err;

	if ((batch->entry_size != sizeof(*chunk) &&
	     batch->entry_size < sizeof(struct cuckoo_entry_ext)) ||
	    batch->count > CUCKOO_BATCH_MAX)
		return -EINVAL;
	chunk = kvmalloc_array(min(batch->count, CHUNK_ENTRIES), sizeof(*chunk),
			       GFP_CALL);
	if (!chunk)
		return -ENOMEM;
	do {
		before = batch->done;
		err = resched_killable();
		if (!err)
			err = fn(call, chunk,
				 user + (size_t)before * batch->entry_size,
				 min(batch->count - before, CHUNK_ENTRIES));
	} while (!err && batch->done > before && batch->done < batch->count);
	kvfree(chunk);
	return err;
}

static int entries_from_user(struct call *call, struct cuckoo_entry *chunk,
			     u8 __user *user, u32 count)
{
	size_t size = call->arg.batch.entry_size;
	int err = 0;

	if (size == sizeof(*chunk))
		return copy_from_user(chunk, user, count * size) ? -EFAULT : 0;
	for (; count-- && !err; user += size)
		err = copy_struct_from_user(chunk++, sizeof(*chunk), user,
					    size);
	return err;
}

static int add_chunk(struct call *call, struct cuckoo_entry *chunk,
		     u8 __user *user, u32 count)
{
	return entries_from_user(call, chunk, user, count) ?:
		       cuckoo_contents_add(call->contents, chunk, count,
					   &call->arg.batch);
}

static int del_chunk(struct call *call, struct cuckoo_entry *chunk,
		     u8 __user *user, u32 count)
{
	return entries_from_user(call, chunk, user, count) ?:
		       cuckoo_contents_del(call->contents, chunk, count,
					   &call->arg.batch);
}

static int list_chunk(struct call *call, struct cuckoo_entry *chunk,
		      u8 __user *user, u32 count)
{
	size_t size = call->arg.batch.entry_size;
	int i, filled = cuckoo_listing_read(&call->client->listing, chunk,
					    count);

	if (filled < 0)
		return filled;
	for (i = 0; i < filled; i++, user += size)
		if (copy_to_user(user, &chunk[i], sizeof(*chunk)) ||
		    clear_user(user + sizeof(*chunk), size - sizeof(*chunk)))
			return -EFAULT;
	call->arg.batch.done += filled;
	return 0;
}

static int do_add(struct call *call)
{
	return in_chunks(call, add_chunk);
}

static int do_del(struct call *call)
{
	return in_chunks(call, del_chunk);
}

/* Opens the target of a new reading, which must be of the right kind. */
static int start_reading(struct call *call, bool filter)
{
	int err = open_target(call, NULL);

	if (err)
		return err;
	if (!call->contents->filter != !filter)
		return -EOPNOTSUPP;
	stop_reading(call->client);
	return 0;
}

static int do_list(struct call *call)
{
	struct cuckoo_listing *listing = &call->client->listing;
	int err;

	if (call->arg.target.flags & CUCKOO_F_START) {
		err = start_reading(call, false);
		if (err)
			return err;
		cuckoo_listing_start(listing, call->contents);
	}
	return listing->contents ? in_chunks(call, list_chunk) : -EINVAL;
}

static int do_get(struct call *call)
{
	return cuckoo_query_get(call->contents, &call->arg.get.entry);
}

static int do_stage(struct call *call)
{
	const struct cuckoo_define_ext *define = &call->arg.define;
	const struct cuckoo_spec_ext *spec = NULL;
	int err = 0;

	if (define->set.flags & CUCKOO_F_DEFINE) {
		spec = &define->spec;
		err = cuckoo_spec_check(spec);
	} else if (memchr_inv(&define->spec, 0, sizeof(define->spec))) {
		err = -EINVAL;
	}
	if (err)
		return err;
	return cuckoo_set_stage(call->client->net, &call->client->stages,
				define->set.name, spec);
}

static int do_commit(struct call *call)
{
	return cuckoo_set_commit(call->client->net, &call->client->stages);
}

static int do_abort(struct call *call)
{
	stop_reading(call->client);
	cuckoo_set_discard(&call->client->stages);
	return 0;
}

/* Copies the piece through @chunk, which spares the filter any user memory. */
static int move_image(struct cuckoo_filter *filter, struct cuckoo_image *image,
		      bool writing)
{
	u8 __user *user = u64_to_user_ptr(image->data);
	u32 done = 0, length;
	int err = 0;
	u8 *chunk;

	image->size = cuckoo_filter_size(filter);
	if (image->reserved || image->offset > image->size ||
	    image->length > image->size - image->offset)
		return -EINVAL;
	chunk = kvmalloc(min(image->length, CHUNK_BYTES), GFP_CALL);
	if (!chunk)
		return -ENOMEM;
	do {
		size_t offset = image->offset + done;

		length = min(image->length - done, CHUNK_BYTES);
		if (!writing) {
			memcpy(chunk, filter->data + offset, length);
			err = copy_to_user(user + done, chunk, length);
		} else {
			err = copy_from_user(chunk, user + done, length);
			if (!err)
				cuckoo_filter_write(filter, image->seed, offset,
						    chunk, length);
		}
		err = err ? -EFAULT : resched_killable();
		done += length;
	} while (!err && done < image->length);
	kvfree(chunk);
	return err;
}

static int do_read_image(struct call *call)
{
	struct client *client = call->client;
	struct cuckoo_filter *clone;
	int err;

	if (call->arg.target.flags & CUCKOO_F_START) {
		err = start_reading(call, true);
		if (err)
			return err;
		clone = cuckoo_filter_clone(call->contents->filter);
		if (IS_ERR(clone))
			return PTR_ERR(clone);
		client->image = clone;
	}
	if (!client->image)
		return -EINVAL;
	cuckoo_filter_seed(client->image, call->arg.image.seed);
	return move_image(client->image, &call->arg.image, false);
}

static int do_write_image(struct call *call)
{
	if (!(call->arg.target.flags & CUCKOO_F_STAGED))
		return -EINVAL;
	if (!call->contents->filter)
		return -EOPNOTSUPP;
	return move_image(call->contents->filter, &call->arg.image, true);
}

static int do_check(struct call *call)
{
	const char *fault = cuckoo_query_check(call->contents);

	strscpy_pad(call->arg.check.fault, fault ?: "",
		    sizeof(call->arg.check.fault));
	return fault ? -EUCLEAN : 0;
}

static int do_stats(struct call *call)
{
	if (call->arg.stats.reserved)
		return -EINVAL;
	memset_after(&call->arg.stats, 0, set);
	cuckoo_query_stats(call->contents, &call->arg.stats);
	return 0;
}

static int do_explain(struct call *call)
{
	memset_after(&call->arg.explain, 0, key);
	return cuckoo_query_explain(call->contents, &call->arg.explain);
}

static int do_attach(struct call *call)
{
	return cuckoo_attach(call->client->net, &call->arg.attach);
}

static int do_detach(struct call *call)
{
	return cuckoo_detach(call->client->net, &call->arg.detach);
}

static int do_attachments(struct call *call)
{
	struct cuckoo_attachments *list = &call->arg.attachments;
	u8 __user *user = u64_to_user_ptr(list->entries);
	u32 i, room = list->count;
	struct cuckoo_attach_ext *all;
	size_t size = min_t(size_t, list->entry_size, sizeof(*all));
	int err = 0;

	if (size != sizeof(*all) && size != sizeof(struct cuckoo_attach))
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

#define NAMED BIT(0) /* the argument starts with a target */
#define OPENED (BIT(1) | NAMED) /* whose contents the handler needs */
#define BATCH (BIT(2) | NAMED) /* and is a struct cuckoo_batch */

#define FIRST_NR _IOC_NR(CUCKOO_VERSION)
#define COMMAND(number, ...) \
	[_IOC_NR(number) - FIRST_NR] = { number, __VA_ARGS__ }

static const struct command {
	unsigned int number;
	int (*handler)(struct call *call);
	u32 traits;
	u32 flags; /* those that its target may have */
	unsigned int long_number;
} commands[] = {
	COMMAND(CUCKOO_VERSION, do_version),
	COMMAND(CUCKOO_CREATE, do_create, NAMED, 0, CUCKOO_CREATE_EXT),
	COMMAND(CUCKOO_DESTROY, do_destroy, NAMED),
	COMMAND(CUCKOO_FLUSH, do_flush, NAMED),
	COMMAND(CUCKOO_INFO, do_info, NAMED,
		CUCKOO_F_STAGED | CUCKOO_F_NEXT | CUCKOO_F_ROUGH,
		CUCKOO_INFO_EXT),
	COMMAND(CUCKOO_ADD, do_add, OPENED | BATCH, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_DEL, do_del, OPENED | BATCH, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_GET, do_get, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_LIST, do_list, BATCH, CUCKOO_F_STAGED | CUCKOO_F_START),
	COMMAND(CUCKOO_STAGE, do_stage, NAMED, CUCKOO_F_DEFINE,
		CUCKOO_STAGE_EXT),
	COMMAND(CUCKOO_COMMIT, do_commit),
	COMMAND(CUCKOO_ABORT, do_abort),
	COMMAND(CUCKOO_READ_IMAGE, do_read_image, NAMED, CUCKOO_F_START),
	COMMAND(CUCKOO_WRITE_IMAGE, do_write_image, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_CHECK, do_check, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_STATS, do_stats, OPENED, CUCKOO_F_STAGED),
	COMMAND(CUCKOO_EXPLAIN, do_explain, OPENED),
	COMMAND(CUCKOO_ATTACH, do_attach, NAMED, 0, CUCKOO_ATTACH_EXT),
	COMMAND(CUCKOO_DETACH, do_detach, NAMED, 0, CUCKOO_DETACH_EXT),
	COMMAND(CUCKOO_ATTACHMENTS, do_attachments),
};

static bool has(const struct command *command, u32 trait)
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

static int perform(const struct command *command, struct call *call)
{
	const struct cuckoo_target *target = &call->arg.target;
	int err = 0;

	if (has(command, BATCH)) {
		call->arg.batch.done = 0;
		call->arg.batch.changed = 0;
	}
	if (has(command, NAMED) &&
	    (target->flags & ~command->flags || target->reserved ||
	     !(target->flags & CUCKOO_F_NEXT ||
	       cuckoo_name_valid(target->name))))
		return -EINVAL;

	if (mutex_lock_killable(&call->client->lock))
		return -EINTR;
	if (has(command, OPENED))
		err = open_target(call, NULL);
	if (!err)
		err = command->handler(call);
	mutex_unlock(&call->client->lock);
	if (call->contents)
		cuckoo_contents_put(call->contents);
	return err;
}

static bool permitted(const struct net *net)
{
	return ns_capable(net->user_ns, CAP_NET_ADMIN);
}

static long cuckoo_ioctl(struct file *file, unsigned int number,
			 unsigned long address)
{
	const struct command *command = command_for(number);
	struct client *client = file->private_data;
	void __user *user = (void __user *)address;
	size_t known, given = _IOC_SIZE(number);
	struct call *call;
	int err = 0;

	if (!permitted(client->net))
		return -EPERM;
	if (!command)
		return -ENOTTY;
	known = _IOC_SIZE(command->number);
	if (given < known || (given && !known))
		return -EINVAL;
	call = kzalloc(sizeof(*call), GFP_CALL);
	if (!call)
		return -ENOMEM;
	call->client = client;
	call->long_form = command->long_number &&
			  given >= _IOC_SIZE(command->long_number);
	if (call->long_form)
		known = _IOC_SIZE(command->long_number);

	if (number & IOC_IN)
		err = copy_struct_from_user(&call->arg, known, user, given);
	else if (clear_user(user, given))
		err = -EFAULT;
	if (!err) {
		err = perform(command, call);
		/* A batch and a check have something to say when they fail. */
		if (number & IOC_OUT &&
		    (!err || err == -EUCLEAN || has(command, BATCH)) &&
		    copy_to_user(user, &call->arg, known))
			err = -EFAULT;
	}
	kfree(call);
	return err;
}

static int cuckoo_open(struct inode *inode, struct file *file)
{
	struct net *net = current->nsproxy->net_ns;
	struct client *client;

	if (!permitted(net))
		return -EPERM;
	client = kzalloc(sizeof(*client), GFP_CALL);
	if (!client)
		return -ENOMEM;
	client->net = get_net(net);
	mutex_init(&client->lock);
	INIT_LIST_HEAD(&client->stages);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int cuckoo_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	stop_reading(client);
	cuckoo_set_discard(&client->stages);
	mutex_destroy(&client->lock);
	put_net(client->net);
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
