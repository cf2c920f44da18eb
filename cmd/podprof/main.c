/* podprof: the command line. */
#include <stdio.h>

#include "base/choice.h"
#include "base/text.h"
#include "commands.h"

static const struct command {
	const char *name;
	const char *purpose;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "record", "profile a process, a container or a command", command_record },
	{ "top", "show which functions use the CPU, live", command_top },
	{ "dump", "print every thread's stack now", command_dump },
	{ "report", "merge, filter and compare saved profiles, in any format", command_report },
	{ "ps", "list containers, their processes and their runtimes", command_ps },
	{ "doctor", "try each step of profiling, and name what blocks it", command_doctor },
};

static void print_usage(FILE *out)
{
	fputs("usage: podprof COMMAND [OPTION...]\n\n"
	      "A profiler for containers that never stops or changes them.\n"
	      "It reads Python, Ruby, and native code such as C, C++, Rust and Go.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].purpose);
	fputs("\n`podprof COMMAND --help` gives a command's options.\n", out);
}

static int dispatch(int argc, char **argv)
{
	const char *names[ARRAY_LEN(commands)];
	struct error err = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		names[i] = commands[i].name;
	int found = choice_find("command", argv[0], names, ARRAY_LEN(names), &err);
	return found < 0 ? fail_usage(NULL, &err) : commands[found].run(argc, argv);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (argc > 2 && text_equal(argv[1], "help"))
		return dispatch(2, (char *[]){ argv[2], (char *)"--help", NULL });
	if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") ||
	    text_equal(argv[1], "help")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (text_equal(argv[1], "--version") || text_equal(argv[1], "-V") ||
	    text_equal(argv[1], "version")) {
		puts("podprof " PODPROF_VERSION);
		return EXIT_SUCCESS;
	}
	prepare_variables();
	return dispatch(argc - 1, argv + 1);
}
