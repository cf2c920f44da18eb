#include "format/ranking.h"

#include "base/array.h"
#include "base/cleanup.h"
#include "format/glossary.h"

static int compare_rows(const void *a, const void *b)
{
	const struct ranking_row *first = a;
	const struct ranking_row *second = b;

	if (first->key != second->key)
		return first->key > second->key ? -1 : 1;
	if (first->total != second->total)
		return first->total > second->total ? -1 : 1;
	return label_compare(&first->label, &second->label);
}

/* Drops the rows that no sample is in, and sorts the rest. */
static void finish(struct ranking *ranking, bool by_total)
{
	size_t kept = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct ranking_row row = ranking->rows[i];

		row.key = by_total ? (int64_t)row.total - (int64_t)row.base_total
				   : (int64_t)row.own - (int64_t)row.base_own;
		if (row.total > 0 || row.base_total > 0)
			ranking->rows[kept++] = row;
	}
	ranking->count = kept;
	if (kept > 0)
		qsort(ranking->rows, kept, sizeof(*ranking->rows), compare_rows);
}

static int add_weights(struct ranking *ranking, const struct profile *profile,
		       const uint32_t *groups)
{
	auto_tally struct tally tally = { 0 };

	int r = tally_build(&tally, profile, groups, ranking->count, TALLY_ROWS);
	for (size_t i = 0; r == 0 && i < ranking->count; i++) {
		ranking->rows[i].own = tally.rows[i].own.weight;
		ranking->rows[i].total = tally.rows[i].total.weight;
	}
	return r;
}

static uint64_t scale(uint64_t weight, uint64_t to, uint64_t from)
{
	return from ? (uint64_t)(((unsigned __int128)weight * to + from / 2) / from) : 0;
}

static int add_base_weights(struct ranking *ranking, const struct profile *base,
			    const uint32_t *groups, uint64_t total)
{
	auto_tally struct tally tally = { 0 };

	int r = tally_build(&tally, base, groups, ranking->count, TALLY_ROWS);
	for (size_t i = 0; r == 0 && i < ranking->count; i++) {
		struct ranking_row *row = &ranking->rows[i];

		row->base_own = scale(tally.rows[i].own.weight, total, base->total_weight);
		row->base_total = scale(tally.rows[i].total.weight, total, base->total_weight);
	}
	return r;
}

/* The line that spent most itself, or in a function that only calls others, most in all. */
static int add_hottest_lines(struct ranking *ranking, const struct profile *profile,
			     const uint32_t *groups)
{
	auto_free struct tally_row *hottest = calloc(ranking->count + 1, sizeof(*hottest));
	auto_tally struct tally lines = { 0 };

	if (!hottest || tally_build_lines(&lines, profile) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct tally_row *line = &lines.rows[i];
		struct tally_row *best = &hottest[groups[i]];

		if (line->own.weight > best->own.weight ||
		    (line->own.weight == best->own.weight &&
		     line->total.weight > best->total.weight)) {
			*best = *line;
			ranking->rows[groups[i]].label.number = profile_frame(profile, i)->line;
		}
	}
	return 0;
}

int ranking_of_frames(struct ranking *ranking, const struct profile *profile,
		      const struct format_view *view, struct error *err)
{
	struct format_tuning tuning = format_tuning(view);
	const struct profile *base = view->base;
	auto_glossary struct glossary labels;
	struct format_view labelling = *view;

	labelling.by_function = !tuning.by_line;
	labelling.no_line_numbers |= base && !tuning.by_line;
	glossary_init(&labels);

	auto_free uint32_t *groups = glossary_add_frames(&labels, profile, &labelling);
	auto_free uint32_t *base_groups =
		base ? glossary_add_frames(&labels, base, &labelling) : NULL;
	ranking->count = glossary_count(&labels);
	ranking->rows = calloc(ranking->count + 1, sizeof(*ranking->rows));
	if (!groups || (base && !base_groups) || !ranking->rows)
		return error_no_memory(err);
	for (size_t i = 0; i < ranking->count; i++)
		ranking->rows[i].label = *glossary_label(&labels, i);

	int r = add_weights(ranking, profile, groups);
	if (r == 0 && base)
		r = add_base_weights(ranking, base, base_groups, profile->total_weight);
	if (r == 0 && !tuning.by_line && !view->by_function && !view->no_line_numbers)
		r = add_hottest_lines(ranking, profile, groups);
	if (r < 0)
		return error_no_memory(err);
	finish(ranking, tuning.by_total);
	return 0;
}

static struct label label_of_sample(const struct profile *profile,
				    const struct profile_sample *sample,
				    enum ranking_subject subject)
{
	if (subject == RANKING_PROCESSES)
		return label_of_process(profile, sample->thread);
	if (subject == RANKING_THREADS)
		return label_of_thread(profile, sample->thread);
	return (struct label){ LABEL_MARK, 0, profile_state_name(sample->state), "" };
}

int ranking_of_samples(struct ranking *ranking, const struct profile *profile,
		       enum ranking_subject subject, struct error *err)
{
	auto_glossary struct glossary labels;
	size_t capacity = 0;

	glossary_init(&labels);
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(profile, i);
		struct label label = label_of_sample(profile, sample, subject);
		uint32_t number;

		if (subject == RANKING_STATES && sample->state == PROFILE_NO_STATE)
			continue;
		if (glossary_add(&labels, label, &number) < 0 ||
		    array_reserve(&ranking->rows, &capacity, number + 1) < 0)
			return error_no_memory(err);
		ranking->rows[number].label = label;
		ranking->rows[number].own += sample->weight;
		ranking->rows[number].total += sample->weight;
	}
	ranking->count = glossary_count(&labels);
	finish(ranking, true);
	return 0;
}

void ranking_deinit(struct ranking *ranking)
{
	free(ranking->rows);
}
