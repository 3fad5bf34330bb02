// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <strings.h>
#include "text/rate.h"
#include "text/span.h"

#define NOT_RATE "is not a rate; write it like 20/s, 3/m, 6/30s or 5/d"
#define FRACTION_DIGITS_MAX 6

static const char *const unit_names[] = {
	[CUCKOO_UNIT_PACKET] = "",   [CUCKOO_UNIT_BIT] = "bit",
	[CUCKOO_UNIT_KBIT] = "kbit", [CUCKOO_UNIT_MBIT] = "Mbit",
	[CUCKOO_UNIT_GBIT] = "Gbit", [CUCKOO_UNIT_BYTE] = "B",
	[CUCKOO_UNIT_KB] = "kB",     [CUCKOO_UNIT_KIB] = "KiB",
	[CUCKOO_UNIT_MB] = "MB",     [CUCKOO_UNIT_MIB] = "MiB",
	[CUCKOO_UNIT_GB] = "GB",     [CUCKOO_UNIT_GIB] = "GiB",
	[CUCKOO_UNIT_TB] = "TB",     [CUCKOO_UNIT_TIB] = "TiB",
};

/* A final "b" is a bit to some and a byte to others, so a byte is a capital. */
static bool unit_read(struct span text, __u8 *unit)
{
	for (*unit = 0; *unit <= CUCKOO_UNIT_TIB; ++*unit)
		if (text.end - text.start == (long)strlen(unit_names[*unit]) &&
		    !strncasecmp(text.start, unit_names[*unit],
				 text.end - text.start))
			return *unit < CUCKOO_UNIT_BYTE || text.end[-1] == 'B';
	return false;
}

/* Gives a number in the smallest unit of its kind, or UINT64_MAX if it is more. */
static bool amount_read(struct span text, uint64_t *amount, __u8 *unit)
{
	struct span whole = { text.start, text.start }, fraction;
	uint64_t size, part = 0, scale = 1;

	while (whole.end < text.end &&
	       (is_digit(*whole.end) || *whole.end == '.'))
		whole.end++;
	if (!unit_read((struct span){ whole.end, text.end }, unit))
		return false;
	if (span_cut(&whole, '.', &fraction)) {
		if (!*unit ||
		    fraction.end - fraction.start > FRACTION_DIGITS_MAX ||
		    !span_number(fraction, 10, UINT64_MAX, &part))
			return false;
		for (; fraction.start < fraction.end; fraction.start++)
			scale *= 10;
	}
	if (span_empty(whole))
		return false;
	size = cuckoo_unit_bits(*unit) / (*unit >= CUCKOO_UNIT_BYTE ? 8 : 1) ?:
									       1;
	*amount = span_number(whole, 10, UINT64_MAX / size - 1, amount) ?
			  *amount * size + part * size / scale :
			  UINT64_MAX;
	return true;
}

/* The largest unit from @least to @most that has *@amount whole. It divides that. */
static __u8 unit_fit(uint64_t *amount, __u8 least, __u8 most)
{
	uint64_t size;

	for (;; most--) {
		size = cuckoo_unit_bits(most) / cuckoo_unit_bits(least);
		if (*amount % size == 0)
			break;
	}
	*amount /= size;
	return most;
}

static const char *period_parse(struct span text, __u32 *seconds)
{
	char period[TEXT_MAX];

	snprintf(period, sizeof(period), "%s%.*s",
		 text.end - text.start == 1 && is_letter(*text.start) ? "1" :
									"",
		 (int)(text.end - text.start), text.start);
	if (text.end - text.start == 1)
		period[1] |= is_letter(period[1]) ? 'a' - 'A' : 0;
	if (duration_parse(period, seconds) || *seconds == CUCKOO_TIMEOUT_NEVER)
		return NOT_RATE;
	return *seconds > CUCKOO_PERIOD_MAX ?
		       "is over a time of more than a year; write a shorter one" :
		       NULL;
}

const char *rate_parse(const char *text, struct cuckoo_rate *rate, __u8 *unit)
{
	struct span number = span_of(text), period;
	const char *fault;
	uint64_t count;
	__u8 given;

	if (!span_cut(&number, '/', &period) ||
	    !amount_read(number, &count, &given) || (given && !unit))
		return unit ? NOT_RATE ", or in bytes like 20Mbit/s or 2MB/s" :
			      NOT_RATE;
	fault = period_parse(period, &rate->seconds);
	if (fault)
		return fault;
	if (!given &&
	    (!count || count > (uint64_t)CUCKOO_RATE_MAX * rate->seconds))
		return "is out of range; write a rate above 0, and up to 1000000/s";
	if (given &&
	    (!count || count > CUCKOO_BIT_RATE_MAX /
				       (given >= CUCKOO_UNIT_BYTE ? 8 : 1) *
				       rate->seconds))
		return "is out of range; write a rate above 0, and up to 100Gbit/s";
	if (given)
		given = given >= CUCKOO_UNIT_BYTE ?
				unit_fit(&count, CUCKOO_UNIT_BYTE,
					 CUCKOO_UNIT_TIB) :
				unit_fit(&count, CUCKOO_UNIT_BIT,
					 CUCKOO_UNIT_GBIT);
	if (count > UINT32_MAX)
		return "has too many digits; round it, or write it for a shorter time";
	rate->count = count;
	if (unit)
		*unit = given;
	return NULL;
}

const char *rate_format(char *out, const struct cuckoo_rate *rate, __u8 unit)
{
	const char *period = duration_format(TEXT_BUFFER, rate->seconds);

	snprintf(out, TEXT_MAX, "%u%s/%.32s", rate->count, unit_names[unit],
		 period + (period[0] == '1' && strlen(period) == 2));
	return out;
}

const char *bytes_parse(const char *text, uint64_t *bytes)
{
	__u8 unit;

	if (!amount_read(span_of(text), bytes, &unit) ||
	    (unit && unit < CUCKOO_UNIT_BYTE))
		return "is not a size; write it like 1500B, 64KiB or 10GB";
	return NULL;
}

const char *bytes_format(char *out, uint64_t bytes)
{
	__u8 unit = unit_fit(&bytes, CUCKOO_UNIT_BYTE, CUCKOO_UNIT_TIB);

	snprintf(out, TEXT_MAX, "%llu%s", (unsigned long long)bytes,
		 unit_names[unit]);
	return out;
}

void burst_set_bytes(struct cuckoo_spec *spec, uint64_t bytes)
{
	uint64_t count = bytes;

	spec->burst_unit = unit_fit(&count, CUCKOO_UNIT_BYTE, CUCKOO_UNIT_TIB);
	spec->burst = count;
	if (count > UINT32_MAX)
		burst_set_bytes(spec, (bytes + 999) / 1000 * 1000);
}

double rate_over(const struct cuckoo_spec *spec, double seconds)
{
	return seconds * spec->rate.count *
	       (spec->rate_unit ? cuckoo_unit_bits(spec->rate_unit) / 8.0 : 1) /
	       spec->rate.seconds;
}
