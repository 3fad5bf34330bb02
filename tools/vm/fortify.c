// SPDX-License-Identifier: GPL-2.0
/*
 * Debian builds no library for musl. Those that the tool links run on musl all the
 * same, given these, which they expect of glibc.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int __vsnprintf_chk(char *text, size_t size, int flag, size_t room,
		    const char *format, va_list arguments)
{
	return vsnprintf(text, size, format, arguments);
}

int __snprintf_chk(char *text, size_t size, int flag, size_t room,
		   const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return length;
}

int __fprintf_chk(FILE *file, int flag, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vfprintf(file, format, arguments);
	va_end(arguments);
	return length;
}

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
	stpncpy(to, from, size);
	return to;
}

int __sprintf_chk(char *text, int flag, size_t room, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(text, room, format, arguments);
	va_end(arguments);
	return length;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
	return memmove(to, from, size);
}
