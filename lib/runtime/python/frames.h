/* Copying a thread's chain of frames, as it is and in as few reads as can be.
 * Frames lie side by side in a chunk, which is read at once. Those of generators, and from 3.12
 * the shims that mark each entry from C, lie elsewhere and cost a read each. */
#pragma once

#include "runtime/python/threads.h"
#include "runtime/runtime.h"

#define PYTHON_WINDOW_SIZE (32 * KIB)

struct python_frame {
	uint64_t address;
	uint64_t previous;
	uint64_t code;
	uint64_t function;
	uint64_t instruction;
	int32_t stack_top; /* negative while the frame itself is executing */
	uint16_t owner;
	bool is_entry; /* called from C, not straight from its caller's bytecode */
	bool knows_callee;
	uint64_t callee[2]; /* the slots from which a call takes its function */
};

struct python_window {
	uint64_t start;
	size_t len;
	uint8_t bytes[PYTHON_WINDOW_SIZE];
};

struct python_chain {
	const struct target *target;
	const struct python_layout *layout;
	struct python_window newest; /* the current chunk, and a little past its top */
	struct python_window older;
	size_t count;
	bool truncated;
	struct python_frame frames[RAW_STACK_MAX_DEPTH]; /* innermost first; no shims */
};

/* Returns as a runtime's `capture` does. */
must_check int python_chain_copy(struct python_chain *chain, const struct target *target,
				 const struct python_layout *layout,
				 const struct python_thread *state);

/* Decodes the frame at `address` from the copy of the current chunk, if that covers it. */
bool python_chain_peek(const struct python_chain *chain, uint64_t address,
		       struct python_frame *ret);
