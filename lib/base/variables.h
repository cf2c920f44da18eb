/* The environment, as people fill it from YAML and env files. */
#pragma once

#include <stddef.h>

#define VARIABLE_PREFIX "PODPROF_"

/* Applies text_unwrap to each variable whose name starts with `prefix`. For the start of main. */
void variables_unwrap(const char *prefix);

/* Calls `warn` with a message for each PODPROF_ variable that is nearly one of `names`. Others
 * pass: a Service called podprof makes Kubernetes set PODPROF_PORT and more. */
void variables_point_out_typos(const char *const *names, size_t count,
			       void (*warn)(const char *message));
