/* From a copied chain of frames to a stack that really existed.
 *
 * The thread does not wait for us. By the time its chunk is copied, the frame that was innermost
 * may have returned, or been overwritten, or have made further calls; and a frame that has
 * returned stays in memory, still pointing at its old caller's place. So the chain is only a guide.
 * Starting from the root, a frame is believed if its caller is really calling it, and the stack
 * ends, earlier or later than the chain, where the copy itself says that it does. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/python/frames.h"

/* Returns as a runtime's `capture` does. */
must_check int python_stack_build(const struct python_chain *chain, struct python_codes *codes,
				  uint64_t now_ns, struct raw_stack *ret);

/* Says where in its code a frame stands, as a raw frame. Returns -ENOENT if it has yet to start. */
must_check int python_frame_place(const struct python_frame *frame, struct python_codes *codes,
				  uint64_t now_ns, struct raw_frame *ret);
