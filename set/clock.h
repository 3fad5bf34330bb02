/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOO_CLOCK_H
#define CUCKOO_CLOCK_H

#include <linux/ktime.h>

/* Seconds of boot time, so that neither suspend nor a new date changes a ban. */
static inline u32 cuckoo_now(void)
{
	return ktime_get_boottime_seconds();
}

#endif
