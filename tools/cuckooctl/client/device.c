// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>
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

int device_set_aside(void)
{
	int file = device;

	device = -1;
	return file;
}

void device_take_back(int file)
{
	close(device);
	device = file;
}

void device_lock(bool lock)
{
	flock(device, lock ? LOCK_EX : LOCK_UN);
}

bool device_is_current(void)
{
	static struct cuckoo_version version;

	if (!version.abi)
		ioctl(device, CUCKOO_VERSION, &version);
	return version.abi >= CUCKOO_ABI;
}

/*
 * Between an upgrade and a reboot, the module is of the first release. It takes a
 * long form whose tail is zero, and what it answers to the rest is made E2BIG here:
 * the tool has checked all that such a module knows of.
 */
static int call_old_module(unsigned long request, void *argument)
{
	struct cuckoo_target *target = argument;
	struct cuckoo_info_ext *info = argument;
	bool has_key = request == CUCKOO_ADD || request == CUCKOO_DEL ||
		       request == CUCKOO_GET_EXT;

	if (request == CUCKOO_STAGE_EXT)
		target->flags &= ~(CUCKOO_F_CARRY | CUCKOO_F_RESTORE);
	if (ioctl(device, request, argument) < 0)
		return errno == EINVAL || errno == ENOTTY ||
				       (errno == EOPNOTSUPP && has_key) ?
			       E2BIG :
			       errno;
	if (request == CUCKOO_INFO_EXT)
		memcpy(&info->spec, &info->short_spec,
		       sizeof(info->short_spec));
	return 0;
}

int device_call(unsigned long request, void *argument)
{
	holding |= request == CUCKOO_STAGE_EXT || request == CUCKOO_LIST ||
		   request == CUCKOO_READ_IMAGE;
	if (!device_is_current())
		return call_old_module(request, argument);
	return ioctl(device, request, argument) < 0 ? errno : 0;
}

struct cuckoo_target device_target(const char *set, __u32 flags)
{
	struct cuckoo_target target = { .flags = flags };

	memcpy(target.name, set, strnlen(set, sizeof(target.name) - 1));
	return target;
}

int device_do(unsigned long request, void *argument)
{
	const struct cuckoo_target *target = argument;

	if (device_open())
		return STATUS_ERROR;
	return device_status(device_call(request, argument), target->name);
}

int device_find(const char *set, __u32 flags, struct cuckoo_info_ext *info)
{
	*info = (struct cuckoo_info_ext){
		.set = device_target(set, flags | CUCKOO_F_ROUGH)
	};
	return device_call(CUCKOO_INFO_EXT, info);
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

int device_sets(__u32 flags, struct cuckoo_info_ext **sets, size_t *count)
{
	uint64_t id = 0;

	*sets = NULL;
	*count = 0;
	if (device_open())
		return STATUS_ERROR;
	for (;;) {
		struct cuckoo_info_ext info = {
			.set.flags = flags | CUCKOO_F_NEXT, .id = id
		};
		int error = device_call(CUCKOO_INFO_EXT, &info);

		if (error == ENOENT)
			return 0;
		if (error)
			return device_status(error, "");
		*sets = array_grow(*sets, *count, sizeof(info));
		(*sets)[(*count)++] = info;
		id = info.id;
	}
}

int device_stage(const char *set, __u32 flags,
		 const struct cuckoo_spec_ext *spec)
{
	struct cuckoo_define_ext define = {
		device_target(set, CUCKOO_F_DEFINE | flags), *spec
	};

	return device_do(CUCKOO_STAGE_EXT, &define);
}

int device_commit(const char *set)
{
	return device_status(device_call(CUCKOO_COMMIT, NULL), set);
}

void device_abort(void)
{
	if (holding)
		device_call(CUCKOO_ABORT, NULL);
	holding = false;
}
