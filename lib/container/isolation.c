#include "container/isolation.h"

#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/proc.h"
#include "container/mountinfo.h"

int isolation_mount_namespace(int proc_fd, uint64_t *ret, struct error *err)
{
	auto_close int thread_fd = proc_open_live_thread(proc_fd, err);
	struct stat namespace;

	if (thread_fd < 0)
		return thread_fd;
	if (fstatat(thread_fd, "ns/mnt", &namespace, 0) == 0) {
		*ret = namespace.st_ino;
		return 0;
	}
	if (errno == EACCES || errno == EPERM)
		return error_set(err, -EACCES,
				 "the SYS_PTRACE capability is needed to tell its processes from "
				 "the host's; add it, or use sudo");
	return error_set(err, -ESRCH, "the process has ended");
}

int isolation_own_mount_namespace(int proc_fd, uint64_t *ret, struct error *err)
{
	const pid_t outsiders[] = { getpid(), 1 };
	uint64_t its;

	int r = isolation_mount_namespace(proc_fd, &its, err);
	if (r < 0)
		return r;
	for (size_t i = 0; i < ARRAY_LEN(outsiders); i++) {
		auto_close int fd = proc_open(outsiders[i], err);
		uint64_t theirs;

		r = fd < 0 ? fd : isolation_mount_namespace(fd, &theirs, err);
		if (r < 0)
			return r;
		if (theirs == its)
			return error_set(err, -EPERM,
					 "it is a process of the host; profile it by its PID");
	}
	*ret = its;
	return 0;
}

/* A process that was merely chrooted has none. */
static bool find_root_mount(pid_t pid, struct mountinfo *info, struct mount *ret)
{
	auto_close int proc_fd = proc_open(pid, NULL);
	auto_close int thread_fd = proc_fd < 0 ? proc_fd : proc_open_live_thread(proc_fd, NULL);

	if (thread_fd < 0 || mountinfo_open(info, thread_fd) < 0)
		return false;
	while (mountinfo_next(info, ret))
		if (strcmp(ret->point, "/") == 0)
			return true;
	return false;
}

static bool has_root(pid_t pid, const struct mount *root)
{
	auto_mountinfo struct mountinfo info = { 0 };
	struct mount its;

	return find_root_mount(pid, &info, &its) && strcmp(its.device, root->device) == 0 &&
	       strcmp(its.root, root->root) == 0;
}

bool isolation_is_first_process(pid_t pid)
{
	auto_close int proc_fd = proc_open(pid, NULL);
	auto_mountinfo struct mountinfo info = { 0 };
	struct proc_stat stat;
	struct mount root;

	return proc_fd >= 0 && proc_read_stat(proc_fd, &stat, NULL) == 0 &&
	       find_root_mount(pid, &info, &root) && !has_root(stat.parent, &root) &&
	       !has_root(1, &root);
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
