// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include "client/device.h"

static int device = -1;
/* Whether the file may hold staged contents or a listing. */
static bool holding;

int device_open(void)
{
	struct cuckoo_version version = {};

	if (device >= 0)
		return 0;
	device = open(CUCKOO_DEVICE, O_RDWR | O_CLOEXEC);
	if (device < 0)
		return module_fail(errno);
	/* Such a module would fill half of each answer, and report success. */
	device_call(CUCKOO_VERSION, &version);
	return version.abi < 2 ? device_status(ENOTTY, "") : 0;
}

int device_call(unsigned long request, void *argument)
{
	holding |= request == CUCKOO_STAGE || request == CUCKOO_LIST ||
		   request == CUCKOO_READ_IMAGE;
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

int device_find(const char *set, __u32 flags, struct cuckoo_info *info)
{
	*info = (struct cuckoo_info){ .set = device_target(
					      set, flags | CUCKOO_F_ROUGH) };
	return device_call(CUCKOO_INFO, info);
}

int device_info(const char *set, __u32 flags, struct cuckoo_info *info)
{
	*info = (struct cuckoo_info){ .set = device_target(set, flags) };
	return device_do(CUCKOO_INFO, info);
}

int device_spec(const char *set, struct cuckoo_info *info)
{
	return device_info(set, CUCKOO_F_ROUGH, info);
}

int device_stats(const char *set, struct cuckoo_stats *stats)
{
	*stats = (struct cuckoo_stats){ .set = device_target(set, 0) };
	return device_do(CUCKOO_STATS, stats);
}

int device_sets(__u32 flags, struct cuckoo_info **sets, size_t *count)
{
	uint64_t id = 0;

	*sets = NULL;
	*count = 0;
	if (device_open())
		return STATUS_ERROR;
	for (;;) {
		struct cuckoo_info info = { .set.flags = flags | CUCKOO_F_NEXT,
					    .id = id };
		int error = device_call(CUCKOO_INFO, &info);

		if (error == ENOENT)
			return 0;
		if (error)
			return device_status(error, "");
		*sets = array_grow(*sets, *count, sizeof(info));
		(*sets)[(*count)++] = info;
		id = info.id;
	}
}

int device_stage(const char *set, __u32 flags, const struct cuckoo_spec *spec)
{
	struct cuckoo_define define = {
		device_target(set, CUCKOO_F_DEFINE | flags), *spec
	};

	return device_do(CUCKOO_STAGE, &define);
}

void device_abort(void)
{
	if (holding)
		device_call(CUCKOO_ABORT, NULL);
	holding = false;
}
