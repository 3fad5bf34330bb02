/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_UTIL_H
#define CUCKOOCTL_UTIL_H

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#endif

#define ATTRIBUTE(attribute) __attribute__((attribute))
#define __printf(text, first) ATTRIBUTE(format(printf, text, first))
#define __cleanup(function) ATTRIBUTE(cleanup(function))

/* The rows of a table leave out the members that are zero. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#endif
