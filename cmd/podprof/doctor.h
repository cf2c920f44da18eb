/* The parts of `podprof doctor`. Each check tries a step for real, and prints one line. */
#pragma once

#include "store/settings.h"
#include "target.h"

enum finding {
	FINDING_OK,
	FINDING_NOTE, /* worth knowing, but profiling works */
	FINDING_FAIL,
};

struct doctor {
	struct target_choice target;
	struct store_settings store;
	bool require_grant;
	bool failed;
};

printf_like(4, 5) void doctor_report(struct doctor *doctor, enum finding finding, const char *step,
				     const char *format, ...);

/* For what blocks some targets and not others. Given a target, its own sample decides. */
enum finding doctor_blocks_some(const struct doctor *doctor);

/* What the kernel lets this process do. It is tried on this process and its own children alone. */
void doctor_check_kernel(struct doctor *doctor);

/* The containers in sight, the hook, and where profiles go. */
void doctor_check_node(struct doctor *doctor);

void doctor_check_target(struct doctor *doctor);
