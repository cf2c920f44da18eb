#include "installer.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/choice.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "purge.h"
#include "setup.h"

#define MANAGER_NAMES "containerd, crio, docker, podman or auto"

static const struct manager *const managers[] = {
	&manager_containerd,
	&manager_crio,
	&manager_docker,
	&manager_podman,
};

struct installer {
	bool removes;
	bool stays;
	bool detects;
	bool chosen[ARRAY_LEN(managers)];
	const char *root;
	const char *copy_config;
	struct buffer config;
	struct buffer boot_id;
	struct setup_options options;
};

static void installer_deinit(struct installer *installer)
{
	buffer_deinit(&installer->config);
	buffer_deinit(&installer->boot_id);
	buffer_deinit(&installer->options.program);
}

/* A runtime would look for a relative path from a folder of its own. */
static int take_node_path(const char **setting, const char *option, char *path, struct error *err)
{
	if (path[0] != '/' || strlen(path) > SETUP_MAX_PATH_LEN)
		return error_set(err, -EINVAL, "--%s needs a whole path on the node, not \"%.80s\"",
				 option, path);
	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/'; len--)
		path[len - 1] = '\0';
	*setting = path;
	return 0;
}

static int take_option(struct installer *installer, const struct option *option, struct error *err)
{
	struct setup_options *options = &installer->options;

	switch (option->val) {
	case 'n':
		options->dry_run = true;
		return 0;
	case 'R':
		options->restart = true;
		return 0;
	case 'w':
		installer->stays = true;
		return 0;
	case 'r':
		installer->root = optarg;
		return 0;
	case 'C':
		installer->copy_config = optarg;
		return 0;
	case 'b':
		options->base_spec = optarg;
		return 0;
	case 'x':
		options->real_runtime = optarg;
		return strchr(optarg, '/') || optarg[0] == '\0'
			       ? take_node_path(&options->real_runtime, option->name, optarg, err)
			       : 0;
	case 'p':
		return take_node_path(&options->prefix, option->name, optarg, err);
	case 'f':
		return take_node_path(&options->settings, option->name, optarg, err);
	case 's':
		return take_node_path(&options->paths.state_dir, option->name, optarg, err);
	default:
		return take_node_path(&options->paths.config, option->name, optarg, err);
	}
}

static int choose(struct installer *installer, const char *name, struct error *err)
{
	const char *names[ARRAY_LEN(managers) + 1] = { [ARRAY_LEN(managers)] = "auto" };

	for (size_t i = 0; i < ARRAY_LEN(managers); i++)
		names[i] = managers[i]->name;
	int found = choice_find("runtime", text_is_word(name, "cri-o") ? "crio" : name, names,
				ARRAY_LEN(names), err);
	if (found == ARRAY_LEN(managers))
		installer->detects = true;
	else if (found >= 0)
		installer->chosen[found] = true;
	return MIN(found, 0);
}

/* It deletes whole folders, so it takes none from the command line. */
static int check_purge(const struct setup_options *options, const char *word, struct error *err)
{
	if (word)
		return error_set(err, -EINVAL, "purge is for every runtime; leave out \"%.80s\"",
				 word);
	if (options->paths.state_dir || options->paths.config || options->settings)
		return error_set(err, -EINVAL,
				 "purge takes no --state-dir, --config or --settings: it deletes "
				 "only from the default places");
	return 0;
}

static int parse(struct installer *installer, int argc, char **argv, struct error *err)
{
	static const struct option options[] = {
		{ "base-spec", required_argument, NULL, 'b' },
		{ "config", required_argument, NULL, 'c' },
		{ "copy-config", required_argument, NULL, 'C' },
		{ "dry-run", no_argument, NULL, 'n' },
		{ "prefix", required_argument, NULL, 'p' },
		{ "real-runtime", required_argument, NULL, 'x' },
		{ "restart", no_argument, NULL, 'R' },
		{ "root", required_argument, NULL, 'r' },
		{ "settings", required_argument, NULL, 'f' },
		{ "state-dir", required_argument, NULL, 's' },
		{ "stay", no_argument, NULL, 'w' },
		{ 0 },
	};
	int r = 0;

	for (int i = 1; r == 0 && i < argc; i++)
		r = flags_check_dashes(argv[i], options, err);
	for (int found, index;
	     r == 0 && (found = getopt_long(argc, argv, ":", options, &index)) != -1;) {
		const char *word = argv[optind - 1];

		if (found == '?')
			r = flags_refuse(word, options, err);
		else if (found == ':')
			r = error_set(err, -EINVAL, "%.80s needs a value", word);
		else
			r = take_option(installer, &options[index], err);
	}
	if (r == 0 && installer->options.purges)
		return check_purge(&installer->options, argv[optind], err)
			       ?: choose(installer, "auto", err);
	for (int i = optind; r == 0 && i < argc; i++)
		r = choose(installer, argv[i], err);
	if (r == 0 && optind == argc)
		return error_set(err, -EINVAL, "say for which runtime: " MANAGER_NAMES);
	if (r == 0 && installer->options.settings && (installer->detects || argc - optind > 1))
		return error_set(err, -EINVAL, "--settings goes with one runtime");
	return r;
}

