/* A language runtime inside a target. To add one, write a folder and list it in runtime.c.
 * Everything that a runtime reads is the tenant's: every length, pointer and chain is bounded. */
#pragma once

#include "profile/profile.h"
#include "target/thread.h"

#define RUNTIME_NAME_SIZE 64
/* Leaves room for the mark that roots a cut stack. */
#define RAW_STACK_MAX_DEPTH (PROFILE_MAX_DEPTH - 1)

/* A place in the target's code, in terms that only its runtime understands. */
struct raw_frame {
	uint64_t code;
	uint64_t position;
};

struct raw_stack {
	size_t depth;
	bool truncated;                               /* the outermost frames are missing */
	struct raw_frame frames[RAW_STACK_MAX_DEPTH]; /* outermost first */
};

/* The first member of each runtime's own state. */
struct runtime {
	const struct runtime_ops *ops;
	char name[RUNTIME_NAME_SIZE]; /* such as "CPython 3.12.1" */
};

struct runtime_ops {
	/* Looks for the runtime in `target`, which must outlive the result. Returns
	 *   -ENOENT   if it is not there
	 *   -EAGAIN   if it is there but not running, yet or any more
	 *   -ENOTSUP  for a version or build whose layout is not known */
	int (*probe)(const struct target *target, struct runtime **ret, struct error *err);

	/* Copies a thread's stack, while the thread goes on. Returns
	 *   -ENOENT   if the thread is running no code of this runtime
	 *   -EAGAIN   if the stack changed under the copy
	 *   -EFAULT   if it leads to memory that is not there
	 *   -EINVAL   if it makes no sense
	 *   -ESRCH    once the target has ended */
	int (*capture)(struct runtime *runtime, const struct thread *thread, struct raw_stack *ret);

	/* Whether the thread that was captured last holds the runtime's global lock. */
	bool (*holds_lock)(struct runtime *runtime);

	/* Gives the profile's number for a frame of the stack that was captured last. The answer is
	 * cached, so call `forget` before using another profile. */
	int (*name)(struct runtime *runtime, struct raw_frame frame, struct profile *profile,
		    uint32_t *ret);

	/* The bytes that its caches hold, and the way to empty them. */
	size_t (*memory)(const struct runtime *runtime);
	void (*forget)(struct runtime *runtime);

	void (*free)(struct runtime *runtime);
};

extern const struct runtime_ops runtime_python;

/* Asks each runtime in turn. Returns as `probe` does. */
must_check int runtime_probe(const struct target *target, struct runtime **ret, struct error *err);
void runtime_free(struct runtime *runtime);
