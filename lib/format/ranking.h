/* The rows of a table, the largest first. */
#pragma once

#include "format/label.h"

struct ranking_row {
	/* Unless rows are lines, a function's number is that of its hottest line. */
	struct label label;
	uint64_t own;
	uint64_t total;
	uint64_t base_own; /* these two are scaled, as if the base had the profile's total */
	uint64_t base_total;
	int64_t key; /* what it is sorted by: own or total, less the base's */
};

struct ranking {
	struct ranking_row *rows;
	size_t count;
};

/* Functions, or lines. With a base, functions are told apart by name and file alone, since their
 * lines move from one version to the next. */
must_check int ranking_of_frames(struct ranking *ranking, const struct profile *profile,
				 const struct format_view *view, struct error *err);

enum ranking_subject {
	RANKING_PROCESSES,
	RANKING_THREADS,
	RANKING_STATES,
};

/* Own and total are the same here, and there is no base. */
must_check int ranking_of_samples(struct ranking *ranking, const struct profile *profile,
				  enum ranking_subject subject, struct error *err);

/* Also takes a zeroed ranking, and one that failed. */
void ranking_deinit(struct ranking *ranking);
#define auto_ranking __attribute__((cleanup(ranking_deinit)))
