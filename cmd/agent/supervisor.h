/* The agent's children: each is a freshly executed `podprof-job supervise` (cmd/job/supervise.h)
 * with an empty environment, and no descriptor but its job, its reports and standard error. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/json.h"
#include "loop/loop.h"

struct supervisor;

struct supervisors {
	struct loop *loop;
	uint64_t hang_timeout_ns;
	char program[PATH_MAX];
	LIST_HEAD(, supervisor) living;
};

struct supervisor_handler {
	/* Any report but "alive" and "ended". It must not free the supervisor. */
	void (*report)(void *context, const char *event, const struct json *report);
	/* Called once, however the child ended; the supervisor is freed by then. */
	void (*ended)(void *context, int code, const char *message);
};

/* Finds podprof-job beside this program. */
must_check int supervisors_init(struct supervisors *all, struct loop *loop,
				uint64_t hang_timeout_ns, struct error *err);

/* Call on SIGCHLD. It also reaps what an agent that is PID 1 inherits. */
void supervisors_reap(struct supervisors *all);

/* Kills every child. Each `ended` is called. */
void supervisors_kill(struct supervisors *all);

/* No callback runs from within this call. */
must_check int supervisor_start(struct supervisors *all, const struct buffer *spec,
				const struct supervisor_handler *handler, void *context,
				struct supervisor **ret, struct error *err);

/* Asks it to save what it has gathered, and end. */
void supervisor_stop(const struct supervisor *supervisor);
