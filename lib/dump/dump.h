/* A dump: a wall-mode job that ends as soon as every thread's stack is known. */
#pragma once

#include "dump/rollcall.h"
#include "dump/variables.h"
#include "job/job.h"

#define DUMP_VALUE_LIMIT 128 /* bytes, unless the job's spec has another */

struct dump {
	struct rollcall rollcall;
	struct dump_variables variables;
	bool has_variables;
	const struct job_observer *observer;
};

/* As job_run, with options that have been settled with format=dump. During the observer's
 * `window`, and only then, `dump` can be given to dump_print. Its `sample` is not called. */
must_check int dump_run(struct dump *dump, const struct job_spec *spec,
			const struct job_observer *observer, int stop_fd, struct error *err);
