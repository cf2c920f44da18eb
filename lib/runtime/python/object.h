/* Reading CPython's str and bytes objects out of a target. */
#pragma once

#include "profile/profile.h"
#include "runtime/python/layout.h"
#include "target/target.h"

/* All return 0, -EINVAL for what is no such object, or target_read's errors. */

/* Gives UTF-8, cut to what a profile keeps. */
must_check int python_read_string(const struct target *target, const struct python_layout *layout,
				  uint64_t address, char out[PROFILE_MAX_STRING + 1]);

/* Gives a copy from malloc. An object of more than `limit` bytes is invalid. */
must_check int python_read_bytes(const struct target *target, const struct python_layout *layout,
				 uint64_t address, size_t limit, uint8_t **ret, size_t *ret_len);

/* Whether the type object at `address` has this name. */
bool python_type_is(const struct target *target, const struct python_layout *layout,
		    uint64_t address, const char *name);
