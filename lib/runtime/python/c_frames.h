/* Which of the C functions on a stack are CPython's machinery for running Python code. */
#pragma once

#include "runtime/runtime.h"

/* `function` is "" if there is no symbol. */
enum c_role python_judge_c_frame(bool is_in_interpreter, const char *function);
