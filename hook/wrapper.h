/* podprof-runc: stands where a container manager expects runc, adds the hook to each new
 * container's spec, and becomes the real runtime. */
#pragma once

/* What a runtime is being asked to do. What was not given is NULL. */
struct runtime_command {
	const char *verb;
	const char *id;
	const char *bundle;
	const char *spec_file;
	const char *process_file;
};

/* Understands the command lines of runc and crun. */
struct runtime_command wrapper_parse_command(char *const *argv);

/* Returns, with the exit status, only if the real runtime cannot be executed. */
int wrapper_main(char **argv);
