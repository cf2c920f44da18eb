#include "kernel/events.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"

#define ANY (-1)
#define LISTING_TRIES 3
/* From this level, which Debian and Ubuntu add, PERFMON is not enough. */
#define PARANOID_FORBIDS 3

static int open_event(uint64_t period_ns, pid_t target, int cpu, unsigned long flags)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		/* A minor fault is reported once it has been served, so the size is up to date. */
		.config = period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS_MIN,
		.sample_period = period_ns ?: 1,
		.disabled = 1,
		.inherit = cpu == ANY,
		.inherit_thread = cpu == ANY,
	};

	long fd = syscall(SYS_perf_event_open, &attributes, target, cpu, -1,
			  flags | PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

static long paranoia(void)
{
	auto_buffer struct buffer text = { 0 };

	if (file_read(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", KIB, &text, NULL) < 0)
		return 0;
	return strtol(buffer_text(&text), NULL, 10);
}

/* An event on a CPU that is never enabled does nothing, but takes every right that any will. */
int events_check(struct error *err)
{
	/* A seccomp filter may punish the mere attempt. */
	if (!proc_has_capability(CAP_PERFMON) && !proc_has_capability(CAP_SYS_ADMIN))
		return error_set(err, -EPERM, "podprof lacks the capabilities PERFMON and BPF");

	auto_close int fd = open_event(0, ANY, MAX(sched_getcpu(), 0), 0);
	if (fd >= 0)
		return 0;
	if (fd == -ENOSYS || fd == -ENOENT || fd == -ENODEV)
		return error_set(err, fd, "this kernel or sandbox has no perf events");
	if (fd != -EACCES && fd != -EPERM)
		return error_sys(err, fd, "open a perf event");
	if (paranoia() >= PARANOID_FORBIDS)
		return error_set(
			err, fd,
			"the kernel refuses perf events: with kernel.perf_event_paranoid at "
			"%ld they take SYS_ADMIN; at 2, the capabilities PERFMON and BPF do",
			paranoia());
	return error_set(err, fd,
			 "the kernel refuses perf events; that takes the capabilities PERFMON and "
			 "BPF, outside a user namespace");
}

static int add(struct events *events, struct event_kind kind, pid_t target, int cpu,
	       unsigned long flags)
{
	auto_close int fd = open_event(kind.period_ns, target, cpu, flags);

	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, kind.program_fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return -errno;
	if (array_reserve(&events->fds, &events->capacity, events->count + 1) < 0)
		return -ENOMEM;
	events->fds[events->count++] = fd_take(&fd);
	return 0;
}

/* A thread that starts meanwhile may or may not have inherited an event, so the listing must hold.
 */
static int open_listed_threads(struct events *events, struct event_kind kind, int proc_fd)
{
	auto_pid_list struct pid_list before = { 0 };
	auto_pid_list struct pid_list after = { 0 };

	int r = proc_list(proc_fd, "task", &before, NULL);
	if (r == 0 && before.count > EVENTS_MAX_THREADS)
		return -E2BIG;
	for (size_t i = 0; (r == 0 || r == -ESRCH) && i < before.count; i++)
		r = add(events, kind, before.pids[i], ANY, 0);
	if (r == 0 || r == -ESRCH)
		r = proc_list(proc_fd, "task", &after, NULL);
	for (size_t i = 0; r == 0 && i < after.count; i++)
		if (!pid_list_has(&before, after.pids[i]))
			r = -EAGAIN;
	return r;
}

int events_open_threads(struct events *events, struct event_kind kind, int proc_fd)
{
	int r = -EAGAIN;

	for (int tries = 0; r == -EAGAIN && tries < LISTING_TRIES; tries++) {
		r = open_listed_threads(events, kind, proc_fd);
		if (r < 0)
			events_close(events);
	}
	return r;
}

int events_open_cpus(struct events *events, struct event_kind kind, int cgroup_fd)
{
	long cpus = sysconf(_SC_NPROCESSORS_CONF);

	for (int cpu = 0; cpu < cpus; cpu++) {
		int r = add(events, kind, cgroup_fd, cpu, cgroup_fd < 0 ? 0 : PERF_FLAG_PID_CGROUP);

		/* That is the answer for a CPU that is offline. */
		if (r < 0 && r != -ENODEV) {
			events_close(events);
			return r;
		}
	}
	return events->count > 0 ? 0 : -ENODEV;
}

void events_close(struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		close(events->fds[i]);
	free(events->fds);
	*events = (struct events){ 0 };
}
