// SPDX-License-Identifier: GPL-2.0
/*
 * Digests of 12 bytes in tables with linear probing. A table grows by a sixth
 * when it is 90% full, which keeps it over 77% full: 15.6 bytes a key. There are
 * many, so that the old and the new array of only one exist at a time, and each
 * is a mapping of its own, so that an old array leaves no hole in the heap.
 */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "list/seen.h"

#define TABLES 64
#define FIRST_SLOTS 1024
#define DIGEST_WORDS 3
#define KEY_WORDS (sizeof(struct key) / sizeof(uint32_t))

/* The last word is odd, and 0 in a free slot. */
struct digest {
	uint32_t words[DIGEST_WORDS];
};

struct table {
	struct digest *slots;
	size_t size, used;
};

struct seen {
	uint64_t secrets[DIGEST_WORDS][KEY_WORDS + 1];
	struct table tables[TABLES];
};

struct seen *seen_new(void)
{
	struct seen *seen = calloc(1, sizeof(*seen));

	for (int i = 0; seen && i < DIGEST_WORDS; i++) {
		if (getentropy(seen->secrets[i], sizeof(seen->secrets[i]))) {
			free(seen);
			return NULL;
		}
	}
	return seen;
}

static void unmap(const struct table *table)
{
	if (table->slots)
		munmap(table->slots, table->size * sizeof(*table->slots));
}

void seen_free(struct seen *seen)
{
	for (int i = 0; seen && i < TABLES; i++)
		unmap(&seen->tables[i]);
	free(seen);
}

/*
 * Each word is a multiply-add-shift hash of the key's 32-bit words, which is
 * strongly universal: the bound holds for any list, however it was chosen.
 */
static struct digest digest_of(const struct seen *seen, const struct key *key)
{
	uint32_t words[KEY_WORDS];
	struct digest digest;

	memcpy(words, key, sizeof(words));
	for (int i = 0; i < DIGEST_WORDS; i++) {
		uint64_t sum = seen->secrets[i][KEY_WORDS];

		for (size_t w = 0; w < KEY_WORDS; w++)
			sum += seen->secrets[i][w] * words[w];
		digest.words[i] = sum >> 32;
	}
	digest.words[DIGEST_WORDS - 1] |= 1;
	return digest;
}

/* Dense keys give digests in arithmetic progression, which would cluster. */
static uint64_t scatter(const struct digest *digest)
{
	uint64_t mixed = (uint64_t)digest->words[0] << 32 | digest->words[1];

	mixed = (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15;
	return mixed ^ mixed >> 32;
}

static int is_free(const struct digest *slot)
{
	return !slot->words[DIGEST_WORDS - 1];
}

/* The slot that holds @digest, or else the free one where it belongs. */
static struct digest *find(const struct table *table,
			   const struct digest *digest)
{
	size_t i = (scatter(digest) >> 32) * table->size >> 32;

	while (!is_free(&table->slots[i]) &&
	       memcmp(&table->slots[i], digest, sizeof(*digest)))
		if (++i == table->size)
			i = 0;
	return &table->slots[i];
}

static int grow(struct table *table)
{
	struct table larger = {
		.size = table->size + table->size / 6 ?: FIRST_SLOTS,
		.used = table->used,
	};

	larger.slots = mmap(NULL, larger.size * sizeof(*larger.slots),
			    PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (larger.slots == MAP_FAILED)
		return -ENOMEM;
	for (size_t i = 0; i < table->size; i++)
		if (!is_free(&table->slots[i]))
			*find(&larger, &table->slots[i]) = table->slots[i];
	unmap(table);
	*table = larger;
	return 0;
}

int seen_add(struct seen *seen, const struct key *key)
{
	struct digest digest = digest_of(seen, key), *slot;
	struct table *table = &seen->tables[scatter(&digest) % TABLES];

	if (table->used >= table->size - table->size / 10 && grow(table))
		return -ENOMEM;
	slot = find(table, &digest);
	if (!is_free(slot))
		return -EEXIST;
	*slot = digest;
	table->used++;
	return 0;
}
