/* SPDX-License-Identifier: GPL-2.0 */
/* The iptables rules that use sets. The module only counts them. */
#ifndef CUCKOOCTL_IPTABLES_H
#define CUCKOOCTL_IPTABLES_H

#include "trace/packet.h"
#include "trace/view.h"

/* One use of a set; a rule may have several. */
struct iptables_rule {
	char *text; /* as iptables-save prints it */
	char set[CUCKOO_NAME_SIZE], chain[32], target[32];
	__u8 family;
	bool writes; /* the target names the set, and not a match */
	bool inverted, swapped;
	struct cuckoo_attach narrowing; /* its protocol and ports */
};

struct iptables {
	struct iptables_rule *at;
	size_t count;
	bool read;
};

#define DECLARE_IPTABLES(name) \
	struct iptables name __cleanup(iptables_free) = {}

/*
 * Runs the iptables-save programs, unless that was done. Returns false if none shows
 * a rule that uses @set, as when they are not installed.
 */
bool iptables_read(struct iptables *rules, const char *set);
void iptables_free(struct iptables *rules);

/* False if the packet's family, protocol or port rules it out. */
bool iptables_rule_takes(const struct iptables_rule *rule,
			 const struct packet *packet);

/* Whether "-m cuckoo" matches on finding @entry. One that passes may be a hole. */
static inline bool iptables_entry_matches(const struct cuckoo_spec *spec,
					  const struct entry *entry)
{
	return entry->action.type != CUCKOO_ACTION_PASS ||
	       spec->action.type == CUCKOO_ACTION_PASS;
}

#endif
