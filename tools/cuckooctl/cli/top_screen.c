// SPDX-License-Identifier: GPL-2.0
/* top on a terminal. Lines do not wrap there, so the terminal cuts what is too long. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include "cli/grid.h"
#include "cli/top.h"
#include "text/word.h"

/* The other screen, with no cursor and no wrapping; and the way back. */
#define TAKE "\033[?1049h\033[?25l\033[?7l"
#define GIVE "\033[?7h\033[?25h\033[?1049l"
#define REVERSE "\033[7m"
#define PLAIN "\033[m"

#define GRAPH_ROWS 4
#define SCALE_WIDTH 13
/* The lines that are not the table's: the title, two gaps, the headings and the keys. */
#define FRAME_ROWS 5

struct screen {
	FILE *out;
	int width, height, row;
};

static void line_start(struct screen *screen)
{
	fprintf(screen->out, "\033[%dH\033[K", ++screen->row);
}

static int by_packet_rate(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	return (a->packet_rate < b->packet_rate) - (a->packet_rate > b->packet_rate) ?:
		       total_by_packets(a, b);
}

static int by_byte_rate(const void *first, const void *second)
{
	const struct total *a = first, *b = second;

	return (a->byte_rate < b->byte_rate) - (a->byte_rate > b->byte_rate) ?:
		       total_by_bytes(a, b);
}

/* Half of a rate is the last second's, so that rows do not jump about. */
static double rate_next(double rate, uint64_t more, double seconds)
{
	rate = rate ? (rate + more / seconds) / 2 : more / seconds;
	return rate < 0.5 ? 0 : rate;
}

static void rates_measure(struct top *top)
{
	double seconds = top->follower.elapsed - top->measured_at;
	struct amount all = top->totals[BY_SET].all;

	for (struct totals *totals = top->totals;
	     totals < top->totals + TOP_GROUPINGS; totals++) {
		for (size_t i = 0; i < totals->count; i++) {
			struct total *row = &totals->rows[i];

			row->packet_rate = rate_next(
				row->packet_rate,
				row->amount.packets - row->before.packets,
				seconds);
			row->byte_rate = rate_next(
				row->byte_rate,
				row->amount.bytes - row->before.bytes, seconds);
			row->before = row->amount;
		}
	}
	memmove(top->rates + 1, top->rates,
		sizeof(top->rates) - sizeof(*top->rates));
	top->rates->packets = (all.packets - top->before.packets) / seconds;
	top->rates->bytes = (all.bytes - top->before.bytes) / seconds;
	top->before = all;
	top->measured_at = top->follower.elapsed;
}

static void draw_title(struct screen *screen, const struct top *top)
{
	line_start(screen);
	fprintf(screen->out, "%s%s drops %s packets/s, %s/s%s   %s in %s",
		style_code(STYLE_BOLD), top->follower.set ?: "cuckoo",
		COUNT(top->rates->packets + 0.5), SIZE(top->rates->bytes),
		style_code(STYLE_PLAIN),
		COUNT(top->before.packets + top->follower.lost),
		duration_format(TEXT_BUFFER, top->follower.elapsed));
}

static double second_rate(const struct top *top, int ago)
{
	return top->bytes ? top->rates[ago].bytes : top->rates[ago].packets;
}

/* A column for each second, with the latest on the right. */
static void draw_graph(struct screen *screen, const struct top *top)
{
	int seconds = MIN(screen->width - SCALE_WIDTH - 1, TOP_SECONDS);
	double most = 1;

	for (int ago = 0; ago < seconds; ago++)
		most = MAX(most, second_rate(top, ago));
	for (int level = GRAPH_ROWS - 1; level >= 0; level--) {
		line_start(screen);
		fprintf(screen->out, "%*s %s", SCALE_WIDTH - 1,
			level == GRAPH_ROWS - 1 ?
				(top->bytes ? SIZE(most) : COUNT(most + 0.5)) :
			level ? "" :
				"0",
			style_code(STYLE_RED));
		for (int ago = seconds - 1; ago >= 0; ago--)
			fputs(bar_cell(second_rate(top, ago) / most *
						       GRAPH_ROWS -
					       level,
				       true),
			      screen->out);
		fputs(style_code(STYLE_PLAIN), screen->out);
	}
}

struct widths {
	int key, set, entry;
};

static void columns_format(struct buffer *line, const struct widths *widths,
			   const char *const *cells)
{
	buffer_printf(line, "%-*s  %10s  %10s  %12s  %-*s  %-*s  ", widths->key,
		      cells[0], cells[1], cells[2], cells[3], widths->set,
		      cells[4], widths->entry, cells[5]);
}

