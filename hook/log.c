// SPDX-License-Identifier: GPL-2.0
#include <net/netfilter/nf_log.h>

#include "hook/helpers.h"

bool cuckoo_log_valid(const struct cuckoo_attach *options)
{
	const struct cuckoo_rate *rate = &options->log;
	bool nflog = options->flags & CUCKOO_ATTACH_NFLOG;

	if (options->log_group && !nflog)
		return false;
	if (!rate->count)
		return !rate->seconds && !nflog;
	return cuckoo_rate_valid(rate, CUCKOO_UNIT_PACKET);
}

static enum nf_log_type logger_type(const struct cuckoo_attach *options)
{
	return options->flags & CUCKOO_ATTACH_NFLOG ? NF_LOG_TYPE_ULOG :
						      NF_LOG_TYPE_LOG;
}

int cuckoo_log_get(const struct cuckoo_attach *options)
{
	enum nf_log_type type = logger_type(options);
	u8 pf = cuckoo_hook_family(options->hook);

	if (!options->log.count || !nf_logger_find_get(pf, type))
		return 0;
	/* One module has all the families. Before 5.13 the call above loads them. */
	request_module("nf-logger-%u-%u", NFPROTO_IPV4, type);
	return nf_logger_find_get(pf, type) ? -EUNATCH : 0;
}

void cuckoo_log_put(const struct cuckoo_attach *options)
{
	if (options->log.count)
		nf_logger_put(cuckoo_hook_family(options->hook),
			      logger_type(options));
}

/*
 * A token bucket that holds one period's lines, kept as the time at which it will
 * be full again. A packet over the rate only reads it.
 */
static bool log_spend(struct cuckoo_attachment *at)
{
	s64 period = (s64)at->options.log.seconds * NSEC_PER_SEC;
	s64 cost = div_u64(period, at->options.log.count);
	s64 now = ktime_get_coarse_boottime_ns();
	s64 due = atomic64_read(&at->log_due), next;

	do {
		next = max(due, now) + cost;
		if (next > now + period)
			return false;
	} while (!atomic64_try_cmpxchg(&at->log_due, &due, next));
	return true;
}

/* The packets that the rate has left out since the last line. */
static s64 unlogged_take(struct cuckoo_attachment *at)
{
	s64 told = atomic64_read(&at->log_told),
	    all = cuckoo_attachment_read(at, CUCKOO_UNLOGGED);

	do {
		if (all <= told)
			return 0;
	} while (!atomic64_try_cmpxchg(&at->log_told, &told, all));
	return all - told;
}

void cuckoo_log(struct cuckoo_attachment *at, const struct sk_buff *skb,
		const struct nf_hook_state *state,
		const struct cuckoo_verdict *verdict)
{
	static const char *const actions[] = {
		[CUCKOO_ACTION_DROP] = "drop",
		[CUCKOO_ACTION_MARK] = "mark",
		[CUCKOO_ACTION_REJECT] = "reject",
	};
	struct nf_loginfo info = { .type = logger_type(&at->options) };
	struct sk_buff *copy = NULL;
	char unlogged[32] = "";
	s64 count;

	if (!log_spend(at)) {
		local64_inc(
			&get_cpu_ptr(at->rule.stats)->counts[CUCKOO_UNLOGGED]);
		put_cpu_ptr(at->rule.stats);
		return;
	}
	if (!skb) {
		copy = cuckoo_xdp_skb(state);
		if (!copy)
			return;
	}
	count = unlogged_take(at);
	if (count)
		snprintf(unlogged, sizeof(unlogged), "UNLOGGED=%lld ", count);
	if (info.type == NF_LOG_TYPE_ULOG)
		info.u.ulog.group = at->options.log_group;
	else
		info.u.log.level = LOGLEVEL_WARNING;
	nf_log_packet(state->net, state->pf, state->hook, skb ?: copy,
		      state->in, state->out, &info, "cuckoo %s %s%s%s: %s",
		      at->options.set.name, at->rule.dry_run ? "would " : "",
		      actions[verdict->action.type],
		      verdict->outcome == CUCKOO_MALFORMED ? " malformed" : "",
		      unlogged);
	consume_skb(copy);
}
