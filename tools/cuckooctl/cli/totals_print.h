/* SPDX-License-Identifier: GPL-2.0 */
/* Totals as top and report print them: the first @rows, and then one for all the rest. */
#ifndef CUCKOOCTL_CLI_TOTALS_PRINT_H
#define CUCKOOCTL_CLI_TOTALS_PRINT_H

#include "history/totals.h"
#include "io/json.h"

void totals_print(const struct totals *totals, const char *heading,
		  size_t rows);
json_t *totals_json(const struct totals *totals, size_t rows);

/* For a uint64_t: how many rows. */
const char *parse_rows(void *rows, const char *text);

#endif
