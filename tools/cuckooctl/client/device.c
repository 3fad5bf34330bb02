// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include "client/device.h"

static int device = -1;
/* Whether the file may hold staged contents or a listing. */
static bool holding;

int device_open(void)
{
	if (device < 0)
		device = open(CUCKOO_DEVICE, O_RDWR | O_CLOEXEC);
	return device < 0 ? module_fail(errno) : 0;
}

bool device_is_current(void)
{
	static struct cuckoo_version version;

	if (!version.abi)
		ioctl(device, CUCKOO_VERSION, &version);
	return version.abi >= CUCKOO_ABI;
}

int device_call(unsigned long request, void *argument)
{
	struct cuckoo_info_ext *info = argument;

	holding |= request == CUCKOO_STAGE_EXT || request == CUCKOO_LIST ||
		   request == CUCKOO_READ_IMAGE;
	if (ioctl(device, request, argument) < 0)
		return errno;
	if (request == CUCKOO_INFO_EXT)
		memcpy(&info->spec, &info->short_spec,
		       sizeof(info->short_spec));
	return 0;
}

static void entry_export(struct cuckoo_entry *to, const struct entry *from)
{
	memcpy(&to->key, &from->key, sizeof(to->key));
	to->action = from->action;
	to->timeout = from->timeout;
	to->packets = from->packets;
	to->bytes = from->bytes;
}

static void entry_export_long(struct cuckoo_entry_ext *to,
			      const struct entry *from)
{
	entry_export(&to->base, from);
	memcpy(to->dev, from->key.dev, sizeof(to->dev));
	strncpy(to->comment, from->comment ?: "", sizeof(to->comment) - 1);
	to->comment[sizeof(to->comment) - 1] = '\0';
}

static void entry_import(struct entry *to, const struct cuckoo_entry *from)
{
	*to = (struct entry){
		.action = from->action,
		.timeout = from->timeout,
		.packets = from->packets,
		.bytes = from->bytes,
	};
	memcpy(&to->key, &from->key, sizeof(from->key));
}

static void entry_import_long(struct entry *to,
			      const struct cuckoo_entry_ext *from)
{
	entry_import(to, &from->base);
	memcpy(to->key.dev, from->dev, sizeof(from->dev));
	to->comment = from->comment[0] ? from->comment : NULL;
}

int device_get(const struct cuckoo_target *set, const struct key *key,
	       struct entry *entry)
{
	static struct cuckoo_get_ext request;
	int error;

	request.set = *set;
	entry_export_long(&request.entry, &(struct entry){ .key = *key });
	error = device_call(CUCKOO_GET_EXT, &request);
	entry_import_long(entry, &request.entry);
	return error;
}

struct cuckoo_target device_target(const char *set, __u32 flags)
{
	struct cuckoo_target target = { .flags = flags };

	memcpy(target.name, set, strnlen(set, sizeof(target.name) - 1));
	return target;
}

/* The sentence is @before, or if there is an @after, has the set between. */
static const struct {
	int error;
	const char *before, *after;
} reasons[] = {
	{ EPERM,
	  "no permission; run this as root, or with CAP_NET_ADMIN over the network namespace",
	  NULL },
	{ ENOTTY,
	  "the module is older than this tool; compare them with 'cuckooctl --version', and load the new module",
	  NULL },
	{ E2BIG,
	  "the module does not know an option of this tool; compare them with 'cuckooctl --version', and load the new module",
	  NULL },
	{ EINVAL, "the module finds the request about ",
	  " invalid; check with 'cuckooctl --version' that it matches the tool" },
	{ EINTR, "a signal stopped the work on ", "; run the command again" },
	{ ENOENT, "there is no set ",
	  "; 'cuckooctl show' lists the sets, and 'cuckooctl create' makes one" },
	{ EEXIST, "a different set is named ",
	  "; destroy it first, or choose another name" },
	{ EBUSY, "set ",
	  " is in use; detach it, and delete the iptables rules that name it" },
	{ ESTALE, "set ",
	  " was destroyed or redefined meanwhile; look at 'cuckooctl show', and try again" },
	{ ESRCH, "set ",
	  " has no such attachment; 'cuckooctl show' lists those that it has" },
	{ ERANGE, "a timeout is over ten years; write 0 for never", NULL },
	{ EOPNOTSUPP, "set ",
	  " is not of a kind that can do that; 'cuckooctl show' says what it is" },
	{ EADDRNOTAVAIL, "that hook cannot supply the key of ",
	  "; use --hook ingress, egress or bridge" },
	{ EPROTONOSUPPORT, "this kernel was built without the hook for ",
	  "; choose another --hook" },
	{ EDQUOT, "set ",
	  " has reached its limit; delete entries, or create it with a higher --limit" },
	{ ENOSPC, "set ",
	  " is full; delete keys, or create it with a higher --capacity" },
	{ EMLINK, "filter ",
	  " holds too many copies of this key; each add stores one, so add a key only once" },
	{ EMFILE, "this namespace has no room for ",
	  ", at 1024 sets or attachments; remove some" },
	{ ENOBUFS, "the module's memory cap leaves no room for ",
	  "; raise /sys/module/cuckoo/parameters/max_memory_mb, or destroy a set" },
	{ ENOMEM, "there is no memory for ",
	  "; free some, or raise the limit of this cgroup" },
	{ EUCLEAN, "set ", " is damaged; load it again, and report this" },
};

