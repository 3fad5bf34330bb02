/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers of text require of any parser, beyond not crashing. */
#ifndef FUZZ_H
#define FUZZ_H

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include "text/field.h"

/* A range gives thousands of entries, much like its first few. */
#define FUZZ_ENTRIES_MAX 100

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* One of a few kinds of key that between them have every field. */
void fuzz_fields(uint8_t choice, __u8 *fields);
FILE *fuzz_open(const void *data, size_t size);

/* It obeys the ABI, and what is written for it is read back unchanged. */
void check_entry(const __u8 *fields, bool prefixes, const struct entry *entry);
/* It can do nothing to a terminal. */
void check_printable(const char *text);

#endif
