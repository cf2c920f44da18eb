/* The global interpreter lock, and the garbage collector that runs under it. */
#pragma once

#include "runtime/python/threads.h"
#include "runtime/runtime.h"

/* Without a GIL, every thread that is running Python code counts as holding it. */
enum lock_state python_gil_state(const struct python_image *image,
				 const struct python_thread *state);

/* Whether a thread that sleeps on this futex is waiting for a GIL. */
bool python_gil_owns_futex(const struct python_image *image, const struct python_threads *threads,
			   uint64_t address);

/* Whether the thread's interpreter is collecting garbage. It is the GIL's holder that does. */
bool python_is_collecting(const struct python_image *image, const struct python_thread *state);
