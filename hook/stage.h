/* The stages at which a runtime runs the hook. None can fail, and each ends within a second. */
#pragma once

#include "call.h"

struct stage_call {
	const char *stage;
	struct hook_paths paths;
	const char *usage_fault; /* if set, it is logged and nothing else is done */
};

/* These read the container's state from standard input. */
void stage_grant(const struct stage_call *request);
void stage_revoke(const struct stage_call *request);
