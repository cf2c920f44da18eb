/* Where the running kernel counts a process's resident pages, from its own type information. Only
 * memory mode needs any kernel type, so only it pays for reading them all. */
#pragma once

#include "base/error.h"
#include "runtime/walk.h"

/* Fills in `page_size`, `task_memory` and `page_counters`. */
must_check int page_counters_find(struct walk_settings *settings, struct error *err);
