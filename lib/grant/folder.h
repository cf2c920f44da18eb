/* Where grants are kept. Internal to lib/grant. */
#pragma once

#include <limits.h>

#include "base/error.h"

must_check int grant_folder_path(const char *state_dir, char out[PATH_MAX], struct error *err);

/* Returns -EINVAL for an ID that no runtime would accept, and so for any that leaves the folder. */
must_check int grant_path(const char *state_dir, const char *id, char out[PATH_MAX],
			  struct error *err);

must_check int grant_folder_make(const char *state_dir, struct error *err);
