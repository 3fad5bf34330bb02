// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include "text/attach.h"
#include "text/field.h"
#include "util.h"

const char *const hook_names[] = {
	[CUCKOO_HOOK_PREROUTING] = "prerouting",
	[CUCKOO_HOOK_INPUT] = "input",
	[CUCKOO_HOOK_FORWARD] = "forward",
	[CUCKOO_HOOK_OUTPUT] = "output",
	[CUCKOO_HOOK_POSTROUTING] = "postrouting",
	[CUCKOO_HOOK_INGRESS] = "ingress",
	[CUCKOO_HOOK_EGRESS] = "egress",
	[CUCKOO_HOOK_BRIDGE] = "bridge",
};

const char *const match_names[] = {
	[CUCKOO_MATCH_SRC] = "src",
	[CUCKOO_MATCH_DST] = "dst",
	[CUCKOO_MATCH_BOTH] = "both",
};

void attach_init(struct cuckoo_attach_ext *attach)
{
	*attach = (struct cuckoo_attach_ext){
		.hook = CUCKOO_HOOK_PREROUTING,
		.priority = CUCKOO_PRIORITY_DEFAULT,
		.miss.type = CUCKOO_ACTION_PASS,
		.match = CUCKOO_MATCH_SRC,
	};
}

static const char *parse_hook(struct cuckoo_attach_ext *attach,
			      const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(hook_names); i++) {
		attach->hook = i;
		if (!strcasecmp(text, hook_names[i]))
			return NULL;
	}
	return "is not a hook; write prerouting, input, forward, output, postrouting, ingress, egress or bridge";
}

/* The rule is that of the kernel's dev_valid_name(). */
static const char *parse_dev(struct cuckoo_attach_ext *attach, const char *text)
{
	size_t length = strlen(text);

	if (!length || length >= CUCKOO_DEV_SIZE || !strcmp(text, ".") ||
	    !strcmp(text, "..") || strpbrk(text, "/: \t\n\v\f\r\xa0"))
		return "is not a device name; 'ip link' lists the devices";
	memset(attach->dev, 0, CUCKOO_DEV_SIZE);
	memcpy(attach->dev, text, length);
	return NULL;
}

static const char *parse_match(struct cuckoo_attach_ext *attach,
			       const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(match_names); i++) {
		attach->match = i;
		if (!strcasecmp(text, match_names[i]))
			return NULL;
	}
	return "is not a direction; write src, dst or both";
}

static const char *parse_miss(struct cuckoo_attach_ext *attach,
			      const char *text)
{
	return action_parse(text, &attach->miss);
}

static const char *parse_proto(struct cuckoo_attach_ext *attach,
			       const char *text)
{
	attach->flags |= CUCKOO_ATTACH_PROTO;
	return proto_parse(text, &attach->proto);
}

static bool parse_port_range(const char *text, size_t length,
			     struct cuckoo_port_range *range)
{
	char copy[sizeof("0x0000-0x0000")] = "", *last;
	uint64_t low, high;

	if (length >= sizeof(copy))
		return false;
	memcpy(copy, text, length);
	last = strchr(copy, '-');
	if (last)
		*last++ = '\0';
	if (number_parse(copy, UINT16_MAX, &low) ||
	    number_parse(last ?: copy, UINT16_MAX, &high) || low > high)
		return false;
	*range = (struct cuckoo_port_range){ low, high };
	return true;
}

/* Given twice, the ports add up. */
static const char *parse_dport(struct cuckoo_attach_ext *attach,
			       const char *text)
{
	do {
		size_t length = strcspn(text, ",");

		if (attach->dport_count == CUCKOO_PORT_RANGES_MAX)
			return "has over 32 ports and ranges; join some into ranges such as 8000-8080";
		if (!parse_port_range(text, length,
				      &attach->dports[attach->dport_count++]))
			return "is not a list of ports; write 22 or 80,443,8000-8080";
		text += length;
	} while (*text++);
	return NULL;
}

