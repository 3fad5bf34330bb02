/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Functions of other netfilter modules. cuckoo.ko links against none of them, so
 * that it loads alone and brings in only what is asked for.
 */
#ifndef CUCKOO_HELPERS_H
#define CUCKOO_HELPERS_H

#include <linux/kmod.h>
#include <linux/module.h>

/*
 * @helpers is a struct with a pointer named after each function. This fills one,
 * unless that is done, and says whether the function is there. It loads and pins
 * @module, by name, since not every modprobe knows symbols. The caller keeps
 * other callers away.
 */
#define CUCKOO_HELPER_GET(helpers, function, module)                          \
	((helpers).function || ((helpers).function = try_then_request_module( \
					symbol_get(function), module)))

#define CUCKOO_HELPER_PUT(helpers, function)  \
	do {                                  \
		if ((helpers).function)       \
			symbol_put(function); \
	} while (0)

#endif
