/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_ATTACH_JSON_H
#define CUCKOOCTL_ATTACH_JSON_H

#include "output/json.h"

/* An attachment's place and options, without its set and its counts. */
json_t *attach_json(const struct cuckoo_attach *attach);

#endif
