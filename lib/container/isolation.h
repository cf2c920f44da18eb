/* Telling a container from the host where no cgroup's name vouches for it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "container/cgroup.h"

/* Gives the identity of a process's mount namespace. For another user's process that takes
 * SYS_PTRACE: without it, returns -EACCES. */
must_check int isolation_mount_namespace(int proc_fd, uint64_t *ret, struct error *err);

/* The same, but -EPERM if it is that of PID 1 or of the caller. */
must_check int isolation_own_mount_namespace(int proc_fd, uint64_t *ret, struct error *err);

/* Whether the process looks like the first of a started container: what is mounted as its root is
 * neither its parent's nor that of PID 1. Needs no right. */
bool isolation_is_first_process(pid_t pid);

/* The first of `cgroups` that is neither a root nor holds the caller, who is in `own`; or NULL. */
const struct cgroup_line *isolation_separate_cgroup(const struct cgroups *cgroups,
						    const struct cgroups *own);
