/* A command that `top` starts while it has the screen. What the command would print there is held
 * in a file with no name, and printed afterwards; it gets none of the keys. */
#pragma once

#include <stdio.h>

#include "launch.h"

/* As launch_start. `*ret_held` is for top_command_wait. */
must_check int top_command_start(struct launch *launch, char **command, FILE **ret_held,
				 struct error *err);

/* As launch_wait, printing what is held and what the command goes on to write. Closes `held`. */
int top_command_wait(struct launch *launch, FILE *held);
