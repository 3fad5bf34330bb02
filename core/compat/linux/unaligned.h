/* SPDX-License-Identifier: GPL-2.0 */
/* For kernels that still keep this header with each architecture. */
#include <asm/unaligned.h>
