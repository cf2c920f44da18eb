/* Telling a container from the host where no cgroup's name vouches for it.
 * Looking at another user's process this way needs SYS_PTRACE: without it these return -EACCES. */
#pragma once

#include <stdint.h>

#include "container/cgroup.h"

/* Returns the identity of the process's mount namespace in *ret. */
must_check int isolation_mount_namespace(int proc_fd, uint64_t *ret, struct error *err);

/* The same, but -EPERM if it is that of PID 1 or of the caller. */
must_check int isolation_own_mount_namespace(int proc_fd, uint64_t *ret, struct error *err);

/* Returns -EPERM unless the process looks like the first of a started container: its mount
 * namespace is not its parent's, and its root folder is not that of PID 1. */
must_check int isolation_check_first_process(int proc_fd, struct error *err);

/* The first of `cgroups` that is neither a root nor holds the caller, who is in `own`; or NULL. */
const struct cgroup_line *isolation_separate_cgroup(const struct cgroups *cgroups,
						    const struct cgroups *own);
