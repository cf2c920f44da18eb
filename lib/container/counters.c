#include "container/counters.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define MAX_FILE_SIZE (64 * KIB)
/* v1 writes "no limit" as 2^63 less a page. */
#define V1_NO_LIMIT (UINT64_C(1) << 62)

/* Returns the text of a file, valid until the buffer is used again, or NULL. */
static const char *load(struct buffer *text, int folder_fd, const char *name)
{
	buffer_clear(text);
	return file_read(folder_fd, name, MAX_FILE_SIZE, text, NULL) == 0 ? text->data : NULL;
}

/* The number that starts `text`. Both "max" and "-1", which mean no limit, are 0. */
static uint64_t number(const char *text)
{
	return text && *text != '-' ? strtoull(text, NULL, 10) : 0;
}

/* The value in a line "KEY VALUE", or NULL. `key` includes the space. */
static const char *field(const char *text, const char *key)
{
	for (const char *at = text; at && (at = strstr(at, key)); at++)
		if (at == text || at[-1] == '\n')
			return at + strlen(key);
	return NULL;
}

static void update(uint64_t *counter, const char *value, uint64_t unit)
{
	if (value)
		*counter = number(value) * unit;
}

static uint64_t millicores(uint64_t quota_us, uint64_t period_us)
{
	return period_us ? quota_us * MILLICORES_PER_CORE / period_us : 0;
}

/* What a version of cgroups calls its files, and the lines of memory.stat. */
struct memory_names {
	const char *usage, *peak, *inactive, *faults, *major_faults;
};

static void update_memory(struct container_counters *counters, int folder_fd,
			  const struct memory_names *names)
{
	auto_buffer struct buffer text = { 0 };
	const char *stat = load(&text, folder_fd, "memory.stat");
	uint64_t inactive = number(field(stat, names->inactive));

	update(&counters->faults, field(stat, names->faults), 1);
	update(&counters->major_faults, field(stat, names->major_faults), 1);
	update(&counters->memory_peak_bytes, load(&text, folder_fd, names->peak), 1);

	/* As the kubelet counts it: all but the file cache that could be dropped at once. */
	const char *usage = load(&text, folder_fd, names->usage);
	if (usage)
		counters->memory_bytes = number(usage) - MIN(number(usage), inactive);
}

static void update_v2(struct container_counters *counters, int folder_fd)
{
	auto_buffer struct buffer text = { 0 };
	const char *stat = load(&text, folder_fd, "cpu.stat");

	update(&counters->cpu_ns, field(stat, "usage_usec "), NS_PER_US);
	update(&counters->user_time, field(stat, "user_usec "), 1);
	update(&counters->system_time, field(stat, "system_usec "), 1);
	update(&counters->periods, field(stat, "nr_periods "), 1);
	update(&counters->throttled_periods, field(stat, "nr_throttled "), 1);
	update(&counters->throttled_ns, field(stat, "throttled_usec "), NS_PER_US);

	const char *max = load(&text, folder_fd, "cpu.max");
	if (max)
		counters->cpu_limit_millicores = millicores(number(max), number(strchr(max, ' ')));

	update_memory(counters, folder_fd,
		      &(struct memory_names){ "memory.current", "memory.peak", "inactive_file ",
					      "pgfault ", "pgmajfault " });
	update(&counters->memory_limit_bytes, load(&text, folder_fd, "memory.max"), 1);
	update(&counters->oom_kills, field(load(&text, folder_fd, "memory.events"), "oom_kill "),
	       1);
}

static void update_v1_cpuacct(struct container_counters *counters, int folder_fd)
{
	auto_buffer struct buffer text = { 0 };

	update(&counters->cpu_ns, load(&text, folder_fd, "cpuacct.usage"), 1);

	const char *stat = load(&text, folder_fd, "cpuacct.stat");
	update(&counters->user_time, field(stat, "user "), 1);
	update(&counters->system_time, field(stat, "system "), 1);
}

static void update_v1_cpu(struct container_counters *counters, int folder_fd)
{
	auto_buffer struct buffer text = { 0 };
	const char *stat = load(&text, folder_fd, "cpu.stat");

	update(&counters->periods, field(stat, "nr_periods "), 1);
	update(&counters->throttled_periods, field(stat, "nr_throttled "), 1);
	update(&counters->throttled_ns, field(stat, "throttled_time "), 1);

	uint64_t quota_us = number(load(&text, folder_fd, "cpu.cfs_quota_us"));
	const char *period_us = load(&text, folder_fd, "cpu.cfs_period_us");
	if (period_us)
		counters->cpu_limit_millicores = millicores(quota_us, number(period_us));
}

static void update_v1_memory(struct container_counters *counters, int folder_fd)
{
	auto_buffer struct buffer text = { 0 };

	update_memory(counters, folder_fd,
		      &(struct memory_names){ "memory.usage_in_bytes", "memory.max_usage_in_bytes",
					      "total_inactive_file ", "total_pgfault ",
					      "total_pgmajfault " });
	update(&counters->memory_limit_bytes, load(&text, folder_fd, "memory.limit_in_bytes"), 1);
	if (counters->memory_limit_bytes >= V1_NO_LIMIT)
		counters->memory_limit_bytes = 0;
	update(&counters->oom_kills,
	       field(load(&text, folder_fd, "memory.oom_control"), "oom_kill "), 1);
}

static const struct {
	const char *controller;
	void (*update)(struct container_counters *counters, int folder_fd);
} sources[COUNTER_SOURCES] = {
	[COUNTERS_V2] = { "", update_v2 },
	[COUNTERS_V1_CPUACCT] = { "cpuacct", update_v1_cpuacct },
	[COUNTERS_V1_CPU] = { "cpu", update_v1_cpu },
	[COUNTERS_V1_MEMORY] = { "memory", update_v1_memory },
};

const char *counter_source_controller(enum counter_source source)
{
	return sources[source].controller;
}

void counters_update(struct container_counters *counters, enum counter_source source, int folder_fd)
{
	sources[source].update(counters, folder_fd);
}
