/* A dump on standard output, as text or as JSON. Stacks start at the innermost frame. */
#pragma once

#include "base/json_writer.h"
#include "dump_rollcall.h"
#include "format/format.h"

#define DUMP_VERSION 1

struct dump_printer {
	const struct profile *profile;
	const struct format_view *view;
	bool as_json;

	size_t printed;
	struct json_writer json;
	struct buffer pending;
};

/* Every begin needs its end, which releases the printer and checks the output. */
void dump_print_begin(struct dump_printer *printer);
void dump_print_process(struct dump_printer *printer, const struct dump_process *process);
must_check int dump_print_end(struct dump_printer *printer, const struct job_summary *summary,
			      struct error *err);
