// SPDX-License-Identifier: GPL-2.0
/* "explain": a drawing of a key's two buckets, and of what adding it does. */
#include "io/device.h"
#include "cli/command.h"
#include "state/line.h"
#include "cli/grid.h"
#include "text/field.h"

struct drawing {
	struct cuckoo_explain request;
	const struct cuckoo_spec *spec;
	int digits; /* of a tag */
};

static bool same_slot(const struct cuckoo_cell *a, const struct cuckoo_cell *b)
{
	return a->bucket == b->bucket && a->slot == b->slot;
}

static const char *remark(const struct drawing *drawing,
			  const struct cuckoo_cell *cell)
{
	const struct cuckoo_explain *plan = &drawing->request;

	if (plan->plan == CUCKOO_PLAN_PRESENT && same_slot(cell, plan->path))
		return "<- is here";
	if (plan->plan == CUCKOO_PLAN_PLACE && same_slot(cell, plan->path))
		return "<- goes here";
	if (spec_is_filter(drawing->spec) && cell->tag == plan->tag)
		return "<- matches";
	return "";
}

/* A key in a table, and all that a filter knows of one. */
static const char *occupant(char *out, const struct drawing *drawing,
			    const struct cuckoo_cell *cell, const char *dev)
{
	struct key key = key_import(&cell->key, dev);

	if (spec_is_filter(drawing->spec))
		snprintf(out, TEXT_MAX, "%0*x", drawing->digits, cell->tag);
	else
		key_format(out, drawing->spec->fields, &key);
	return out;
}

static int slot_format(char *out, const struct drawing *drawing, int way,
		       int slot)
{
	const struct cuckoo_explain *request = &drawing->request;
	const struct cuckoo_cell *cell = &request->candidates[way][slot];
	struct buffer text = buffer_on(out, TEXT_MAX);

	if (!cell->tag)
		buffer_put(&text, "....", drawing->digits);
	else
		buffer_printf(&text, "%0*x", drawing->digits, cell->tag);
	if (cell->tag && !spec_is_filter(drawing->spec))
		buffer_printf(&text, " %s",
			      occupant(TEXT_BUFFER, drawing, cell,
				       request->candidate_devs[way][slot]));
	return text.length;
}

static void draw_edge(int width)
{
	fputs("    +-", stdout);
	while (width--)
		putchar('-');
	puts("-+");
}

static void draw_buckets(const struct drawing *drawing)
{
	const struct cuckoo_explain *plan = &drawing->request;
	char texts[2][ARRAY_SIZE(plan->candidates[0])][TEXT_MAX];
	int width = 0;

	for (int way = 0; way < 2; way++) {
		for (__u32 slot = 0; slot < plan->bucket_slots; slot++) {
			int length = slot_format(texts[way][slot], drawing, way,
						 slot);

			if (length > width)
				width = length;
		}
	}
	for (int way = 0; way < 2; way++) {
		const struct cuckoo_cell *cells = plan->candidates[way];

		printf("\n    bucket %u, its %s\n", cells->bucket,
		       way ? "second" : "first");
		draw_edge(width);
		for (__u32 slot = 0; slot < plan->bucket_slots; slot++) {
			const char *note = remark(drawing, &cells[slot]);

			printf("  %u | %-*s |", slot, width, texts[way][slot]);
			if (*note)
				printf(" %s%s%s", style_code(STYLE_YELLOW),
				       note, style_code(STYLE_PLAIN));
			putchar('\n');
		}
		draw_edge(width);
	}
}

static void draw_path(const struct drawing *drawing, const char *key)
{
	const struct cuckoo_explain *plan = &drawing->request;
	struct grid grid = { .align = "lll", .indent = 2 };
	char text[TEXT_MAX];

	printf("Both are full. Adding it takes %u eviction%s, made from the last up so that\nno key is ever missing:\n\n",
	       plan->moves, plural(plan->moves));
	for (__u32 i = 0; i <= plan->moves && i < CUCKOO_EXPLAIN_CELLS; i++) {
		const struct cuckoo_cell *cell = &plan->path[i];

		grid_cell(&grid, STYLE_PLAIN, "%s",
			  i ? occupant(text, drawing, cell - 1,
				       drawing->request.path_devs[i - 1]) :
			      key);
		grid_cell(&grid, STYLE_PLAIN, "-> bucket %u slot %u",
			  cell->bucket, cell->slot);
		if (i < plan->moves)
			grid_cell(&grid, STYLE_PLAIN, "evicts %s",
				  occupant(text, drawing, cell,
					   drawing->request.path_devs[i]));
		else
			grid_cell(&grid, STYLE_GREEN, "free");
	}
	grid_print(&grid);
}

static void conclude(const struct drawing *drawing, const char *key)
{
	const struct cuckoo_explain *plan = &drawing->request;

	putchar('\n');
	if (plan->plan == CUCKOO_PLAN_PRESENT)
		puts("It is in the set already, so adding it moves nothing.");
	else if (plan->plan == CUCKOO_PLAN_GROW)
		puts("Its shard is at its load limit: adding it first rebuilds the shard, larger.");
	else if (plan->plan == CUCKOO_PLAN_NO_PATH &&
		 spec_is_filter(drawing->spec))
		puts("No evictions lead to a free slot, so adding it would be refused.");
	else if (plan->plan == CUCKOO_PLAN_NO_PATH)
		puts("No evictions lead to a free slot: adding it rebuilds its shard with a new salt.");
	else if (plan->moves)
		draw_path(drawing, key);
	else
		puts("A slot is free, so adding it evicts nothing.");
}

static int run_explain(const struct args *args)
{
	struct cuckoo_info info;
	struct drawing drawing = { .request.set = nfcuckoo_target(args->set, 0),
				   .spec = &info.spec };
	struct cuckoo_explain *plan = &drawing.request;
	char key[TEXT_MAX];
	struct key parsed;

	if (args->json)
		return fail("a drawing is no JSON; run explain without --json");
	if (device_spec(args->set, &info) ||
	    operand_key(args->operands[0], &info.spec, &parsed))
		return STATUS_ERROR;
	key_cut(&parsed, &info.spec);
	key_export(&plan->key, plan->dev, &parsed);
	key_format(key, info.spec.fields, &parsed);
	if (device_do(CUCKOO_EXPLAIN, &drawing.request))
		return STATUS_ERROR;
	if (!plan->buckets) {
		printf("%s belongs to a shard with no buckets yet; adding it makes them.\n",
		       key);
		return 0;
	}

	drawing.digits = spec_is_filter(&info.spec) ? info.spec.bits / 4 : 2;
	if (spec_is_filter(&info.spec))
		printf("%s has fingerprint %0*x, in a filter of %s buckets.\n",
		       key, drawing.digits, plan->tag, COUNT(plan->buckets));
	else
		printf("%s has tag %0*x, and belongs to shard %u, of %s buckets.\n",
		       key, drawing.digits, plan->tag, plan->shard,
		       COUNT(plan->buckets));
	draw_buckets(&drawing);
	conclude(&drawing, key);
	return 0;
}

const struct command command_explain = {
	.name = "explain",
	.usage = "SET KEY",
	.purpose = "draw a key's buckets, and what adding it would move",
	.help = "Draws the two buckets that a key may be in, with the tag and key in each slot,\n"
		"and the evictions that adding it would cause. It changes nothing.\n",
	.takes_set = true,
	.min = 2,
	.max = 2,
	.run = run_explain,
};
