/* podprof-hook, which is podprof-runc when it is run under that name. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/choice.h"
#include "base/text.h"
#include "installer.h"
#include "setup.h"
#include "stage.h"
#include "wrapper.h"

static const char usage[] =
	"usage: podprof-hook prestart|createRuntime|poststop|precreate [OPTION...]\n"
	"       podprof-hook install|uninstall RUNTIME... [OPTION...]\n"
	"       podprof-hook purge [OPTION...]\n"
	"\n"
	"Container runtimes run the first form, which always exits 0.\n"
	"RUNTIME is containerd, crio, docker, podman, or auto for all that are found.\n"
	"purge uninstalls from all, and deletes the node's profiles and podprof's other files.\n"
	"\n"
	"  --state-dir DIR      where grants and the log go (" GRANT_DEFAULT_STATE_DIR ")\n"
	"  --config FILE        the node's configuration (" POLICY_DEFAULT_PATH ")\n"
	"\n"
	"install, uninstall and purge:\n"
	"  --dry-run            show the changes and make none\n"
	"  --restart            restart containerd, or reload Docker, if that is needed\n"
	"  --root DIR           the node's file system is mounted at DIR\n"
	"  --prefix DIR         where the programs go (" SETUP_DEFAULT_PREFIX ")\n"
	"  --settings PATH      the runtime's configuration file, or CRI-O's hooks folder\n"
	"  --real-runtime PATH  what the wrapper executes (what the runtime used before)\n"
	"  --base-spec FILE     containerd: use a copy of this spec with the hook, not the "
	"wrapper\n"
	"  --copy-config FILE   check FILE and make it the node's configuration\n"
	"  --stay               do not exit afterwards, as a DaemonSet requires\n";

static const struct stage {
	const char *name;
	void (*run)(const struct call_request *request);
} stages[] = {
	{ "prestart", stage_grant },
	{ "createRuntime", stage_grant },
	{ "poststop", stage_revoke },
	{ "precreate", stage_precreate },
};

/* Returns the first word that is not an option, or NULL. */
static const char *parse_stage_options(int argc, char **argv, struct call_request *request)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 's' },
		{ "config", required_argument, NULL, 'c' },
		{ 0 },
	};
	const char *stage = NULL;

	for (int option; (option = getopt_long(argc, argv, "-:", options, NULL)) != -1;) {
		if (option == 's' && !text_equal(optarg, ""))
			request->paths.state_dir = optarg;
		else if (option == 'c')
			request->paths.config = optarg;
		else if (option == 1 && !stage)
			stage = optarg;
		else if (!request->usage_fault)
			request->usage_fault = argv[optind - 1];
	}
	return stage;
}

/* A runtime gives its hook a pipe, and destroys the container unless the hook exits 0. */
static bool may_be_run_by_runtime(void)
{
	struct stat input;

	return fstat(STDIN_FILENO, &input) == 0 &&
	       (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode));
}

static void refuse_stage(const char *word)
{
	const char *names[3 + ARRAY_LEN(stages)] = { "install", "uninstall", "purge" };

	for (size_t i = 0; i < ARRAY_LEN(stages); i++)
		names[ARRAY_LEN(names) - 1 - i] = stages[i].name;
	const char *likely = choice_likely(word, names, ARRAY_LEN(names));

	fprintf(stderr, HOOK_PROGRAM ": \"%s\" is not a stage or a command", word);
	if (likely && !text_equal(likely, word))
		fprintf(stderr, " (did you mean %s?)", likely);
	fputs(text_equal(likely, word) ? " here; put it first\n" : "\n", stderr);
}

static int run_stage(int argc, char **argv)
{
	struct call_request request = { .paths = { GRANT_DEFAULT_STATE_DIR, POLICY_DEFAULT_PATH } };

	signal(SIGPIPE, SIG_IGN);
	request.stage = parse_stage_options(argc, argv, &request);
	for (size_t i = 0; i < ARRAY_LEN(stages); i++) {
		if (text_equal(request.stage, stages[i].name)) {
			stages[i].run(&request);
			return EXIT_SUCCESS;
		}
	}
	if (request.stage)
		refuse_stage(request.stage);
	fputs(usage, stderr);
	return may_be_run_by_runtime() ? EXIT_SUCCESS : EXIT_USAGE;
}

static bool has_argument(char *const *argv, const char *word)
{
	while (*argv && !text_equal(*argv, word))
		argv++;
	return *argv != NULL;
}

int main(int argc, char **argv)
{
	if (argc > 0 && text_ends_with(argv[0], "runc"))
		return wrapper_main(argv);
	if (has_argument(argv, "--help") || has_argument(argv, "-h"))
		return fputs(usage, stdout) < 0;
	if (has_argument(argv, "--version"))
		return puts(HOOK_PROGRAM " " PODPROF_VERSION) < 0;
	if (argc > 1 && (text_equal(argv[1], "install") || text_equal(argv[1], "uninstall") ||
			 text_equal(argv[1], "purge")))
		return installer_main(argc - 1, argv + 1);
	return run_stage(argc, argv);
}
