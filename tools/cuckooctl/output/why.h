/* SPDX-License-Identifier: GPL-2.0 */
/* What "why" found, and its two forms of output. */
#ifndef CUCKOOCTL_OUTPUT_WHY_H
#define CUCKOOCTL_OUTPUT_WHY_H

#include "guard/iptables.h"
#include "guard/verdict.h"

/* A set that holds the key. */
struct holder {
	struct cuckoo_info_ext info;
	struct entry entry; /* its comment is in @comment */
	char comment[CUCKOO_TEXT_SIZE];
	struct iptables_rule *rules;
	size_t rule_count;
	bool shown; /* as a hit */
};

struct inquiry {
	char key[TEXT_MAX];
	struct holder *holders;
	size_t count;
};

struct why_form {
	/* For the packets "from", "to" or "of" the key, which @tracer followed. */
	void (*way)(struct inquiry *inquiry, const char *direction,
		    const struct packet *packet, const struct tracer *tracer);
	void (*holders)(const struct inquiry *inquiry);
};

extern const struct why_form why_text, why_json;

#endif