static const char *parse_malformed(struct cuckoo_attach_ext *attach,
				   const char *text)
{
	if (!strcasecmp(text, "pass"))
		attach->flags |= CUCKOO_ATTACH_PASS_MALFORMED;
	else if (!strcasecmp(text, "drop"))
		attach->flags &= ~CUCKOO_ATTACH_PASS_MALFORMED;
	else
		return "is no fate for a malformed packet; write drop or pass";
	return NULL;
}

static const char *parse_priority(struct cuckoo_attach_ext *attach,
				  const char *text)
{
	bool negative = text[0] == '-';
	uint64_t size;

	if (number_parse(text + negative, (uint64_t)INT32_MAX + negative,
			 &size))
		return "is not a priority; write a 32-bit number such as -310";
	attach->priority = negative ? -(int64_t)size : (int64_t)size;
	return NULL;
}

const char *attach_parse(struct cuckoo_attach_ext *attach, const char *option,
			 const char *text)
{
	static const struct {
		const char *name;
		const char *(*parse)(struct cuckoo_attach_ext *attach,
				     const char *text);
	} options[] = {
		{ "hook", parse_hook },
		{ "dev", parse_dev },
		{ "match", parse_match },
		{ "miss", parse_miss },
		{ "proto", parse_proto },
		{ "dport", parse_dport },
		{ "malformed", parse_malformed },
		{ "priority", parse_priority },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(option, options[i].name))
			return options[i].parse(attach, text);
	return "is no option of an attachment; remove it";
}

const char *attach_check(const struct cuckoo_attach_ext *attach,
			 const __u8 *fields)
{
	__u32 hook = attach->hook;

	if (hook_needs_dev(hook) && !attach->dev[0])
		return "the ingress and egress hooks belong to one device; name it with --dev";
	if (fields_mask(fields) & FIELD_BIT(VLAN) && !hook_needs_dev(hook) &&
	    hook != CUCKOO_HOOK_BRIDGE)
		return "the key has a VLAN, which the IP hooks do not see; use --hook ingress, egress or bridge";
	if (fields_mask(fields) & MAC_FIELDS &&
	    (hook == CUCKOO_HOOK_OUTPUT || hook == CUCKOO_HOOK_POSTROUTING))
		return "the key has a MAC, which packets lack at output and postrouting; use --hook egress";
	if (attach->dport_count && attach->flags & CUCKOO_ATTACH_PROTO &&
	    !proto_has_ports(attach->proto))
		return "that protocol has no ports, so no packet would match; leave out --dport";
	return NULL;
}

bool attach_same(const struct cuckoo_attach_ext *a,
		 const struct cuckoo_attach_ext *b)
{
	return a->hook == b->hook && !strcmp(a->set.name, b->set.name) &&
	       !strcmp(a->dev, b->dev);
}

const char *dports_format(char *out, const struct cuckoo_attach_ext *attach)
{
	char *at = out;

	*at = '\0';
	for (int i = 0; i < attach->dport_count; i++) {
		const struct cuckoo_port_range *range = &attach->dports[i];

		at += sprintf(at, "%s%u", i ? "," : "", range->first);
		if (range->last != range->first)
			at += sprintf(at, "-%u", range->last);
	}
	return out;
}

const char *attach_format(char *out, const struct cuckoo_attach_ext *attach)
{
	char value[ATTACH_TEXT_MAX], *at = out;

	if (attach->match != CUCKOO_MATCH_SRC)
		at += sprintf(at, "match=%s ", match_names[attach->match]);
	if (attach->miss.type != CUCKOO_ACTION_PASS) {
		action_format(value, &attach->miss);
		at += sprintf(at, "miss=%s ", value);
	}
	if (attach->flags & CUCKOO_ATTACH_PROTO) {
		proto_format(value, attach->proto);
		at += sprintf(at, "proto=%s ", value);
	}
	if (attach->dport_count)
		at += sprintf(at, "dport=%s ", dports_format(value, attach));
	if (attach->flags & CUCKOO_ATTACH_PASS_MALFORMED)
		at = stpcpy(at, "malformed=pass ");
	if (attach->flags & CUCKOO_ATTACH_DRY_RUN)
		at = stpcpy(at, "dry-run ");
	*(at == out ? at : at - 1) = '\0';
	return out;
}
