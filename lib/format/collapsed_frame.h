/* What lies between two semicolons of collapsed stacks, in each program's spelling:
 *     podprof, py-spy   process 12:"python app.py"   thread (13): name   serve (app.py:9)
 *     Austin            P12                          T0:13               app.py:serve:9
 * Anything else is a function's name. */
#pragma once

#include "profile/profile.h"

/* Points into the input, and is not terminated. */
struct slice {
	const char *text;
	size_t len;
};

enum collapsed_kind {
	COLLAPSED_FUNCTION,
	COLLAPSED_PROCESS,
	COLLAPSED_THREAD,
};

struct collapsed_frame {
	enum collapsed_kind kind;
	struct slice name; /* or a process's command */
	struct slice file;
	uint32_t number; /* a line, PID or TID */
};

/* Takes the next frame, and its semicolon, from the front of `stack`. A process or a thread can
 * only be `at_root`, before the first function. */
struct collapsed_frame collapsed_take_frame(struct slice *stack, bool is_austin, bool at_root);

/* Whether the stack starts with Austin's process and thread. */
bool collapsed_is_austin(struct slice stack);

/* Without the spaces and tabs at either end. */
struct slice slice_trim(struct slice slice);

/* Steps over `prefix` if the slice starts with it. */
bool slice_skip(struct slice *slice, const char *prefix);

/* Steps over a number in this base, if the slice starts with one that fits. */
bool slice_take_number(struct slice *slice, unsigned base, uint64_t *ret);
