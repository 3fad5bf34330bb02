// SPDX-License-Identifier: GPL-2.0
/* "show" for people. */
#include <stdio.h>
#include <time.h>
#include "io/device.h"
#include "io/xdp.h"
#include "cli/show.h"
#include "cli/grid.h"
#include "cli/shape.h"
#include "text/word.h"

#define BAR_WIDTH 24

/* "3h ago", in the largest unit alone. */
static const char *age_format(char *out, int64_t date)
{
	int64_t seconds = time(NULL) - date;
	int unit = seconds >= 2 * 86400 ? 86400 :
		   seconds >= 3600	? 3600 :
		   seconds >= 60	? 60 :
					  1;
	struct buffer text = buffer_on(out, TEXT_MAX);

	if (seconds > 0 && seconds < CUCKOO_TIMEOUT_MAX)
		buffer_printf(&text, "%s ago",
			      duration_format(TEXT_BUFFER,
					      seconds - seconds % unit));
	else
		buffer_add(&text, seconds > 0 ? "long ago" : "just now");
	return out;
}

static const char *loaded_format(struct buffer *out,
				 const struct cuckoo_note *note)
{
	if (note->loaded)
		buffer_add(out, age_format(TEXT_BUFFER, note->loaded));
	if (note->flags & CUCKOO_NOTE_STALE)
		buffer_add(out, note->loaded ? ", stale" : "stale");
	return out->text;
}

static void print_sets(const struct overview *overview)
{
	struct grid grid = {};
	bool loads = false;

	for (size_t i = 0; i < overview->count && !overview->named; i++)
		loads |= overview->sets[i].note.loaded ||
			 overview->sets[i].note.flags & CUCKOO_NOTE_STALE;
	grid.align = loads ? "lllrrrl" : "lllrrl";
	grid_headings(&grid, "SET|KEY|ACTION|ENTRIES|MEMORY");
	grid_headings(&grid, loads ? "LOADED|OPTIONS" : "OPTIONS");
	for (size_t i = 0; i < overview->count; i++) {
		const struct cuckoo_info *info = &overview->sets[i];
		DECLARE_BUFFER(options, BUFFER_LINE);
		DECLARE_BUFFER(loaded, TEXT_MAX);

		grid_cell(&grid, STYLE_PLAIN, "%s", info->set.name);
		grid_cell(&grid, STYLE_PLAIN, "%s",
			  FIELDS_TEXT(info->spec.fields));
		grid_cell(&grid, action_style(&info->spec.action), "%s",
			  ACTION_TEXT(&info->spec.action));
		grid_cell(&grid, STYLE_PLAIN, "%s", COUNT(info->entries));
		grid_cell(&grid, STYLE_PLAIN, "%s", SIZE(info->bytes));
		if (loads)
			grid_cell(&grid, STYLE_PLAIN, "%s",
				  loaded_format(&loaded, &info->note));
		options_format(&options, spec_options, &info->spec,
			       OPTIONS_SHOWN);
		grid_cell(&grid, STYLE_PLAIN, "%s", options.text);
	}
	grid_print(&grid);
}

static void add_attachment(struct grid *grid,
			   const struct cuckoo_attach *attach)
{
	bool waiting = attach->flags & CUCKOO_ATTACH_WAITING;
	const char *status = waiting ? "waiting" : xdp_mode(attach);
	DECLARE_BUFFER(options, BUFFER_LINE);

	grid_cell(grid,
		  status && !(attach->flags & CUCKOO_ATTACH_XDP_NATIVE) ?
			  STYLE_YELLOW :
			  STYLE_PLAIN,
		  status ? "%s (%s)" : "%s", PLACE(attach), status);
	grid_cell(grid, STYLE_PLAIN, "%s", attach->set.name);
	for (int outcome = 0; outcome < CUCKOO_OUTCOMES; outcome++)
		grid_cell(grid, STYLE_PLAIN, "%s",
			  COUNT(attach->packets[outcome]));
	grid_cell(grid, STYLE_PLAIN,
		  attach->flags & CUCKOO_ATTACH_DRY_RUN ? "(%s)" : "%s",
		  COUNT(attach->dropped));
	attach_describe(&options, attach);
	grid_cell(grid, STYLE_PLAIN, "%s", options.text);
}

static void print_attachments(const struct overview *overview)
{
	const struct attachments *list = &overview->attachments;
	struct grid grid = { .align = "llrrrrrl" };
	const char *gap = "\n";

	if (list->count) {
		putchar('\n');
		grid_headings(
			&grid,
			"HOOK|SET|HITS|MISSES|SKIPPED|MALFORMED|DROPPED|OPTIONS");
		for (size_t i = 0; i < list->count; i++)
			add_attachment(&grid, &list->at[i]);
		grid_print(&grid);
	}
	for (size_t i = 0; i < overview->count; i++) {
		const struct cuckoo_info *info = &overview->sets[i];

		if (info->rules)
			printf("%s%s is used by %u iptables rule%s.\n", gap,
			       info->set.name, info->rules,
			       plural(info->rules));
		else if (!info->attachments)
			printf("%s%s is not attached, and sees no packet.\n",
			       gap, info->set.name);
		else
			continue;
		gap = "";
	}
}

