/* A dump as text or as JSON. Stacks start at the innermost frame. */
#pragma once

#include "dump/dump.h"

#define DUMP_VERSION 1

struct dump_page {
	const struct dump *dump;
	const struct profile *profile;
	const struct job_summary *summary;
	const struct format_view *view;
	bool as_json;
	/* Text in a file is cut, with a mark, at the first thread past this size; 0 for never. */
	size_t size_limit;

	size_t unreadable; /* set by dump_print: the threads that have no stack for a failure */
};

/* Leaves `out` open; the caller checks the final flush. */
must_check int dump_print(struct dump_page *page, FILE *out, struct error *err);

/* After dump_print: says what the dump lacks, a line for each thing, other than the processes that
 * the summary lists as left out. */
void dump_list_gaps(const struct dump_page *page, struct buffer *out);
