// SPDX-License-Identifier: GPL-2.0
#include "io/tree.h"
#include "state/state.h"

/* A struct wanted_set starts with its name. */
static int name_order(const void *a, const void *b)
{
	return strcmp(a, b);
}

struct wanted_set *state_add(struct state *state, const char *name, __u32 flags)
{
	struct wanted_set *set = &state->sets[state->set_count];

	if (state->set_count == CUCKOO_SETS_MAX)
		return NULL;
	*set = (struct wanted_set){ .edit.set.flags = flags };
	name_parse(name, set->edit.set.name);
	if (!tree_add(&state->names, set, name_order))
		return NULL;
	state->set_count++;
	return set;
}

struct wanted_set *state_find(const struct state *state, const char *name)
{
	return tree_find(&state->names, name, name_order);
}

void state_free(struct state *state)
{
	tree_free(state->names);
}
