/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CUCKOOCTL_CLI_ATTACH_H
#define CUCKOOCTL_CLI_ATTACH_H

#include "io/json.h"

/* For one that has a device: warns if it will see no packet there. */
void attach_warn_of_device(const struct cuckoo_attach *attach);
/* An attachment's place and options, without its set and its counts. */
json_t *attach_json(const struct cuckoo_attach *attach);

#endif
