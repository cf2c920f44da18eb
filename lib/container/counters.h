/* A cgroup's resource counters, under v1 and v2. */
#pragma once

#include "container/container.h"

/* The hierarchies that hold counters. On a hybrid node, the later ones overrule the first. */
enum counter_source {
	COUNTERS_V2,
	COUNTERS_V1_CPUACCT,
	COUNTERS_V1_CPU,
	COUNTERS_V1_MEMORY,
	COUNTER_SOURCES,
};

/* As a cgroup_line names it. */
const char *counter_source_controller(enum counter_source source);

/* Updates what the files of this cgroup tell, and leaves the rest as it was. */
void counters_update(struct container_counters *counters, enum counter_source source,
		     int folder_fd);
