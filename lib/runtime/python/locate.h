/* Finding CPython in a process: by what its files hold, never by what they are called. */
#pragma once

#include "runtime/python/layout.h"
#include "target/target.h"

struct python_location {
	const struct python_layout *layout;
	uint64_t runtime; /* the address of _PyRuntime */
	unsigned micro;
};

/* Returns as a runtime's `probe` does. */
must_check int python_locate(const struct target *target, struct python_location *ret,
			     struct error *err);
