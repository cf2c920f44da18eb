/* The command line of `podprof report`. */
#pragma once

#include "profile/filter.h"
#include "profile/merge.h"
#include "request/options.h"
#include "store/settings.h"

/* The profiles to report on, or those to compare with. */
struct report_side {
	const char **inputs;
	size_t count;
	size_t capacity;
	uint64_t since_wall_ns; /* 0 for no bound */
	uint64_t until_wall_ns;
};

struct report_options {
	struct report_side subject;
	struct report_side base;
	struct options shared; /* those that `record` has too: format, view, mode and rate */
	struct format_tuning tuning;
	struct filter filter;
	struct store_settings store;
	const char *sample_type;
	const char *source;
	const char *output;
	const char *table_flag; /* one that was given and is for the table alone */
	const char *graph_flag;
	bool wants_help;
};

/* Borrows from `argv`, and splits its lists in place. Even after a failure it needs its deinit. */
must_check int report_options_parse(struct report_options *options, int argc, char **argv,
				    struct error *err);
void report_options_deinit(struct report_options *options);

void report_print_help(void);
