/* SPDX-License-Identifier: GPL-2.0 */
/* Host-side tests. A TEST() registers itself, and becomes one TAP line. */
#ifndef UNIT_H
#define UNIT_H

#include <stdlib.h>
#include "list/list.h"
#include "text/field.h"

struct test {
	const char *name;
	void (*run)(void);
	struct test *next;
};

void test_register(struct test *test);

#define TEST(name)                                                     \
	static void name(void);                                        \
	static void __attribute__((constructor)) register_##name(void) \
	{                                                              \
		static struct test test = { #name, name, NULL };       \
		test_register(&test);                                  \
	}                                                              \
	static void name(void)

void test_skip(const char *why);
bool test_expect(bool good, const char *text, const char *file, int line);
bool test_outcome(const char *input, const char *got, const char *want,
		  const char *file, int line);

#define EXPECT(condition) test_expect(condition, #condition, __FILE__, __LINE__)
/*
 * An outcome that starts with '!' is a refusal. There @want gives only a part
 * of the message; otherwise it is the whole outcome.
 */
#define OUTCOME(input, got, want) \
	test_outcome(input, got, want, __FILE__, __LINE__)

/* Each test starts from the run's seed. */
uint32_t random_below(uint64_t limit);
void random_fields(__u8 *fields);
struct entry random_entry(const __u8 *fields);

/* KEY and its attributes, as "list" prints them. */
void entry_print(FILE *out, const __u8 *fields, const struct entry *entry);

/*
 * Reads a list named "f". @how is a --key and then words like "columns=2,3" and
 * "strict". The outcome is the entries joined by blanks, or '!' and the error;
 * it lasts until the next call, as last_report does.
 */
const char *load_stream(const char *how, FILE *in);
const char *load_bytes(const char *how, const char *bytes, size_t length);
const char *load(const char *how, const char *text);
extern struct list_report last_report;

#define LOADS(how, text, want) OUTCOME(text, load(how, text), want)

/* Each of the lines alone, with its newline, gives @want. */
void each_loads(const char *how, const char *const *lines, const char *want);

#define EACH_LOADS(how, want, ...) \
	each_loads(how, (const char *const[]){ __VA_ARGS__, NULL }, want)

#endif
