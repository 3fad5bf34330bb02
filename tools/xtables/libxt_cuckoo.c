// SPDX-License-Identifier: GPL-2.0
/* The iptables and ip6tables extension for "-m cuckoo" and "-j CUCKOO". */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <xtables.h>

#include <linux/netfilter/xt_cuckoo.h>

#define refuse(...) xtables_error(PARAMETER_PROBLEM, __VA_ARGS__)

enum {
	MATCH = 'c',
	ADD = 'a',
	DEL = 'd'
};

static const struct option match_options[] = {
	{ .name = "match-cuckoo", .has_arg = required_argument, .val = MATCH },
	{},
};

static const struct option target_options[] = {
	{ .name = "add-set", .has_arg = required_argument, .val = ADD },
	{ .name = "del-set", .has_arg = required_argument, .val = DEL },
	{},
};

/*
 * The kernel refuses these too, but iptables words that as "No chain/target/match
 * by that name" or "Invalid argument". Other failures are left for it to report.
 */
static void set_require(const char name[CUCKOO_NAME_SIZE], int use)
{
	struct cuckoo_info info = {};
	const struct cuckoo_spec *spec = &info.spec;
	int fd, err;

	fd = open(CUCKOO_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return;
	memcpy(info.set.name, name, CUCKOO_NAME_SIZE);
	err = ioctl(fd, CUCKOO_INFO, &info) ? errno : 0;
	close(fd);

	if (err == ENOENT || err == EINVAL)
		refuse("no set is called \"%s\"; make it with cuckooctl create",
		       name);
	if (memchr(spec->fields, CUCKOO_FIELD_VLAN, sizeof(spec->fields)))
		refuse("the key of \"%s\" has a VLAN, which iptables does not see; use cuckooctl attach",
		       name);
	if (err || use == MATCH)
		return;
	if (spec->flags & CUCKOO_SET_FILTER)
		refuse("\"%s\" is a filter, which packets cannot write to; use an exact set",
		       name);
	if (use == ADD && spec->flags & CUCKOO_SET_METER)
		refuse("\"%s\" is a meter, which keeps its own keys; use -m cuckoo",
		       name);
	if (use == ADD && !spec->limit)
		refuse("--add-set needs a set with a limit; run cuckooctl change %s --limit N",
		       name);
}

/* Takes SET src|dst. The newer x6_parse cannot take an option with two arguments. */
static void set_parse(struct xt_cuckoo_info *info, const char *option,
		      char **argv, int use)
{
	const char *side = argv[optind];

	if (strlen(optarg) >= sizeof(info->name))
		refuse("the set name \"%s\" is over %zu characters", optarg,
		       sizeof(info->name) - 1);
	if (!side)
		refuse("%s needs src or dst after \"%s\"", option, optarg);
	if (!strcmp(side, "dst"))
		info->flags |= XT_CUCKOO_DST;
	else if (strcmp(side, "src"))
		refuse("%s takes one src or dst for the whole key, not \"%s\"",
		       option, side);
	optind++;
	memcpy(info->name, optarg, strlen(optarg));
	set_require(info->name, use);
}

static void rule_print(const char *dashes, const char *option, const void *data)
{
	const struct xt_cuckoo_info *info = data;

	printf("%s %s%s %s %s", info->flags & XT_CUCKOO_INVERT ? " !" : "",
	       dashes, option, info->name,
	       info->flags & XT_CUCKOO_DST ? "dst" : "src");
}

static void match_help(void)
{
	puts("cuckoo match options:\n"
	     "[!] --match-cuckoo SET src|dst\n"
	     "\tMatch packets whose key is in a set made with cuckooctl.\n"
	     "\tdst swaps source and destination throughout the key.");
}

static int match_parse(int c, char **argv, int invert, unsigned int *seen,
		       const void *entry, struct xt_entry_match **match)
{
	struct xt_cuckoo_info *info = (void *)(*match)->data;

	if (c != MATCH)
		return 0;
	if (*seen)
		refuse("each --match-cuckoo needs its own -m cuckoo");
	if (invert)
		info->flags |= XT_CUCKOO_INVERT;
	set_parse(info, "--match-cuckoo", argv, c);
	*seen = 1;
	return 1;
}

static void match_check(unsigned int seen)
{
	if (!seen)
		refuse("-m cuckoo needs --match-cuckoo SET src|dst");
}

static void match_print(const void *ip, const struct xt_entry_match *match,
			int numeric)
{
	rule_print("", "match-cuckoo", match->data);
}

static void match_save(const void *ip, const struct xt_entry_match *match)
{
	rule_print("--", "match-cuckoo", match->data);
}

static struct xtables_match cuckoo_match = {
	.version = XTABLES_VERSION,
	.name = "cuckoo",
	.family = NFPROTO_UNSPEC,
	.size = XT_ALIGN(sizeof(struct xt_cuckoo_info)),
	.userspacesize = offsetof(struct xt_cuckoo_info, set),
	.help = match_help,
	.parse = match_parse,
	.final_check = match_check,
	.print = match_print,
	.save = match_save,
	.extra_opts = match_options,
};

static void target_help(void)
{
	puts("CUCKOO target options:\n"
	     "--add-set SET src|dst\n"
	     "\tAdd the packet's key to a set that has a limit, or restart its timeout.\n"
	     "--del-set SET src|dst\n"
	     "\tDelete it. Either way, the packet goes on to the next rule.");
}

static int target_parse(int c, char **argv, int invert, unsigned int *seen,
			const void *entry, struct xt_entry_target **target)
{
	struct xt_cuckoo_info *info = (void *)(*target)->data;
	const char *option = c == DEL ? "--del-set" : "--add-set";

	if (c != ADD && c != DEL)
		return 0;
	if (*seen)
		refuse("each --add-set and --del-set needs its own rule");
	if (invert)
		refuse("%s cannot be inverted", option);
	if (c == DEL)
		info->flags |= XT_CUCKOO_DEL;
	set_parse(info, option, argv, c);
	*seen = 1;
	return 1;
}

static void target_check(unsigned int seen)
{
	if (!seen)
		refuse("-j CUCKOO needs --add-set or --del-set SET src|dst");
}

static const char *target_option(const struct xt_entry_target *target)
{
	const struct xt_cuckoo_info *info = (const void *)target->data;

	return info->flags & XT_CUCKOO_DEL ? "del-set" : "add-set";
}

static void target_print(const void *ip, const struct xt_entry_target *target,
			 int numeric)
{
	rule_print("", target_option(target), target->data);
}

static void target_save(const void *ip, const struct xt_entry_target *target)
{
	rule_print("--", target_option(target), target->data);
}

static struct xtables_target cuckoo_target = {
	.version = XTABLES_VERSION,
	.name = "CUCKOO",
	.family = NFPROTO_UNSPEC,
	.size = XT_ALIGN(sizeof(struct xt_cuckoo_info)),
	.userspacesize = offsetof(struct xt_cuckoo_info, set),
	.help = target_help,
	.parse = target_parse,
	.final_check = target_check,
	.print = target_print,
	.save = target_save,
	.extra_opts = target_options,
};

static void __attribute__((constructor)) cuckoo_register(void)
{
	xtables_register_match(&cuckoo_match);
	xtables_register_target(&cuckoo_target);
}
