/* Every running container that this process can see, from one pass over /proc. */
#pragma once

#include "base/proc.h"
#include "container/identity.h"

struct census_entry {
	struct container_identity identity;
	/* Its cgroup is named for a hex ID. If not, it is set apart as a container is, and the
	 * cgroup's own name is taken for its ID. */
	bool named;
	char *controllers; /* these two are its cgroup, as in a cgroup_line */
	char *path;
	struct pid_list pids;
	pid_t oldest_pid;
	uint64_t oldest_start_ticks;
};

struct census {
	struct census_entry *entries;
	size_t count;
	size_t capacity;
};

/* Fills a zeroed census, which needs its deinit even after a failure. */
must_check int census_take(struct census *census, struct error *err);
void census_deinit(struct census *census);
#define auto_census __attribute__((cleanup(census_deinit)))

/* Finds the container with this ID, or else the only one whose hex ID starts so.
 * Returns -ENOENT, or -EINVAL with a list of the matches. */
must_check int census_find(const struct census *census, const char *id,
			   const struct census_entry **ret, struct error *err);
