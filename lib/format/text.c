/* A table for the terminal: the functions that spent most, or with a base, that changed most. */
#include <stdlib.h>

#include "format/caption.h"
#include "format/headline.h"
#include "format/ranking.h"

#define MAX_NAME_CELLS 48 /* a longer name pushes its own row's place along */
#define AMOUNT "%11s"
#define SHARE "%8s"

struct page {
	FILE *out;
	const struct profile *profile;
	const struct format_view *view;
	struct format_tuning tuning;
	size_t name_cells;
};

static double percent_of(const struct page *page, double weight)
{
	return 100 * weight / (double)page->profile->total_weight;
}

static void put_amount(const struct page *page, uint64_t weight)
{
	char text[CAPTION_SIZE];

	fprintf(page->out, AMOUNT,
		weight ? caption_weight(page->profile->mode, weight, text) : "-");
}

static void put_share(const struct page *page, uint64_t weight)
{
	char text[CAPTION_SIZE];

	snprintf(text, sizeof(text), "%.1f%%", percent_of(page, (double)weight));
	fprintf(page->out, SHARE, weight ? text : "-");
}

static void put_change(const struct page *page, uint64_t before, uint64_t after)
{
	char amount[CAPTION_SIZE];
	char text[CAPTION_SIZE + 1];

	caption_weight(page->profile->mode, MAX(before, after) - MIN(before, after), amount);
	snprintf(text, sizeof(text), "%c%s", after > before ? '+' : '-', amount);
	fprintf(page->out, " " AMOUNT, before == after ? "-" : text);
}

static void put_name(const struct page *page, const char *name, const char *place)
{
	size_t padding = page->name_cells - MIN(page->name_cells, caption_cells(name));

	fprintf(page->out, "  %s%*s%s\n", name, *place ? (int)padding + 2 : 0, "", place);
}

static void put_header(const struct page *page)
{
	const struct format_view *view = page->view;
	const char *place = view->by_function ? "first line" : "hottest line";

	if (page->tuning.by_line)
		place = "line";
	if (view->base)
		fprintf(page->out, " " AMOUNT SHARE SHARE " " AMOUNT SHARE SHARE, "self", "base",
			"now", "total", "base", "now");
	else
		fprintf(page->out, AMOUNT SHARE AMOUNT SHARE, "self", "self %", "total", "total %");
	put_name(page, "function", view->no_line_numbers ? "file" : place);
}

static void put_weights(const struct page *page, uint64_t base, uint64_t now)
{
	if (page->view->base) {
		put_change(page, base, now);
		put_share(page, base);
	} else {
		put_amount(page, now);
	}
	put_share(page, now);
}

/* Takes `count` rows, going from `first` by `step`. */
static void put_table(struct page *page, const struct ranking_row *first, size_t count, int step)
{
	const struct ranking_row *end = first + step * (ptrdiff_t)MIN(count, page->tuning.rows);
	char text[LABEL_TEXT_SIZE];

	page->name_cells = caption_cells("function");
	for (const struct ranking_row *row = first; row != end; row += step)
		page->name_cells =
			MAX(page->name_cells, MIN(caption_cells(row->label.name), MAX_NAME_CELLS));
	put_header(page);
	for (const struct ranking_row *row = first; row != end; row += step) {
		put_weights(page, row->base_own, row->own);
		put_weights(page, row->base_total, row->total);
		put_name(page, row->label.name, label_place(&row->label, text));
	}
	if (count > page->tuning.rows)
		fprintf(page->out, "and %s\n",
			caption_count(count - page->tuning.rows,
				      page->tuning.by_line ? "more line" : "more function", text));
}

static void put_changes(struct page *page, const struct ranking *ranking)
{
	enum profile_mode mode = page->profile->mode;
	bool is_time = mode != PROFILE_MEMORY && (mode != PROFILE_COUNTED || !*page->profile->type);
	size_t grown = 0;
	size_t shrunk = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		grown += ranking->rows[i].key > 0;
		shrunk += ranking->rows[i].key < 0;
	}
	fputs("The base is scaled to the same total, so these are changes of share.\n", page->out);
	if (grown == 0 && shrunk == 0)
		fputs("\nNothing changed.\n", page->out);
	if (grown > 0) {
		fprintf(page->out, "\n%s\n", is_time ? "Slower" : "More");
		put_table(page, ranking->rows, grown, 1);
	}
	if (shrunk > 0) {
		fprintf(page->out, "\n%s\n", is_time ? "Faster" : "Less");
		put_table(page, &ranking->rows[ranking->count - 1], shrunk, -1);
	}
}

static int put_functions(struct page *page, struct error *err)
{
	auto_ranking struct ranking ranking = { 0 };

	int r = ranking_of_frames(&ranking, page->profile, page->view, err);
	if (r == 0 && page->view->base) {
		put_changes(page, &ranking);
	} else if (r == 0) {
		fputc('\n', page->out);
		put_table(page, ranking.rows, ranking.count, 1);
	}
	return r;
}

static int put_breakdown(const struct page *page, enum ranking_subject subject, const char *noun,
			 struct error *err)
{
	auto_ranking struct ranking ranking = { 0 };
	char text[LABEL_TEXT_SIZE];

	int r = ranking_of_samples(&ranking, page->profile, subject, err);
	if (r < 0 || ranking.count == 0)
		return r;
	fprintf(page->out, "\n" AMOUNT SHARE "  %s\n", "total", "total %", noun);
	for (size_t i = 0; i < MIN(ranking.count, page->tuning.rows); i++) {
		put_amount(page, ranking.rows[i].total);
		put_share(page, ranking.rows[i].total);
		put_name(page, label_title(&ranking.rows[i].label, text), "");
	}
	if (ranking.count > page->tuning.rows)
		fprintf(page->out, "and %zu more\n", ranking.count - page->tuning.rows);
	return 0;
}

static int write_text(const struct profile *profile, const struct format_view *view, FILE *out,
		      struct error *err)
{
	struct page page = { out, profile, view, format_tuning(view), 0 };
	char text[MAX(PROFILE_TITLE_SIZE, HEADLINE_SIZE)];

	fprintf(out, "%s\n", headline_title(profile, "Profile", text));
	fprintf(out, "%s\n", headline_totals(profile, view->base, text));
	if (profile->total_weight == 0) {
		fprintf(out, "\n%s\n", headline_if_empty(profile));
		return 0;
	}

	int r = put_functions(&page, err);
	if (r == 0)
		r = put_breakdown(&page, RANKING_STATES, "state", err);
	if (r == 0 && view->by_process)
		r = put_breakdown(&page, RANKING_PROCESSES, "process", err);
	if (r == 0 && view->by_thread)
		r = put_breakdown(&page, RANKING_THREADS, "thread", err);
	return r;
}

const struct format_ops format_text = {
	.name = "text",
	.extension = ".table.txt",
	.media_type = "text/plain; charset=utf-8",
	.compares = true,
	.write = write_text,
};
