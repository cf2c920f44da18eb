/* Stacks before 3.11, where each frame is an object of its own on the heap. Each costs a read. */
#pragma once

#include "runtime/python/code.h"
#include "runtime/runtime.h"

/* Returns as a runtime's `capture` does. */
must_check int python_frame_objects_read(struct python_codes *codes, uint64_t innermost,
					 uint64_t now_ns, struct raw_stack *ret);
