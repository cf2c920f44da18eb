/* Comparing two readings of /proc/PID/cgroup. Internal to lib/grant. */
#pragma once

#include <stdbool.h>

/* Whether the path `seen` is the cgroup `recorded` or one below it. Each is relative to its
 * reader's cgroup namespace. Where those differ, the ancestors that the second reader shares with
 * the process are hidden from it, and only the names that it does see can be compared. */
bool grant_cgroup_holds(const char *recorded, const char *seen, bool same_namespace);
