// SPDX-License-Identifier: GPL-2.0
#include <sanitizer/asan_interface.h>

/* GCC has no header for this one. */
typeof(__asan_default_options) __ubsan_default_options;

/* A report must not pass for an exit status of the tool. Its leak check fails under strace. */
const char *__asan_default_options(void)
{
	return "exitcode=99:detect_leaks=0";
}

const char *__ubsan_default_options(void)
{
	return "exitcode=99";
}
