/* Each text of a target's has been through text_clean by now, so it is safe on a terminal. */
#include "dump_print.h"

#include "base/clock.h"
#include "format/label.h"

static const struct {
	const char *key, *words;
} readings[] = {
	[DUMP_READ] = { "read", "" },
	[DUMP_NO_FRAMES] = { "no-frames", "runs no Python code" },
	[DUMP_UNREADABLE] = { "unreadable",
			      "its stack could not be read, or it runs no Python code" },
	[DUMP_EXITED] = { "exited", "has exited" },
};

/* Gives the frame at `*at` and moves to its caller. A task's mark is its name, and no frame. */
static bool next_frame(const struct profile *profile, const struct dump_entry *entry, uint32_t *at,
		       uint32_t *ret)
{
	if (*at == PROFILE_NO_STACK)
		return false;

	const struct profile_stack *stack = profile_stack(profile, *at);
	*at = stack->caller;
	*ret = stack->frame;
	return entry->tid != 0 || stack->caller != PROFILE_NO_STACK;
}

static void print_heading(const struct dump_entry *entry)
{
	if (entry->tid != 0)
		printf("\nThread %u", entry->tid);
	else if (entry->count > 1)
		printf("\n%u tasks", entry->count);
	else
		printf("\nTask");
	if (entry->name[0] != '\0')
		printf(" \"%s\"", entry->name);
	printf(": %s%s%s\n", profile_state_name(entry->state), readings[entry->reading].words,
	       entry->holds_gil ? ", holds the GIL" : "");
}

static void print_entry(const struct dump_printer *printer, const struct dump_entry *entry)
{
	char place[LABEL_TEXT_SIZE];

	print_heading(entry);
	for (uint32_t at = entry->stack, frame; next_frame(printer->profile, entry, &at, &frame);) {
		struct label label = label_of_frame(printer->profile, frame, printer->view);

		if (*label_place(&label, place) != '\0')
			printf("    %s (%s)\n", label.name, place);
		else
			printf("    %s\n", label.name);
	}
}

static void print_process(const struct dump_printer *printer, const struct dump_process *process)
{
	printf("%sProcess %d: %s\n%s\n", printer->printed > 0 ? "\n" : "", process->summary->pid,
	       process->command, process->summary->runtime);
	for (size_t i = 0; i < process->count; i++)
		print_entry(printer, &process->entries[i]);
}

static void drain(struct dump_printer *printer)
{
	fputs(buffer_text(&printer->pending), stdout);
	buffer_consume(&printer->pending, printer->pending.len);
}

static void put_frames(struct dump_printer *printer, const struct dump_entry *entry)
{
	static const struct format_view whole = { .full_filenames = true };
	struct json_writer *json = &printer->json;

	json_begin_array(json, "frames");
	for (uint32_t at = entry->stack, frame; next_frame(printer->profile, entry, &at, &frame);) {
		struct label label = label_of_frame(printer->profile, frame, &whole);

		json_begin_object(json, NULL);
		json_put_string(json, "function", label.name);
		json_put_optional(json, "file", label.file);
		if (label.number > 0)
			json_put_u64(json, "line", label.number);
		json_end_object(json);
		drain(printer);
	}
	json_end_array(json);
}

static void put_entry(struct dump_printer *printer, const struct dump_entry *entry)
{
	struct json_writer *json = &printer->json;

	json_begin_object(json, NULL);
	json_put_optional(json, "name", entry->name);
	if (entry->tid == 0) {
		json_put_u64(json, "count", entry->count);
	} else {
		json_put_u64(json, "id", entry->tid);
		json_put_string(json, "state", summary_state_key(entry->state));
		json_put_bool(json, "holds_gil", entry->holds_gil);
		json_put_string(json, "stack", readings[entry->reading].key);
	}
	put_frames(printer, entry);
	json_end_object(json);
}

static void put_process(struct dump_printer *printer, const struct dump_process *process)
{
	struct json_writer *json = &printer->json;
	size_t i = 0;

	json_begin_object(json, NULL);
	json_put_i64(json, "pid", process->summary->pid);
	json_put_string(json, "command", process->command);
	json_put_string(json, "runtime", process->summary->runtime);
	json_begin_array(json, "threads");
	for (; i < process->count && process->entries[i].tid != 0; i++)
		put_entry(printer, &process->entries[i]);
	json_end_array(json);
	json_begin_array(json, "tasks");
	for (; i < process->count; i++)
		put_entry(printer, &process->entries[i]);
	json_end_array(json);
	json_end_object(json);
}

static void put_skipped(struct json_writer *json, const struct job_summary *summary)
{
	json_begin_array(json, "skipped");
	for (size_t i = 0; i < summary->process_count; i++) {
		const struct summary_process *process = &summary->processes[i];

		if (process->state == PROCESS_ATTACHED)
			continue;
		json_begin_object(json, NULL);
		json_put_i64(json, "pid", process->pid);
		json_put_string(json, "name", process->name);
		json_put_string(json, "reason", process->reason);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_u64(json, "processes_omitted", summary->processes_omitted);
}

void dump_print_begin(struct dump_printer *printer)
{
	char time[TIMESTAMP_SIZE];

	if (!printer->as_json)
		return;
	json_writer_init(&printer->json, &printer->pending, JSON_INDENTED);
	json_begin_object(&printer->json, NULL);
	json_put_u64(&printer->json, "version", DUMP_VERSION);
	json_put_string(&printer->json, "time", timestamp_format(clock_wall_ns(), time));
	json_begin_array(&printer->json, "processes");
}

void dump_print_process(struct dump_printer *printer, const struct dump_process *process)
{
	if (printer->as_json)
		put_process(printer, process);
	else
		print_process(printer, process);
	printer->printed++;
}

int dump_print_end(struct dump_printer *printer, const struct job_summary *summary,
		   struct error *err)
{
	int r = 0;

	if (printer->as_json) {
		json_end_array(&printer->json);
		put_skipped(&printer->json, summary);
		json_end_object(&printer->json);
		drain(printer);
		r = json_writer_finish(&printer->json, err);
		buffer_deinit(&printer->pending);
	}
	if (fflush(stdout) != 0 || ferror(stdout))
		return error_sys(err, errno ? -errno : -EIO, "write the dump");
	return r;
}
