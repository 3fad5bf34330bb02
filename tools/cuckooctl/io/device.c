// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include "io/device.h"

struct nfcuckoo *device;
bool device_holds;

int device_open(void)
{
	int error = device ? 0 : -nfcuckoo_open(&device);

	return error ? module_fail(error) : 0;
}

int device_call(unsigned long request, void *argument)
{
	return -nfcuckoo_call(device, request, argument);
}

int device_do(unsigned long request, void *argument)
{
	const struct cuckoo_target *target = argument;

	return device_open() ?:
			       device_status(device_call(request, argument),
					     target->name);
}

int device_find(const char *set, __u32 flags, struct cuckoo_info *info)
{
	return -nfcuckoo_info(device, set, flags | CUCKOO_F_ROUGH, info);
}

int device_info(const char *set, __u32 flags, struct cuckoo_info *info)
{
	return device_open() ?:
		       device_status(-nfcuckoo_info(device, set, flags, info),
				     set);
}

int device_spec(const char *set, struct cuckoo_info *info)
{
	return device_info(set, CUCKOO_F_ROUGH, info);
}

uint64_t device_count(const char *set, __u32 flags)
{
	struct cuckoo_info info;

	return nfcuckoo_info(device, set, flags, &info) ? 0 : info.entries;
}

int device_stats(const char *set, struct cuckoo_stats *stats)
{
	*stats = (struct cuckoo_stats){ .set = nfcuckoo_target(set, 0) };
	return device_do(CUCKOO_STATS, stats);
}

int device_stage(const char *set, __u32 flags, const struct cuckoo_spec *spec)
{
	device_holds = true;
	return -nfcuckoo_stage(device, set, flags, spec);
}

void device_abort(void)
{
	if (device_holds)
		nfcuckoo_abort(device);
	device_holds = false;
}
