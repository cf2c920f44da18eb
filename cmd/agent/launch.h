/* The last checks before a container is touched, and the job as its supervisor is to read it. */
#pragma once

#include "run.h"

/* Returns -EPERM if the container may not be touched, and -ENOENT if it has ended. */
must_check int launch_prepare(const struct run *run, struct buffer *spec, struct error *err);
