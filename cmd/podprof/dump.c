/* podprof dump: every thread's stack, now. */
#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "commands.h"
#include "dump_print.h"
#include "progress.h"
#include "target.h"

#define RATE_HZ 25
/* The job is stopped as soon as the roll call is complete. This is for when it never is. */
#define LONGEST_NS (2 * NS_PER_SECOND)

static const char usage[] =
	"usage: podprof dump TARGET [OPTION...]\n\n"
	"Prints what every thread is doing now, innermost frame first.\n\n" TARGET_HELP "\n"
	"      --tasks            suspended asyncio tasks too (Python 3.11 on)\n"
	"  -j, --json             print JSON\n"
	"      --full-filenames   keep the whole path of library files\n" PY_SPY_HELP;

enum {
	OPTION_TASKS = OPTION_FIRST_FREE,
	OPTION_FULL_FILENAMES,
	OPTION_NONBLOCKING,
};

static const char letters[] = TARGET_LETTERS "jnlc::h";
static const struct option long_options[] = {
	TARGET_OPTIONS,
	{ "tasks", no_argument, NULL, OPTION_TASKS },
	{ "json", no_argument, NULL, 'j' },
	{ "full-filenames", no_argument, NULL, OPTION_FULL_FILENAMES },
	{ "native", no_argument, NULL, 'n' },
	{ "nonblocking", no_argument, NULL, OPTION_NONBLOCKING },
	{ "locals", no_argument, NULL, 'l' },
	{ "core", optional_argument, NULL, 'c' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct dump {
	struct target_choice target;
	struct job_spec spec;
	bool wants_json;
	bool wants_native;
	bool wants_help;
	struct rollcall rollcall;
	int stop_fd;
};

static int take_option(struct dump *dump, int option, struct error *err)
{
	switch (option) {
	case OPTION_TASKS:
		return options_set(&dump->spec.options, "tasks", NULL, err);
	case OPTION_FULL_FILENAMES:
		return options_set(&dump->spec.options, "full-filenames", NULL, err);
	case 'j':
		dump->wants_json = true;
		return 0;
	case 'n':
		dump->wants_native = true;
		return 0;
	case 'h':
		dump->wants_help = true;
		return 0;
	case OPTION_NONBLOCKING:
		return 0;
	case 'l':
		return error_set(err, -EINVAL,
				 "--locals is not supported: podprof reads no variables; leave it "
				 "out to get the stacks");
	case 'c':
		return error_set(err, -EINVAL,
				 "--core is not supported: podprof reads running processes only; "
				 "give -p PID or --container ID");
	default:
		return target_take_option(&dump->target, option, optarg, err);
	}
}

static int parse_arguments(struct dump *dump, int argc, char **argv, struct error *err)
{
	int r = 0;

	for (int option; r == 0 && (option = next_option(argc, argv, letters, long_options, err));)
		r = option < 0 ? option : take_option(dump, option, err);
	if (r == 0)
		r = target_take_command(&dump->target, argv + optind, err);
	if (r < 0 || dump->wants_help)
		return r;
	if (dump->target.command || !target_is_chosen(&dump->target))
		return error_set(err, -EINVAL,
				 "give a target that is already running: -p PID or --container ID");
	return 0;
}

static int on_sample(void *context, const struct profile *profile,
		     const struct engine_sample *sample)
{
	struct dump *dump = context;

	return rollcall_note(&dump->rollcall, profile, sample);
}

static void on_progress(void *context, const struct profile *profile,
			const struct job_summary *summary)
{
	const struct dump *dump = context;

	(void)profile;
	if (rollcall_is_complete(&dump->rollcall, summary))
		eventfd_write(dump->stop_fd, 1);
}

static void say_what_is_missing(const struct job_summary *summary, size_t unreadable)
{
	progress_list_left_out(summary);
	if (summary->processes_omitted > 0)
		say("left out %zu processes past the first %d; choose one with -p",
		    summary->processes_omitted, SUMMARY_MAX_PROCESSES);
	if (unreadable > 0)
		say("got no stack for %zu thread%s", unreadable, unreadable == 1 ? "" : "s");
	else if (summary_dropped(summary) >= summary->counters.ticks)
		say("%" PRIu64 " readings of a stack failed; a task may be missing, or a thread be "
		    "shown as it was a moment earlier",
		    summary_dropped(summary));
	if (summary->counters.tasks_unsupported > 0)
		say(SUMMARY_NO_TASKS);
}

static int on_window(void *context, const struct profile *profile,
		     const struct job_summary *summary, struct error *err)
{
	const struct dump *dump = context;
	struct dump_printer printer = {
		.profile = profile,
		.view = &dump->spec.options.view,
		.as_json = dump->wants_json,
	};
	size_t unreadable = 0;
	int r = 0;

	dump_print_begin(&printer);
	for (size_t i = 0; r == 0 && i < summary->process_count; i++) {
		auto_dump_process struct dump_process process = { 0 };

		if (summary->processes[i].state != PROCESS_ATTACHED)
			continue;
		r = rollcall_describe(&dump->rollcall, profile, summary, &summary->processes[i],
				      &process);
		dump_print_process(&printer, &process);
		for (size_t j = 0; j < process.count; j++)
			unreadable += process.entries[j].reading == DUMP_UNREADABLE;
	}

	int printed = dump_print_end(&printer, summary, err);
	say_what_is_missing(summary, unreadable);
	return r < 0 ? error_no_memory(err) : printed;
}

static int take_dump(struct dump *dump, struct error *err)
{
	const struct job_observer observer = {
		.context = dump,
		.sample = on_sample,
		.progress = on_progress,
		.window = on_window,
	};
	auto_close int stop_fd = eventfd(0, EFD_CLOEXEC);

	if (stop_fd < 0)
		return error_sys(err, -errno, "create an eventfd");
	int r = target_aim(&dump->target, &dump->spec, err);
	if (r < 0)
		return r;

	dump->stop_fd = stop_fd;
	rollcall_init(&dump->rollcall);
	r = job_run(&dump->spec, &observer, stop_fd, err);
	rollcall_deinit(&dump->rollcall);
	return r;
}

int command_dump(int argc, char **argv)
{
	struct dump dump = {
		.spec.options = { .mode = PROFILE_WALL,
				  .rate_hz = RATE_HZ,
				  .duration_ns = LONGEST_NS },
	};
	struct error err = { 0 };

	if (parse_arguments(&dump, argc, argv, &err) < 0)
		return fail_usage("dump", &err);
	if (dump.wants_help) {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (dump.wants_native)
		say(NATIVE_NOTICE);
	return take_dump(&dump, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
