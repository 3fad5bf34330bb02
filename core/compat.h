/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels from 6.1 on. */
#ifndef CUCKOO_COMPAT_H
#define CUCKOO_COMPAT_H

#include <linux/version.h>

#if KERNEL_VERSION(6, 12, 0) <= LINUX_VERSION_CODE
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#endif
