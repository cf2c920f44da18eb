/* The variables of a stack's frames, for a dump. A runtime gives them as text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define VARIABLE_NAME_SIZE 128
#define VARIABLE_MAX_VALUE 2048 /* bytes, before the "..." that marks a cut */
#define VARIABLE_VALUE_SIZE (VARIABLE_MAX_VALUE + sizeof("..."))
#define VARIABLES_MAX_FRAMES 128 /* the innermost of a stack */
#define VARIABLES_MAX_IN_FRAME 256

struct variable {
	size_t frame; /* where in the raw stack */
	bool is_argument;
	const char *name;
	const char *value;
};

struct variable_visitor {
	void *context;
	size_t value_limit; /* bytes, up to VARIABLE_MAX_VALUE */
	/* Frames come innermost first. Returns false to be given no more. */
	bool (*visit)(void *context, const struct variable *variable);
};
