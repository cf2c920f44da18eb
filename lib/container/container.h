/* A container's processes, found through cgroups alone and never through a runtime's files. */
#pragma once

#include "base/proc.h"

#define CONTAINER_DEFAULT_CGROUP_ROOT "/sys/fs/cgroup"

struct container_ref {
	const char *id;
	/* From a grant, or 0. An ID that a user chose, as under plain runc, need not appear in any
	 * cgroup's name; the container is then the cgroup of this process. */
	pid_t init_pid;
	uint64_t init_start_ticks;
	const char *cgroup_root; /* where the host's cgroups are mounted; NULL for the default */
};

/* Counters only rise. What this kernel or container does not have is 0. */
struct container_counters {
	uint64_t cpu_ns;
	uint64_t throttled_ns;
	uint64_t periods;
	uint64_t throttled_periods;
	uint64_t cpu_limit_millicores;
	uint64_t memory_bytes; /* the working set */
	uint64_t memory_limit_bytes;
};

struct container;

/* Returns -ENOENT, with the remedy, unless some process is in the container now. */
must_check int container_open(const struct container_ref *ref, struct container **ret,
			      struct error *err);
void container_free(struct container *container);

/* Replaces the content of `list` with the container's processes, as this process numbers them.
 * The list is empty once the container has ended. Cheap enough to call many times a second. */
must_check int container_list_pids(struct container *container, struct pid_list *list,
				   struct error *err);

/* A listed PID may have been reused since. This asks about the process that `proc_fd` pins. */
bool container_holds(const struct container *container, int proc_fd);

void container_read_counters(const struct container *container, struct container_counters *ret);
