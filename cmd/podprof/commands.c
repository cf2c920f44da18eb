#include "commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/flags.h"
#include "base/text.h"
#include "base/variables.h"
#include "store/settings.h"

void say(const char *format, ...)
{
	char line[4 * KIB];
	char clean[sizeof(line)];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_clean(clean, sizeof(clean), line, strlen(line));
	fprintf(stderr, "podprof: %s\n", clean);
}

int fail(const struct error *err)
{
	say("%s", err->text);
	return EXIT_FAILURE;
}

int fail_usage(const char *command, const struct error *err)
{
	say("%s; see `podprof %s%s--help`", err->text, command ?: "", command ? " " : "");
	return EXIT_USAGE;
}

const char *variable_or(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value && *value ? value : fallback;
}

static void warn(const char *message)
{
	say("%s", message);
}

void prepare_variables(void)
{
	const char *names[4 + STORE_FLAG_COUNT] = { "PODPROF_STATE_DIR", "PODPROF_CGROUP_ROOT",
						    "PODPROF_REQUIRE_GRANT",
						    "PODPROF_AGENT_NAMESPACE" };

	for (size_t i = 0; i < STORE_FLAG_COUNT; i++)
		names[ARRAY_LEN(names) - 1 - i] = store_flags[i].variable;
	variables_unwrap(VARIABLE_PREFIX);
	variables_point_out_typos(names, ARRAY_LEN(names), warn);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options,
		struct error *err)
{
	const char *word = argv[MIN(optind, argc - 1)];
	char rules[64];

	if (optind < argc && flags_check_dashes(word, options, err) < 0)
		return -EINVAL;
	snprintf(rules, sizeof(rules), "+:%s", letters);
	int option = getopt_long(argc, argv, rules, options, NULL);
	if (option == ':')
		return error_set(err, -EINVAL, "%s needs a value", word);
	if (option == '?')
		return flags_refuse(word, options, err);
	if (option > 0 && optarg && *optarg == '=' && optarg != argv[optind - 1] &&
	    !text_after(word, "--"))
		optarg++;
	return MAX(option, 0);
}
