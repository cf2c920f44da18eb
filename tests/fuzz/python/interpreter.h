/* A running CPython of any version, as a replica. */
#pragma once

#include "objects.h"

#define INTERPRETER_TID 7
#define INTERPRETER_DEPTH 3 /* of its one thread's stack */

/* `replica` must be zeroed. Returns the address of a code object. */
uint64_t interpreter_build(struct replica *replica, const struct python_layout *layout);
