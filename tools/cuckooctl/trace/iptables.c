// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <stdlib.h>
#include "trace/iptables.h"
#include "text/word.h"

#define WORDS_MAX 256

/* A comment or a log prefix may look like options. */
static void hide_quoted(char *text)
{
	for (bool quoted = false; *text; text++) {
		if (quoted && *text == '\\' && text[1])
			*text++ = '_';
		else if (*text == '"')
			quoted = !quoted;
		if (quoted)
			*text = '_';
	}
}

static void narrow_rule(struct iptables_rule *rule, const char *option,
			char *value)
{
	struct cuckoo_attach narrowing = rule->narrowing;
	DECLARE_BUFFER(word, BUFFER_LINE);
	uint64_t seen = 0;

	for (char *colon = value; (colon = strchr(colon, ':'));)
		*colon = '-';
	buffer_printf(&word, "%s=%s", option, value);
	if (!options_read(attach_options, &narrowing, word.text, &seen))
		rule->narrowing = narrowing;
}

#define IS(word, one, other) (!strcmp(word, one) || !strcmp(word, other))
#define COPY(to, word) snprintf(to, sizeof(to), "%s", word)

static void parse_rule(struct iptables *rules, const char *text, __u8 family)
{
	char *copy = allocated(strdup(text)), *rest = copy, *words[WORDS_MAX];
	struct iptables_rule rule = { .family = family };
	size_t count = 0;

	hide_quoted(copy);
	while (count < WORDS_MAX && (words[count] = word_next(&rest, false)))
		if (!strcmp(words[count++], "--comment"))
			word_next(&rest, false);

	for (size_t i = 0; i + 1 < count; i++) {
		if (i && !strcmp(words[i - 1], "!"))
			continue;
		if (!strcmp(words[i], "-A"))
			COPY(rule.chain, words[i + 1]);
		else if (IS(words[i], "-j", "-g"))
			COPY(rule.target, words[i + 1]);
		else if (!strcmp(words[i], "-p"))
			narrow_rule(&rule, "proto", words[i + 1]);
		else if (IS(words[i], "--dport", "--dports"))
			narrow_rule(&rule, "dport", words[i + 1]);
	}
	for (size_t i = 1; i + 2 < count; i++) {
		rule.writes = !strcmp(rule.target, "CUCKOO") &&
			      IS(words[i], "--add-set", "--del-set");
		if (!rule.writes && strcmp(words[i], "--match-cuckoo"))
			continue;
		rule.text = allocated(strdup(text));
		COPY(rule.set, words[i + 1]);
		rule.inverted = !strcmp(words[i - 1], "!");
		rule.swapped = !strcmp(words[i + 2], "dst");
		rules->at = array_grow(rules->at, rules->count, sizeof(rule));
		rules->at[rules->count++] = rule;
	}
	free(copy);
}

static void read_family(struct iptables *rules, __u8 family, const char *tool)
{
	DECLARE_BUFFER(command, TEXT_MAX);
	char *line = NULL;
	size_t size = 0;
	FILE *saved;

	buffer_printf(
		&command,
		"PATH=${PATH:+$PATH:}/usr/sbin:/sbin; exec 2>/dev/null; %s-nft-save; %s-legacy-save",
		tool, tool);
	saved = popen(command.text, "re");
	if (!saved)
		return;
	while (getline(&line, &size, saved) > 0) {
		*strchrnul(line, '\n') = '\0';
		if (strcasestr(line, "cuckoo"))
			parse_rule(rules, line, family);
	}
	free(line);
	pclose(saved);
}

bool iptables_read(struct iptables *rules, const char *set)
{
	if (!rules->read) {
		read_family(rules, 4, "iptables");
		read_family(rules, 6, "ip6tables");
	}
	rules->read = true;
	for (size_t i = 0; i < rules->count; i++)
		if (!strcmp(rules->at[i].set, set))
			return true;
	return false;
}

void iptables_free(struct iptables *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		free(rules->at[i].text);
	free(rules->at);
}

bool iptables_rule_takes(const struct iptables_rule *rule,
			 const struct packet *packet)
{
	const struct key *key = &packet->key;

	return (!key->family || key->family == rule->family) &&
	       (!(packet->known & FIELD_BIT(PROTO)) ||
		cuckoo_attach_takes_proto(&rule->narrowing, key->proto)) &&
	       (!(packet->known & FIELD_BIT(DPORT)) ||
		cuckoo_attach_takes_port(&rule->narrowing, false, key->dport));
}
