/* A sound CRuby of any layout, with no symbol that a stripped build would lack. */
#pragma once

#include "../support/replica.h"
#include "runtime/ruby/layout.h"

#define INTERPRETER_MAIN_TID 7
#define INTERPRETER_OTHER_TID 8
/* Each thread's stack: a method, the function in C that it calls, a block, and that method again.
 */
#define INTERPRETER_DEPTH 4
#define INTERPRETER_LINE 12

void interpreter_build(struct replica *replica, const struct ruby_layout *layout);
