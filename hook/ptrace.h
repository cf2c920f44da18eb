/* podprof.io/add-ptrace: CAP_SYS_PTRACE for the processes inside a container. */
#pragma once

#include "call.h"
#include "document.h"

bool ptrace_is_requested(const struct json *spec);

/* If the spec asks for the right, adds it or refuses, and logs which. */
void ptrace_decide(struct call *call, struct document *spec);

/* containerd and Docker describe an `exec` from their own copy of the spec, which no wrapper has
 * seen. This gives such a process the right if its container has it, and may still have it. */
void ptrace_decide_exec(struct call *call, const struct json *spec, struct document *process);
