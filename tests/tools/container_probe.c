/* Opens a container, then describes it as a line of JSON for each line of input. A number in that
 * line is a PID to ask about. A failure is printed, and its errno is the exit status.
 *
 * usage: container_probe CGROUP_ROOT ID [INIT_PID START_TICKS] */
#include "base/cleanup.h"
#include "base/json_writer.h"
#include "container/container.h"
#include "container/mounts.h"

static void put_counters(struct json_writer *json, struct container *container)
{
	struct container_counters counters;

	container_read_counters(container, &counters);
	json_put_u64(json, "cpu_ns", counters.cpu_ns);
	json_put_u64(json, "throttled_ns", counters.throttled_ns);
	json_put_u64(json, "throttled_periods", counters.throttled_periods);
	json_put_u64(json, "cpu_limit_millicores", counters.cpu_limit_millicores);
	json_put_u64(json, "memory_bytes", counters.memory_bytes);
	json_put_u64(json, "memory_limit_bytes", counters.memory_limit_bytes);
}

static int describe(struct container *container, const char *root, pid_t asked, struct error *err)
{
	auto_pid_list struct pid_list list = { 0 };
	auto_buffer struct buffer out = { 0 };
	auto_close int proc_fd = proc_open(asked, NULL);
	struct cgroup_layout layout;
	struct json_writer json;

	int r = container_list_pids(container, &list, err);
	if (r < 0)
		return r;
	cgroup_describe_layout(root, &layout);

	json_writer_init(&json, &out, JSON_COMPACT);
	json_begin_object(&json, NULL);
	json_put_string(&json, "id", container_id(container));
	json_begin_array(&json, "pids");
	for (size_t i = 0; i < list.count; i++)
		json_put_i64(&json, NULL, list.pids[i]);
	json_end_array(&json);
	json_put_bool(&json, "holds", proc_fd >= 0 && container_holds(container, proc_fd));
	json_put_bool(&json, "private_namespace", layout.private_namespace);
	json_put_bool(&json, "host_visible", layout.host_visible);
	put_counters(&json, container);
	json_end_object(&json);
	r = json_writer_finish(&json, err);
	puts(buffer_text(&out));
	fflush(stdout);
	return r;
}

int main(int argc, char **argv)
{
	auto_container struct container *container = NULL;
	struct error err = { 0 };
	char line[32];

	if (argc != 3 && argc != 5)
		return EINVAL;

	struct container_ref ref = { .cgroup_root = argv[1], .id = argv[2] };
	if (argc == 5) {
		ref.init_pid = (pid_t)strtol(argv[3], NULL, 10);
		ref.init_start_ticks = strtoull(argv[4], NULL, 10);
	}

	int r = container_open(&ref, &container, &err);
	while (r == 0 && fgets(line, sizeof(line), stdin))
		r = describe(container, ref.cgroup_root, (pid_t)strtol(line, NULL, 10), &err);
	if (r < 0)
		fprintf(stderr, "%s\n", err.text);
	return -r;
}
