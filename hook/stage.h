/* The stages at which a runtime runs the hook. None can fail, and each ends within a second. */
#pragma once

#include "call.h"

/* These read the container's state from standard input. */
void stage_grant(const struct call_request *request);
void stage_revoke(const struct call_request *request);

/* Copies a spec from standard input to standard output, with add-ptrace applied. */
void stage_precreate(const struct call_request *request);
