/* The cgroups that a process happens to be in, be they a container's, a service's or a session's.
 * Their limits bind it, though their counts may be of other processes too. */
#pragma once

#include "container/counters.h"

struct enclosure {
	int folder_fds[COUNTER_SOURCES];
	bool is_open;
};

/* Hierarchies that are not mounted at `root` (NULL for the default) are left out. */
void enclosure_open(struct enclosure *enclosure, const char *root, pid_t pid, int proc_fd);
/* These two also take a zeroed enclosure. */
void enclosure_close(struct enclosure *enclosure);
/* Leaves as it was what it cannot read. */
void enclosure_read(const struct enclosure *enclosure, struct container_counters *counters);
