/* What podprof calls things in a pprof file, for its writer and its reader. */
#pragma once

#include "profile/profile.h"

/* The mapping of all frames that are in no binary. It says that they have their names already. */
#define PPROF_OWN_MAPPING_ID 1
#define PPROF_OWN_MAPPING_NAME "[interpreted]"

enum pprof_label {
	PPROF_LABEL_PID,
	PPROF_LABEL_THREAD_ID,
	PPROF_LABEL_THREAD_NAME,
	PPROF_LABEL_COMMAND,
	PPROF_LABEL_STATE,
	PPROF_LABEL_COUNT
};

struct pprof_types {
	const char *count;
	const char *weight;
	const char *period;
};

extern const char *const pprof_label_keys[PPROF_LABEL_COUNT];
extern const struct pprof_types pprof_types[PROFILE_MODE_COUNT];

/* Also knows other programs' spellings. Returns PPROF_LABEL_COUNT for any other key. */
enum pprof_label pprof_label_find(const char *key);
