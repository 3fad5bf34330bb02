/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the short forms of the ABI can say, which is also what version 1 of a saved
 * state can. The tool compiles this too.
 */
#ifndef CUCKOO_SHORT_H
#define CUCKOO_SHORT_H

#include "include/uapi/linux/cuckoo.h"

static inline bool cuckoo_tail_is_zero(const void *record, size_t from,
				       size_t size)
{
	const __u8 *bytes = record;

	while (from < size && !bytes[from])
		from++;
	return from == size;
}

static inline bool cuckoo_action_is_short(const struct cuckoo_action *action)
{
	return action->type <= CUCKOO_ACTION_MARK;
}

static inline bool cuckoo_spec_is_short(const struct cuckoo_spec_ext *spec)
{
	unsigned int i;

	for (i = 0; i < CUCKOO_FIELDS_MAX; i++)
		if (spec->fields[i] > CUCKOO_FIELD_DPORT)
			return false;
	return cuckoo_action_is_short(&spec->action) &&
	       spec->flags < CUCKOO_SET_EVICT &&
	       cuckoo_tail_is_zero(spec, sizeof(struct cuckoo_spec),
				   sizeof(*spec));
}

/* For an entry of a set whose own definition is short. */
static inline bool cuckoo_entry_is_short(const struct cuckoo_spec_ext *spec,
					 const struct cuckoo_action *action,
					 unsigned int host_bits)
{
	return cuckoo_action_is_short(action) &&
	       !(host_bits && spec->fields[1]);
}

static inline bool
cuckoo_attach_is_short(const struct cuckoo_attach_ext *attach)
{
	return cuckoo_action_is_short(&attach->miss) &&
	       attach->flags < CUCKOO_ATTACH_STATE_NEW &&
	       cuckoo_tail_is_zero(attach, sizeof(struct cuckoo_attach),
				   sizeof(*attach));
}

#endif