const char *device_reason(int error, const char *set)
{
	static char text[2 * TEXT_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (reasons[i].error != error)
			continue;
		if (!reasons[i].after)
			return reasons[i].before;
		snprintf(text, sizeof(text), *set ? "%s'%s'%s" : "%s%sa set%s",
			 reasons[i].before, set, reasons[i].after);
		return text;
	}
	snprintf(text, sizeof(text),
		 "the module failed with '%s'; please report this",
		 strerror(error));
	return text;
}

int device_do(unsigned long request, void *argument)
{
	const struct cuckoo_target *target = argument;
	int error;

	if (device_open())
		return STATUS_ERROR;
	error = device_call(request, argument);
	return error ? fail("%s", device_reason(error, target->name)) : 0;
}

int device_info(const char *set, __u32 flags, struct cuckoo_info_ext *info)
{
	*info = (struct cuckoo_info_ext){ .set = device_target(set, flags) };
	return device_do(CUCKOO_INFO_EXT, info);
}

int device_spec(const char *set, struct cuckoo_info_ext *info)
{
	return device_info(set, CUCKOO_F_ROUGH, info);
}

int device_stats(const char *set, struct cuckoo_stats *stats)
{
	*stats = (struct cuckoo_stats){ .set = device_target(set, 0) };
	return device_do(CUCKOO_STATS, stats);
}

int device_sets(struct cuckoo_info_ext **sets, size_t *count)
{
	uint64_t id = 0;

	*sets = NULL;
	*count = 0;
	if (device_open())
		return STATUS_ERROR;
	for (;;) {
		struct cuckoo_info_ext info = { .set.flags = CUCKOO_F_NEXT,
						.id = id };
		int error = device_call(CUCKOO_INFO_EXT, &info);

		if (error == ENOENT)
			return 0;
		if (error)
			return fail("%s", device_reason(error, ""));
		*sets = allocated(
			reallocarray(*sets, *count + 1, sizeof(info)));
		(*sets)[(*count)++] = info;
		id = info.id;
	}
}

int device_list(const char *set,
		int (*visit)(void *context, const struct entry *entries,
			     size_t count),
		void *context)
{
	static struct cuckoo_entry_ext longs[DEVICE_BATCH];
	const struct cuckoo_entry *shorts = &longs->base;
	static struct entry entries[DEVICE_BATCH];
	bool is_long = !device_open() && device_is_current();

	for (__u32 flags = CUCKOO_F_START;; flags = 0) {
		struct cuckoo_batch batch = {
			.set = device_target(set, flags),
			.entries = (uintptr_t)longs,
			.entry_size = is_long ? sizeof(*longs) :
						sizeof(*shorts),
			.count = DEVICE_BATCH,
		};

		if (device_do(CUCKOO_LIST, &batch))
			return STATUS_ERROR;
		if (!batch.done)
			return 0;
		for (size_t i = 0; i < batch.done; i++) {
			if (is_long)
				entry_import_long(&entries[i], &longs[i]);
			else
				entry_import(&entries[i], &shorts[i]);
		}
		if (visit(context, entries, batch.done))
			return STATUS_ERROR;
	}
}

int device_stage(const char *set, const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_define_ext define = {
		.set = device_target(set, spec ? CUCKOO_F_DEFINE : 0),
	};

	if (spec)
		define.spec = *spec;
	return device_do(CUCKOO_STAGE_EXT, &define);
}

void device_abort(void)
{
	if (holding)
		device_call(CUCKOO_ABORT, NULL);
	holding = false;
}

void feed_start(struct feed *feed, unsigned long request, const char *set,
		__u32 flags)
{
	memset(feed, 0, offsetof(struct feed, lines));
	feed->set = device_target(set, flags);
	feed->request = request;
	feed->entry_size = sizeof(struct cuckoo_entry);
}

int feed_put(struct feed *feed, const struct entry *entry, uint64_t line)
{
	bool is_long = feed->entry_size == sizeof(struct cuckoo_entry_ext);

	if (!is_long && (entry->comment || entry->key.dev[0])) {
		feed_flush(feed);
		feed->entry_size = sizeof(struct cuckoo_entry_ext);
		is_long = true;
	}
	if (feed->error)
		return feed->error;
	if (is_long)
		entry_export_long(&feed->entries.longs[feed->count], entry);
	else
		entry_export(&feed->entries.shorts[feed->count], entry);
	feed->lines[feed->count++] = line;
	return feed->count == DEVICE_BATCH ? feed_flush(feed) : 0;
}

int feed_flush(struct feed *feed)
{
	struct cuckoo_batch batch = {
		.set = feed->set,
		.entries = (uintptr_t)&feed->entries,
		.entry_size = feed->entry_size,
		.count = feed->count,
	};

	if (feed->error || !feed->count)
		return feed->error;
	feed->error = device_call(feed->request, &batch);
	if (feed->error && batch.done < feed->count)
		feed->error_line = feed->lines[batch.done];
	feed->done += batch.done;
	feed->changed += batch.changed;
	feed->count = 0;
	return feed->error;
}
