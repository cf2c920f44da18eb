/* Stored profiles becoming the user's one file: merged, or for dumps one after another. */
#pragma once

#include <limits.h>

#include "findings.h"
#include "format/dossier.h"
#include "profile/merge.h"
#include "shelf.h"

struct harvest {
	const struct invocation *invocation;
	const struct format_ops *format;
	const char *label;
	char path[PATH_MAX];

	/* What is measured in different ways cannot be added up. */
	struct pile {
		struct profile profile;
		struct merge merge;
		struct dossier dossier;
		struct findings findings;
		uint64_t newest_s;
	} piles[PROFILE_MODE_COUNT];
	size_t count;
	/* The dumps; or the first profile as its agent wrote it in `format`, which can hold more
	 * than a pprof does, such as the order in time. */
	struct buffer text;
	bool wants_agents_file;
	bool wants_findings;          /* at the cost of a download for each profile */
	char warning[FACT_TEXT_SIZE]; /* what a reader of the merged file should know, or "" */
};

/* Works out the file and its format from -o and -f. A failure is the user's mistake. `label` goes
 * into a title and a file's name. Even after a failure it needs its deinit. */
must_check int harvest_init(struct harvest *harvest, const struct invocation *invocation,
			    const char *label, struct error *err);
void harvest_deinit(struct harvest *harvest);

/* Downloads one. It says so, and goes on, if that one is damaged or gone. */
must_check int harvest_add(struct harvest *harvest, const struct stored *stored, struct error *err);

/* Writes the file and says what is in it. `count` must not be 0. */
must_check int harvest_write(struct harvest *harvest, struct error *err);
