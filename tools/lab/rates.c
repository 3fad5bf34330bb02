// SPDX-License-Identifier: GPL-2.0
#include <bloom.h>

#include "rates.h"
#include "shim.h"
#include "util.h"

struct rates rates_of_filter(u32 keys, unsigned int bits, u32 queries)
{
	struct cuckoo_filter *filter =
		must(cuckoo_filter_new(&shim_account, keys, bits));
	struct rates rates = { 8.0 * shim_account.bytes / keys };
	u32 key[RATES_KEY_WORDS];

	for (u64 n = 0; n < keys; n++)
		if (cuckoo_filter_add(filter, rates_key(key, n),
				      ARRAY_SIZE(key)))
			errx(1, "the filter refused a key within its capacity");
	for (u64 n = 0; n < (u64)keys + queries; n++) {
		bool found = cuckoo_filter_lookup(filter, rates_key(key, n),
						  ARRAY_SIZE(key));

		if (n >= keys)
			rates.false_positives += found;
		else if (!found)
			errx(1, "the filter missed a key");
	}
	cuckoo_filter_free(filter);
	rates.false_positives /= queries;
	return rates;
}

struct rates rates_of_bloom(u32 keys, double false_positives, u32 queries)
{
	struct rates rates = {};
	struct bloom bloom;

	if (bloom_init(&bloom, keys, false_positives))
		errx(2, "cannot make a Bloom filter");
	for (u64 n = 0; n < (u64)keys + queries; n++) {
		u64 key[] = { scramble(n), scramble(~n) };

		if (n < keys)
			bloom_add(&bloom, key, sizeof(key));
		else
			rates.false_positives +=
				bloom_check(&bloom, key, sizeof(key));
	}
	rates.bits = 8.0 * bloom.bytes / keys;
	rates.false_positives /= queries;
	bloom_free(&bloom);
	return rates;
}
