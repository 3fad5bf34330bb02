// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include "guard/iptables.h"
#include "output/message.h"

#define MATCH " --match-cuckoo "

static bool parse_rule(struct iptables_rule *rule, const char *set)
{
	char *text = rule->text, *match = text, *jump = strstr(text, " -j ");
	char name[CUCKOO_NAME_SIZE], end[sizeof("src")];

	text[strcspn(text, "\n")] = '\0';
	*rule->target = '\0';
	if (sscanf(text, "-A %31s", rule->chain) != 1 ||
	    (jump && sscanf(jump, " -j %31s", rule->target) != 1))
		return false;
	while ((match = strstr(match + 1, MATCH))) {
		if (sscanf(match, MATCH "%31s %3s", name, end) == 2 &&
		    !strcmp(name, set)) {
			rule->inverted = match[-1] == '!';
			rule->swapped = !strcmp(end, "dst");
			return true;
		}
	}
	return false;
}

size_t iptables_rules(const char *set, __u8 family,
		      struct iptables_rule **rules)
{
	DECLARE_BUFFER(command, TEXT_MAX);
	struct iptables_rule rule;
	size_t count = 0;
	FILE *saved;

	buffer_printf(
		&command,
		"PATH=$PATH:/usr/sbin:/sbin; exec 2>/dev/null; for ip in %s %s; do",
		family != 6 ? "ip" : "", family != 4 ? "ip6" : "");
	buffer_add(&command,
		   " ${ip}tables-nft-save; ${ip}tables-legacy-save; done");
	*rules = NULL;
	saved = popen(command.text, "re");
	if (!saved)
		return 0;
	while (fgets(rule.text, sizeof(rule.text), saved)) {
		if (!parse_rule(&rule, set))
			continue;
		*rules = allocated(
			reallocarray(*rules, count + 1, sizeof(rule)));
		(*rules)[count++] = rule;
	}
	pclose(saved);
	return count;
}
