/* SPDX-License-Identifier: GPL-2.0 */
/* For kernels that have not yet split this header off. */
#include <linux/kernel.h>
