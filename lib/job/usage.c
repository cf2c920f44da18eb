#include "job/usage.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

static uint64_t peak_bytes(pid_t pid)
{
	auto_buffer struct buffer status = { 0 };
	auto_close int proc_fd = proc_open(pid, NULL);

	if (proc_fd < 0 || file_read(proc_fd, "status", MIB, &status, NULL) < 0)
		return 0;

	const char *peak = proc_status_field(buffer_text(&status), "VmHWM");
	return peak ? strtoull(peak, NULL, 10) * KIB : 0;
}

void usage_update(struct usage *usage, const struct roster *roster, const struct child *worker)
{
	struct container_counters counters = { 0 };

	if (roster->container)
		container_read_counters(roster->container, &counters);
	if (counters.cpu_ns >= usage->container.cpu_ns)
		usage->container = counters;

	uint64_t peak = peak_bytes(getpid()) + peak_bytes(worker->pid);
	usage->own_peak_bytes = MAX(usage->own_peak_bytes, peak);
	usage->own_cpu_ns = clock_cpu_ns() + child_cpu_ns(worker);
	usage->members_cpu_ns = roster->cpu_ns;
}

static uint64_t rise(uint64_t from, uint64_t to)
{
	return to - MIN(from, to);
}

void usage_describe(const struct usage *start, const struct usage *end, struct job_summary *summary)
{
	struct container_counters *resources = &summary->resources;

	*resources = end->container;
	resources->cpu_ns = rise(start->container.cpu_ns, resources->cpu_ns);
	resources->throttled_ns = rise(start->container.throttled_ns, resources->throttled_ns);
	resources->periods = rise(start->container.periods, resources->periods);
	resources->throttled_periods =
		rise(start->container.throttled_periods, resources->throttled_periods);

	summary->kernel_cpu_ns = end->container.cpu_ns
					 ? resources->cpu_ns
					 : rise(start->members_cpu_ns, end->members_cpu_ns);
	summary->own_cpu_ns = rise(start->own_cpu_ns, end->own_cpu_ns);
	summary->own_peak_memory_bytes = end->own_peak_bytes;
}
