/* Choosing a part of a profile. A sample must pass every list that is not empty, and passes one by
 * matching any of its entries. */
#pragma once

#include "profile/profile.h"

#define FILTER_MAX_ENTRIES 64
#define FILTER_OTHER_MARK "[other]"

enum filter_kind {
	FILTER_THREAD,  /* an ID, or a name, in which * and ? are wildcards */
	FILTER_PROCESS, /* a PID, or a part of the command */
	/* These two look at each frame's function, and its "file:line". An entry matches as a part
	 * of the text, or as an extended regular expression. */
	FILTER_FOCUS,
	FILTER_IGNORE, /* a sample passes by matching none */
	/* Modules, as origin_is_module takes them. No sample is lost: other frames are left out of
	 * each stack, and a stack with none left is FILTER_OTHER_MARK. */
	FILTER_ONLY,
	FILTER_KIND_COUNT,
};

/* A zeroed filter lets everything through. The strings are borrowed. */
struct filter {
	struct filter_list {
		const char *entries[FILTER_MAX_ENTRIES];
		size_t count;
	} lists[FILTER_KIND_COUNT];
};

must_check int filter_add(struct filter *filter, enum filter_kind kind, const char *entry,
			  struct error *err);

/* Replaces the profile with its chosen part, and sets `*ret_unused` to the first entry that matched
 * nothing, or NULL. A failure leaves the profile as it was. */
must_check int filter_apply(const struct filter *filter, struct profile *profile,
			    const char **ret_unused, struct error *err);
