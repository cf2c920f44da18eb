/* What lets the hook promise never to keep a container from starting. All its work is done in a
 * child, which may crash or hang on a dead disk, while the process that the runtime waits for
 * touches no file and keeps the time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/clock.h"

/* Leaves time to start and to exit within the promised second. */
#define GUARD_TIME_NS (800 * NS_PER_MS)

/* May append a result to `out`. It has standard input, and no other inherited descriptor. */
typedef void guarded_work(const void *context, struct buffer *out);

/* Returns true, with the result appended to `out`, if the work ended by the monotonic deadline.
 * Changes nothing that an executed program inherits. */
bool guard_run(guarded_work *work, const void *context, uint64_t deadline_ns, struct buffer *out);

/* Reads once, waiting no later than the deadline. Returns what read does, or -1 at the deadline. */
ssize_t guard_read(int fd, uint64_t deadline_ns, struct buffer *out);