static void print_history(const struct cuckoo_info *info)
{
	struct grid grid = { .align = "ll" };
	DECLARE_BUFFER(source, BUFFER_LINE);

	if (info->note.loaded) {
		grid_headings(&grid, "loaded");
		grid_cell(&grid, STYLE_PLAIN, "%s, %s",
			  date_format(TEXT_BUFFER, info->note.loaded),
			  age_format(TEXT_BUFFER, info->note.loaded));
	}
	if (info->note.flags & CUCKOO_NOTE_STALE) {
		grid_headings(&grid, "stale");
		grid_cell(&grid, STYLE_PLAIN,
			  "a source failed at the last try");
	}
	if (info->note.source[0]) {
		text_show(&source, info->note.source);
		grid_headings(&grid, "source");
		grid_cell(&grid, STYLE_PLAIN, "%s", source.text);
	}
	if (info->note.flags & CUCKOO_NOTE_DESCRIBED) {
		grid_headings(&grid, "described");
		grid_cell(&grid, STYLE_PLAIN, "by a file that was applied");
	}
	if (info->added || info->evicted || info->refused) {
		grid_headings(&grid, "written");
		grid_cell(&grid, STYLE_PLAIN,
			  "%s keys added by packets, %s evicted, %s refused",
			  COUNT(info->added), COUNT(info->evicted),
			  COUNT(info->refused));
	}
	if (grid.count)
		putchar('\n');
	grid_print(&grid);
}

static void print_figures(const struct cuckoo_info *info,
			  const struct cuckoo_stats *stats, bool verbose)
{
	struct shape shape = shape_of(stats);
	struct grid grid = { .align = "ll" };

	grid_headings(&grid, "load");
	grid_cell(&grid, STYLE_PLAIN, "%.1f%% of %s slots in %s bucket%s",
		  100 * share(shape.used, shape.slots), COUNT(shape.slots),
		  COUNT(shape.buckets), plural(shape.buckets));
	if (info->entries) {
		grid_headings(&grid, "memory");
		grid_cell(&grid, STYLE_PLAIN, "%.1f bytes an entry",
			  share(info->bytes, info->entries));
	}
	if (info->summary_bytes) {
		grid_headings(&grid, "summary");
		grid_cell(&grid, STYLE_PLAIN,
			  "%s of that memory, to spare packets the lookup",
			  SIZE(info->summary_bytes));
	}
	if (info->prefixes) {
		grid_headings(&grid, "prefixes");
		grid_cell(&grid, STYLE_PLAIN, "%s of the entries",
			  COUNT(info->prefixes));
	}
	if (spec_is_filter(&info->spec)) {
		__u32 bits = info->spec.bits;

		grid_headings(&grid, "false positives");
		grid_cell(&grid, STYLE_PLAIN, "%.2g%% now, %.2g%% when full",
			  100 * false_positive_rate(stats, bits, shape.used),
			  100 * false_positive_rate(stats, bits,
						    info->spec.limit));
	} else if (verbose) {
		grid_headings(&grid, "second bucket");
		grid_cell(&grid, STYLE_PLAIN, "%.1f%% of the keys",
			  100 * share(stats->displaced, shape.used));
		grid_headings(&grid, "rebuilds");
		grid_cell(
			&grid, STYLE_PLAIN,
			"%s to grow, %s to shrink, %s to widen, %s for a new salt",
			COUNT(stats->grown), COUNT(stats->shrunk),
			COUNT(stats->widened), COUNT(stats->resalted));
	}
	putchar('\n');
	grid_print(&grid);
}

/* With @open_ended the last bin is "or more", and empty bins end the rows. */
static void print_histogram(const char *headings, const __u64 *bins, int count,
			    bool open_ended)
{
	static const char bar[BAR_WIDTH + 1] = "########################";
	struct grid grid = { .align = "rrrl" };
	int last = count - 1;
	uint64_t total = 0;

	for (int i = 0; i < count; i++)
		total += bins[i];
	if (!total)
		return;
	while (open_ended && !bins[count - 1])
		count--;

	grid_headings(&grid, headings);
	for (int i = 0; i < count; i++) {
		double part = share(bins[i], total);

		grid_cell(&grid, STYLE_PLAIN, "%d%s", i,
			  open_ended && i == last ? "+" : "");
		grid_cell(&grid, STYLE_PLAIN, "%s", COUNT(bins[i]));
		grid_cell(&grid, STYLE_PLAIN, "%.1f%%", 100 * part);
		grid_cell(&grid, STYLE_PLAIN, "%.*s",
			  (int)(part * BAR_WIDTH + 0.5), bar);
	}
	putchar('\n');
	grid_print(&grid);
}

int show_text(const struct overview *overview, bool verbose)
{
	struct cuckoo_stats stats;

	if (!overview->count) {
		summary("There are no sets; 'cuckooctl --help' shows how to start.");
		return 0;
	}
	print_sets(overview);
	print_attachments(overview);
	if (!overview->named)
		return 0;

	print_history(overview->sets);
	if (device_stats(overview->sets->set.name, &stats))
		return STATUS_ERROR;
	print_figures(overview->sets, &stats, verbose);
	if (!verbose)
		return 0;
	print_histogram("OCCUPANCY|BUCKETS|SHARE|", stats.occupancy,
			stats.bucket_slots + 1, false);
	print_histogram("EVICTIONS|INSERTS|SHARE|", stats.paths,
			CUCKOO_PATH_BINS, true);
	return 0;
}
