#include "container/isolation.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/proc.h"

#define MOUNT_NAMESPACE "ns/mnt"
#define ROOT_FOLDER "root"

static int stat_link(int proc_fd, const char *link, struct stat *ret, struct error *err)
{
	auto_close int thread_fd = proc_open_live_thread(proc_fd, err);

	if (thread_fd < 0)
		return thread_fd;
	if (fstatat(thread_fd, link, ret, 0) == 0)
		return 0;
	if (errno == EACCES || errno == EPERM)
		return error_set(err, -EACCES,
				 "SYS_PTRACE is needed to tell its processes from the host's; "
				 "run as root, or add that capability");
	return error_set(err, -ESRCH, "the process has ended");
}

/* Returns -EPERM if the link leads to the same thing for `other`. */
static int check_differs(int proc_fd, pid_t other, const char *link, struct error *err)
{
	struct stat its;
	struct stat others;
	auto_close int other_fd = proc_open(other, err);

	int r = other_fd < 0 ? other_fd : stat_link(proc_fd, link, &its, err);
	if (r == 0)
		r = stat_link(other_fd, link, &others, err);
	if (r == 0 && its.st_dev == others.st_dev && its.st_ino == others.st_ino)
		return error_set(err, -EPERM, "it is a process of the host");
	return r;
}

int isolation_mount_namespace(int proc_fd, uint64_t *ret, struct error *err)
{
	struct stat namespace;

	int r = stat_link(proc_fd, MOUNT_NAMESPACE, &namespace, err);
	if (r == 0)
		*ret = namespace.st_ino;
	return r;
}

int isolation_own_mount_namespace(int proc_fd, uint64_t *ret, struct error *err)
{
	int r = check_differs(proc_fd, getpid(), MOUNT_NAMESPACE, err);

	if (r == 0)
		r = check_differs(proc_fd, 1, MOUNT_NAMESPACE, err);
	return r < 0 ? r : isolation_mount_namespace(proc_fd, ret, err);
}

int isolation_check_first_process(int proc_fd, struct error *err)
{
	struct proc_stat stat;

	int r = proc_read_stat(proc_fd, &stat, err);
	if (r == 0)
		r = check_differs(proc_fd, stat.parent, MOUNT_NAMESPACE, err);
	return r < 0 ? r : check_differs(proc_fd, 1, ROOT_FOLDER, err);
}

const struct cgroup_line *isolation_separate_cgroup(const struct cgroups *cgroups,
						    const struct cgroups *own)
{
	for (size_t i = 0; i < cgroups->count; i++) {
		const struct cgroup_line *line = &cgroups->lines[i];
		const char *own_path = cgroups_path(own, line->controllers);
		size_t ups;

		if (*cgroup_path_names(line->path, &ups) != '\0' && own_path &&
		    !cgroup_path_below(own_path, line->path))
			return line;
	}
	return NULL;
}