/* The bytes that surely fit. The terminal would put the last of the rest in the last column. */
static int line_fit(const struct screen *screen, const struct buffer *line)
{
	int length = MIN((int)line->length, screen->width);

	while ((line->text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* Its bar lies behind the columns, which are all ASCII. */
static void draw_row(struct screen *screen, const struct widths *widths,
		     const struct total *row, double part)
{
	const char *const cells[] = { row->key,
				      COUNT(row->packet_rate + 0.5),
				      SIZE(row->byte_rate),
				      COUNT(row->amount.packets),
				      row->set,
				      row->entry };
	DECLARE_BUFFER(line, BUFFER_LINE);
	int bar;

	columns_format(&line, widths, cells);
	bar = part * MIN((int)line.length - 2, screen->width) + 0.5;
	text_show(&line, row->comment);
	line_start(screen);
	fprintf(screen->out, REVERSE "%.*s" PLAIN "%.*s", bar, line.text,
		line_fit(screen, &line) - bar, line.text + bar);
}

static void draw_table(struct screen *screen, struct top *top, size_t room)
{
	const char *const headings[] = { grouping_names[top->by],
					 "PACKETS/S",
					 "BYTES/S",
					 "PACKETS",
					 "SET",
					 "ENTRY" };
	struct totals *totals = &top->totals[top->by];
	struct widths widths = { strlen("255.255.255.255"), strlen("SET"),
				 strlen("ENTRY") };
	size_t count = MIN(MIN(room, totals->count), top->rows ?: SIZE_MAX);
	DECLARE_BUFFER(line, BUFFER_LINE);

	totals_sort(totals, top->bytes ? by_byte_rate : by_packet_rate);
	for (size_t i = 0; i < count; i++) {
		widths.key = MAX(widths.key, (int)strlen(totals->rows[i].key));
		widths.set = MAX(widths.set, (int)strlen(totals->rows[i].set));
		widths.entry =
			MAX(widths.entry, (int)strlen(totals->rows[i].entry));
	}
	columns_format(&line, &widths, headings);
	buffer_add(&line, "COMMENT");
	line_start(screen);
	fprintf(screen->out, "%s%.*s%s", style_code(STYLE_BOLD),
		line_fit(screen, &line), line.text, style_code(STYLE_PLAIN));
	for (size_t i = 0; i < count; i++) {
		const struct total *row = &totals->rows[i];

		draw_row(screen, &widths, row,
			 top->bytes ? row->byte_rate /
					      (totals->rows->byte_rate ?: 1) :
				      row->packet_rate /
					      (totals->rows->packet_rate ?: 1));
	}
}

static void draw(struct top *top)
{
	struct winsize size = {};
	struct screen screen;
	size_t length;
	char *text;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	screen = (struct screen){ allocated(open_memstream(&text, &length)),
				  size.ws_col ?: 80, size.ws_row ?: 24 };
	draw_title(&screen, top);
	line_start(&screen);
	if (screen.height >= 3 * GRAPH_ROWS + FRAME_ROWS) {
		draw_graph(&screen, top);
		line_start(&screen);
	}
	draw_table(&screen, top, MAX(screen.height - screen.row - 2, 0));
	while (screen.row < screen.height - 1)
		line_start(&screen);
	line_start(&screen);
	fprintf(screen.out, REVERSE "%-*s" PLAIN, screen.width,
		top->bytes ?
			" s source  d destination  p port  t set  b packets  q quit" :
			" s source  d destination  p port  t set  b bytes  q quit");
	fclose(screen.out);
	/* All at once, so that it does not flicker. */
	fwrite(text, length, 1, stdout);
	fflush(stdout);
	free(text);
}

/* Ctrl-Z would leave the shell on our screen, so it is an ordinary key. */
static void terminal_take(struct top *top)
{
	struct termios raw;

	tcgetattr(STDIN_FILENO, &top->terminal);
	raw = top->terminal;
	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VSUSP] = _POSIX_VDISABLE;
	tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	fputs(TAKE, stdout);
	top->shown = true;
}

/* Returns the key that was typed, 0 for none, or 'q' once the terminal has gone. */
static char key_read(void)
{
	char key = 'q';

	if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) <= 0)
		return 0;
	return read(STDIN_FILENO, &key, 1) == 1 ? key : 'q';
}

bool top_screen_turn(struct follower *follower)
{
	static const char keys[TOP_GROUPINGS] = { 's', 'd', 'p', 't' };
	struct top *top = (struct top *)follower;
	bool due = (uint64_t)follower->elapsed > (uint64_t)top->measured_at,
	     first = !top->shown;
	const char *grouping;
	char key;

	if (first)
		terminal_take(top);
	key = key_read();
	grouping = memchr(keys, key, sizeof(keys));
	top->by = grouping ? (enum grouping)(grouping - keys) : top->by;
	top->bytes ^= key == 'b';
	if (due)
		rates_measure(top);
	if (first || due || key || follower->resized)
		draw(top);
	follower->resized = false;
	return key != 'q';
}

void top_screen_end(struct top *top)
{
	if (!top->shown)
		return;
	fputs(GIVE, stdout);
	fflush(stdout);
	tcsetattr(STDIN_FILENO, TCSAFLUSH, &top->terminal);
}
