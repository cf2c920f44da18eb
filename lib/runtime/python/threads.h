/* Which of CPython's thread states belong to which of the kernel's threads. A thread has one in
 * each interpreter that it has entered. */
#pragma once

#include "runtime/python/locate.h"
#include "target/thread.h"

#define PYTHON_MAX_THREAD_STATES 16384

/* The fields of a PyThreadState that are used. */
struct python_thread {
	uint64_t address;
	uint64_t interpreter;
	uint64_t next;
	uint64_t cframe;
	uint64_t pthread;
	uint64_t native_id;
	uint64_t chunk, top, limit; /* its current piece of frame stack */
};

struct python_threads {
	struct python_thread *items; /* newest interpreter first */
	size_t count;
	size_t capacity;
};

/* Lists the thread states anew. If the list changes meanwhile, the result is its start. */
must_check int python_threads_list(struct python_threads *threads, const struct target *target,
				   const struct python_location *location);

/* Reads the fields again, from `state->address`. */
must_check int python_thread_read(struct python_thread *state, const struct target *target,
				  const struct python_layout *layout);

bool python_thread_belongs(const struct python_thread *state, const struct target *target,
			   const struct thread *thread);

bool python_thread_holds_gil(const struct python_thread *state, const struct target *target,
			     const struct python_location *location);