/* Reads what it needs from where it was started, and then sees only the node. With chroot, the
 * node's absolute symbolic links mean what they do there. */
static int enter_node(struct installer *installer, struct error *err)
{
	struct setup_options *options = &installer->options;

	int r = file_read(AT_FDCWD, "/proc/self/exe", PLAN_MAX_FILE_SIZE, &options->program, err);
	if (r == 0)
		r = file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &installer->boot_id,
			      err);
	if (r == 0 && installer->copy_config)
		r = file_read(AT_FDCWD, installer->copy_config, POLICY_MAX_SIZE, &installer->config,
			      err);
	if (r < 0)
		return r;
	options->boot_id = strsep(&(char *){ installer->boot_id.data }, "\n");
	if (installer->root && (chroot(installer->root) < 0 || chdir("/") < 0))
		return error_sys(err, -errno, "enter --root %s, which needs CAP_SYS_CHROOT",
				 installer->root);
	return 0;
}

/* The hook itself can only log a faulty file, so this is where its author hears of it. */
static int prepare_config(const struct installer *installer, struct error *err)
{
	const char *path = installer->options.paths.config ?: POLICY_DEFAULT_PATH;
	auto_policy struct policy policy = { 0 };
	auto_plan struct plan plan = { 0 };

	if (!installer->copy_config)
		return policy_load(path, &policy, err);
	int r = policy_parse(buffer_text(&installer->config), installer->config.len, &policy, err);
	if (r < 0)
		return error_wrap(err, r, "%s", installer->copy_config);
	plan_add(&plan, CHANGE_SETTINGS, &installer->config, "%s", path);
	plan_back_up(&plan);
	return plan_apply(&plan, installer->options.dry_run, err);
}

static int detect(struct installer *installer, struct error *err)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_LEN(managers); i++) {
		installer->chosen[i] |=
			installer->removes || access(managers[i]->evidence, F_OK) == 0;
		any = any || installer->chosen[i];
	}
	return any ? 0
		   : error_set(
			     err, -ENOENT,
			     "found no container runtime; name one, and its file with --settings");
}

static int run(struct installer *installer, struct error *err)
{
	int r = enter_node(installer, err);

	if (r == 0 && installer->options.purges)
		r = purge_check_unused(err);
	if (r == 0 && installer->detects)
		r = detect(installer, err);
	if (r == 0 && !installer->removes)
		r = prepare_config(installer, err);
	for (size_t i = 0; r == 0 && i < ARRAY_LEN(managers); i++) {
		if (!installer->chosen[i])
			continue;
		r = (installer->removes ? setup_uninstall
					: setup_install)(managers[i], &installer->options, err);
		if (r < 0)
			error_wrap(err, r, "%s", managers[i]->name);
	}
	if (r == 0 && installer->options.purges)
		r = purge_node(installer->options.prefix, installer->options.dry_run, err);
	if (r == -EROFS)
		return error_advise(err, r, "choose a writable place with --prefix or --settings");
	if ((r == -EACCES || r == -EPERM) && geteuid() != 0)
		return error_advise(err, r, "run this as root");
	return r;
}

/* A DaemonSet's container must not end. */
static void stay(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	puts("done; staying until terminated");
	sigwait(&signals, &(int){ 0 });
}

int installer_main(int argc, char **argv)
{
	__attribute__((cleanup(installer_deinit))) struct installer installer = {
		.removes = !text_equal(argv[0], "install"),
		.options.purges = text_equal(argv[0], "purge"),
		.options.prefix = SETUP_DEFAULT_PREFIX,
	};
	struct error err;

	setlinebuf(stdout);
	umask(022);
	if (parse(&installer, argc, argv, &err) < 0) {
		fprintf(stderr, HOOK_PROGRAM ": %s; see " HOOK_PROGRAM " --help\n", err.text);
		return EXIT_USAGE;
	}
	if (run(&installer, &err) < 0) {
		fprintf(stderr, HOOK_PROGRAM ": %s\n", err.text);
		return EXIT_FAILURE;
	}
	if (installer.stays)
		stay();
	return EXIT_SUCCESS;
}
