/* The store's flags, in one table for the agent and the command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"
#include "store/snapshot.h"

enum store_addressing {
	STORE_ADDRESSING_AUTO,
	STORE_ADDRESSING_PATH,
	STORE_ADDRESSING_VIRTUAL,
};

/* Strings are borrowed, and NULL where unset. `upload` may hold a secret: never print it. */
struct store_settings {
	const char *output;
	uint64_t retention_age_ns; /* 0 for no limit */
	uint64_t retention_bytes;  /* 0 for no limit */

	const char *upload;
	const char *endpoint;
	const char *region;
	enum store_addressing addressing;
	const char *ca_file;
	const char *credentials;
	const char *tenant;
};

#define STORE_SETTINGS_DEFAULTS                                       \
	((struct store_settings){ .output = SNAPSHOT_DEFAULT_OUTPUT,  \
				  .retention_age_ns = 7 * NS_PER_DAY, \
				  .retention_bytes = GIB })

/* Every flag takes a value. */
struct store_flag {
	const char *name;     /* without the dashes, such as "upload-endpoint" */
	const char *variable; /* such as "PODPROF_UPLOAD_ENDPOINT" */
	const char *value;    /* the value's name in --help */
	const char *help;
	bool agent_only; /* it is about the node path */
};

/* --output, --retention-age, --retention-size, --upload and --upload-*; a NULL name ends it. */
#define STORE_FLAG_COUNT 10
extern const struct store_flag store_flags[STORE_FLAG_COUNT + 1];

/* Sets the flag called `name`. `value` must outlive the settings; "" means the default.
 * Returns 0, -ENOENT if it is not one of these flags, or -EINVAL. The error names the flag. */
must_check int store_settings_set(struct store_settings *settings, const char *name,
				  const char *value, struct error *err);

/* Applies each flag's variable. Call it before reading the command line, so that flags win. */
must_check int store_settings_from_environment(struct store_settings *settings, struct error *err);
