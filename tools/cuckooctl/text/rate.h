/* SPDX-License-Identifier: GPL-2.0 */
/* Rates and sizes. Parsers and formatters follow text.h. */
#ifndef CUCKOOCTL_TEXT_RATE_H
#define CUCKOOCTL_TEXT_RATE_H

#include "set/units.h"
#include "text/text.h"

/* "20/s" or "6/30s". Given a @unit, also "20Mbit/s" and "2MB/s". */
const char *rate_parse(const char *text, struct cuckoo_rate *rate, __u8 *unit);
const char *rate_format(char *out, const struct cuckoo_rate *rate, __u8 unit);

/* "1500", "64KiB" or "1.5GB". */
const char *bytes_parse(const char *text, uint64_t *bytes);
/* Exactly, in the largest unit that does that. */
const char *bytes_format(char *out, uint64_t bytes);

/* If it has too many digits, it is rounded up, by under a millionth. */
void burst_set_bytes(struct cuckoo_spec *spec, uint64_t bytes);
/* What a meter's key may send in @seconds, in packets or in bytes. */
double rate_over(const struct cuckoo_spec *spec, double seconds);

#endif
