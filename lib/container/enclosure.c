#include "container/enclosure.h"

#include "base/cleanup.h"
#include "container/mounts.h"

static int open_source(const struct cgroups *cgroups, enum counter_source source, const char *root,
		       pid_t pid)
{
	const struct cgroup_line *line = cgroups_find(cgroups, counter_source_controller(source));

	return line ? cgroup_open_folder(root, line, pid) : -ENOENT;
}

void enclosure_open(struct enclosure *enclosure, const char *root, pid_t pid, int proc_fd)
{
	auto_cgroups struct cgroups cgroups = { 0 };

	enclosure->is_open = cgroups_read(&cgroups, proc_fd, NULL) == 0;
	for (enum counter_source source = 0; enclosure->is_open && source < COUNTER_SOURCES;
	     source++)
		enclosure->folder_fds[source] = open_source(&cgroups, source, root, pid);
}

void enclosure_close(struct enclosure *enclosure)
{
	for (size_t i = 0; enclosure->is_open && i < COUNTER_SOURCES; i++)
		fd_release(&enclosure->folder_fds[i]);
	enclosure->is_open = false;
}

void enclosure_read(const struct enclosure *enclosure, struct container_counters *counters)
{
	for (enum counter_source source = 0; enclosure->is_open && source < COUNTER_SOURCES;
	     source++)
		if (enclosure->folder_fds[source] >= 0)
			counters_update(counters, source, enclosure->folder_fds[source]);
}
