/* podprof doctor: tries each step of profiling, and names what blocks it. */
#include "doctor.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "commands.h"
#include "grant/grant.h"
#include "upload.h"

#define REQUIRE_GRANT_VARIABLE "PODPROF_REQUIRE_GRANT"

static const char usage[] =
	"usage: podprof doctor [TARGET] [OPTION...]\n"
	"       podprof doctor [OPTION...] -- COMMAND...\n\n"
	"Tries each step of profiling, and names what blocks it, with the fix. Given a target, it\n"
	"also takes a short sample; a COMMAND is then ended with TERM. Run beside an agent, it\n"
	"checks that agent's set-up, as its PODPROF_* variables give it.\n\n" TARGET_HELP
	"      --require-grant    fail unless the hook grants containers\n"
	"      --output DIR       the agent's folder (default " SNAPSHOT_DEFAULT_OUTPUT ")\n";

enum {
	OPTION_REQUIRE_GRANT = OPTION_FIRST_FREE,
	OPTION_STORE = OPTION_UPLOAD + STORE_FLAG_COUNT,
};

static const struct option long_options[] = {
	TARGET_OPTIONS,
	UPLOAD_OPTIONS,
	{ "output", required_argument, NULL, OPTION_STORE },
	{ "upload", required_argument, NULL, OPTION_STORE + 1 },
	{ "upload-tenant", required_argument, NULL, OPTION_STORE + 2 },
	{ "require-grant", no_argument, NULL, OPTION_REQUIRE_GRANT },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

void doctor_report(struct doctor *doctor, enum finding finding, const char *step,
		   const char *format, ...)
{
	static const char *const words[] = {
		[FINDING_OK] = "ok",
		[FINDING_NOTE] = "note",
		[FINDING_FAIL] = "FAIL",
	};
	char text[2 * ERROR_TEXT_SIZE];
	char clean[sizeof(text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_clean(clean, sizeof(clean), text, strlen(text));
	printf("%-4s  %-18s  %s\n", words[finding], step, clean);
	fflush(stdout);
	doctor->failed = doctor->failed || finding == FINDING_FAIL;
}

enum finding doctor_blocks_some(const struct doctor *doctor)
{
	return target_is_chosen(&doctor->target) ? FINDING_NOTE : FINDING_FAIL;
}

static int read_environment(struct doctor *doctor, struct error *err)
{
	const char *required = variable_or(REQUIRE_GRANT_VARIABLE, "false");

	doctor->target.state_dir = default_state_dir();
	doctor->target.cgroup_root = default_cgroup_root();
	if (text_to_bool(required, &doctor->require_grant) < 0)
		return error_set(err, -EINVAL,
				 REQUIRE_GRANT_VARIABLE ": \"%s\" is neither true nor false",
				 required);
	return store_settings_from_environment(&doctor->store, err);
}

static int take_option(struct doctor *doctor, int option, struct error *err)
{
	const struct option *known = long_options;

	if (option == OPTION_REQUIRE_GRANT) {
		doctor->require_grant = true;
		return 0;
	}
	if (option < OPTION_UPLOAD)
		return target_take_option(&doctor->target, option, optarg, err);
	while (known->val != option)
		known++;
	return store_settings_set(&doctor->store, known->name, optarg, err);
}

/* Returns 1 if help is wanted. */
static int parse_arguments(struct doctor *doctor, int argc, char **argv, struct error *err)
{
	int r = read_environment(doctor, err);

	for (int option;
	     r == 0 && (option = next_option(argc, argv, TARGET_LETTERS "h", long_options, err));)
		r = option < 0 ? option : option == 'h' ? 1 : take_option(doctor, option, err);
	return r ?: target_take_command(&doctor->target, argv + optind, err);
}

int command_doctor(int argc, char **argv)
{
	struct doctor doctor = { .store = STORE_SETTINGS_DEFAULTS };
	struct error err = { 0 };

	int r = parse_arguments(&doctor, argc, argv, &err);
	if (r < 0)
		return fail_usage("doctor", &err);
	if (r > 0) {
		fputs(usage, stdout);
		upload_print_help(long_options);
		return EXIT_SUCCESS;
	}

	/* Were it left ignored, no child's status could be had. */
	signal(SIGCHLD, SIG_DFL);
	doctor_check_kernel(&doctor);
	doctor_check_node(&doctor);
	if (target_is_chosen(&doctor.target))
		doctor_check_target(&doctor);
	return doctor.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
