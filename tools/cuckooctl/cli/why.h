/* SPDX-License-Identifier: GPL-2.0 */
/* What "why" found, and its two forms of output. */
#ifndef CUCKOOCTL_OUTPUT_WHY_H
#define CUCKOOCTL_OUTPUT_WHY_H

#include "trace/iptables.h"
#include "trace/verdict.h"

/* A set that holds the key. */
struct holder {
	struct cuckoo_info info;
	struct entry entry; /* its comment is in @comment */
	char comment[CUCKOO_TEXT_SIZE];
	bool shown; /* as a hit */
	bool unread; /* iptables rules use it, which could not be read */
};

struct inquiry {
	char key[TEXT_MAX];
	struct holder *holders;
	size_t count;
	/* Those that use a holder, and those that match what a set lacks. */
	struct iptables_rule *rules;
	size_t rule_count;
	/* A set by which such a rule may decide, or "". */
	char ruling[CUCKOO_NAME_SIZE];
};

struct why_form {
	/* For the packets "from", "to" or "of" the key, which @tracer followed. */
	void (*way)(struct inquiry *inquiry, const char *direction,
		    const struct packet *packet, const struct tracer *tracer);
	void (*holders)(const struct inquiry *inquiry);
};

extern const struct why_form why_text, why_json;

#endif
