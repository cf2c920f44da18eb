/* The perf events that run a BPF program: on a timer that counts CPU time, or at each page fault.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A process with more threads than this is better served by an event on each CPU. */
#define EVENTS_MAX_THREADS 256

struct event_kind {
	int program_fd;
	uint64_t period_ns; /* 0 for page faults */
};

/* A zeroed struct holds none. */
struct events {
	int *fds;
	size_t count;
	size_t capacity;
};

/* Whether the kernel gives this process events at all. The error says what is missing. */
must_check int events_check(struct error *err);

/* Each of these opens events that are live at once, and leaves none on failure. */

/* One on each thread of the process that `proc_fd` pins, which the threads that it starts inherit.
 * Returns -E2BIG if it has too many, and -EAGAIN if it keeps starting more. */
must_check int events_open_threads(struct events *events, struct event_kind kind, int proc_fd);

/* One on each CPU, for the tasks of a cgroup or, if `cgroup_fd` is -1, for whatever runs there. */
must_check int events_open_cpus(struct events *events, struct event_kind kind, int cgroup_fd);

void events_close(struct events *events);
