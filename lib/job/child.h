/* The worker as its supervisor sees it: a child process at the end of two sockets. */
#pragma once

#include "job/protocol.h"

struct child {
	pid_t pid; /* 0 once it has been reaped */
	int stream_fd;
	int request_fd;
	int status; /* these two are set by child_end */
	uint64_t final_cpu_ns;
};

#define CHILD_NONE ((struct child){ .stream_fd = -1, .request_fd = -1 })

/* Executes the worker with an empty environment and no descriptor but its sockets and, if the
 * setup says that it has one, the ring. */
must_check int child_start(struct child *child, const struct worker_setup *setup, int ring_fd,
			   struct error *err);

/* Never blocks. Returns false if the worker has no room for the order now. */
bool child_order(const struct child *child, struct order order);

/* Asks the worker to send what it has, and to finish. */
void child_finish(const struct child *child);

/* Kills the worker if it is still there, and reaps it unless it will not die. May be called again.
 */
void child_end(struct child *child);

/* After child_end: says how a worker that did not finish came to its end. */
int child_explain_death(const struct child *child, struct error *err);

uint64_t child_cpu_ns(const struct child *child);
