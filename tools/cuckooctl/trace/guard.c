// SPDX-License-Identifier: GPL-2.0
#include "trace/guard.h"

#define SHRINK_FROM 10
#define SHRINK_FACTOR 10

int guard_miss(const struct cuckoo_attach *attach,
	       const struct cuckoo_spec *spec)
{
	const char *miss = ACTION_TEXT(&attach->miss);

	if (!cuckoo_action_drops(attach->miss.type))
		return 0;
	if (cuckoo_action_drops(spec->action.type))
		return fail(
			"set '%s' drops its hits, so '--miss %s' would drop every packet; create an allowlist with --action pass, or use --force",
			attach->set.name, miss);
	if (attach->match == CUCKOO_MATCH_BOTH &&
	    attach->hook != CUCKOO_HOOK_FORWARD &&
	    attach->hook != CUCKOO_HOOK_BRIDGE)
		return fail(
			"'--miss %s' with '--match both' is for the forward and bridge hooks, since at %s one end is this host; use --match src or dst, or --force",
			miss, hook_names[attach->hook]);
	return 0;
}

bool guard_shrinks(uint64_t old, uint64_t fresh)
{
	return old >= SHRINK_FROM && fresh * SHRINK_FACTOR < old;
}

int guard_shrink(const char *set, uint64_t old, uint64_t fresh)
{
	if (!guard_shrinks(old, fresh))
		return 0;
	return fail(
		"set '%s' would shrink from %s entries to %s, under a tenth; check that the list is whole, or use --force",
		set, COUNT(old), COUNT(fresh));
}
