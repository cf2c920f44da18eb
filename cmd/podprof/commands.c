#include "commands.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "container/container.h"
#include "grant/grant.h"

#define CLOSE_ENOUGH 2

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

const char *default_state_dir(void)
{
	return variable_or("PODPROF_STATE_DIR", GRANT_DEFAULT_STATE_DIR);
}

const char *default_cgroup_root(void)
{
	return variable_or("PODPROF_CGROUP_ROOT", CONTAINER_DEFAULT_CGROUP_ROOT);
}

static int refuse_option(const char *word, const struct option *options, struct error *err)
{
	char name[64];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	const char *bare = name + strspn(name, "-");
	for (const struct option *option = options; option->name; option++)
		if (strlen(bare) > 1 && text_distance(bare, option->name) <= CLOSE_ENOUGH)
			return error_set(err, -EINVAL, "unknown option %s (did you mean --%s?)",
					 word, option->name);
	return error_set(err, -EINVAL, "unknown option %s", word);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options,
		struct error *err)
{
	const char *word = argv[MIN(optind, argc - 1)];
	char rules[64];

	snprintf(rules, sizeof(rules), "+:%s", letters);
	int option = getopt_long(argc, argv, rules, options, NULL);
	if (option == ':')
		return error_set(err, -EINVAL, "%s needs a value", word);
	if (option == '?')
		return refuse_option(word, options, err);
	if (option > 0 && optarg && *optarg == '=' && optarg != argv[optind - 1] &&
	    !text_after(word, "--"))
		optarg++;
	return MAX(option, 0);
}
