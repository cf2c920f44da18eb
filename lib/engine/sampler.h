/* One tick of one process: which of its threads count, and what their stacks are. */
#pragma once

#include "engine/process.h"

struct sampler {
	const struct engine_config *config;
	const struct engine_output *output;
	struct profile names; /* of the current window; it holds no samples */
	struct engine_counters counters;
	struct raw_stack raw;
};

struct tick {
	uint64_t now_ns;
	uint64_t window_start_ns;
	uint64_t weight_ns;
};

/* The process must be attached, and may be detached afterwards. Returns 0 or -ENOMEM. */
must_check int sampler_visit(struct sampler *sampler, struct sampled_process *process,
			     const struct tick *tick);
