/* The numbers under which one window knows stacks and threads. Past its limit on memory, whatever
 * is new goes under one mark. All return 0 or -ENOMEM. */
#pragma once

#include "runtime/runtime.h"

#define MARK_TRUNCATED "[truncated]"
#define MARK_COLLECTING "[garbage collection]"
#define MARK_NO_FRAMES "[no interpreter frames]"
#define MARK_OVERFLOW "[too many distinct stacks]"
#define MARK_UNSEEN "[growth not seen happening]"

struct names {
	struct profile profile; /* it holds no samples */
	size_t limit;
};

struct named_stack {
	uint32_t number; /* or PROFILE_NO_STACK */
	bool truncated;
	bool overflowed;
};

#define NAMED_STACK_NONE ((struct named_stack){ .number = PROFILE_NO_STACK })

/* `root` is a mark to put before the outermost frame, or NULL. */
must_check int names_add_stack(struct names *names, struct runtime *runtime, const char *root,
			       const struct raw_stack *raw, struct named_stack *ret);

/* A stack that is only a mark. */
must_check int names_add_mark(struct names *names, const char *mark, struct named_stack *ret);

must_check int names_add_thread(struct names *names, pid_t pid, pid_t tid, const char *name,
				const char *command, uint32_t *ret);
