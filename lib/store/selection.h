/* Choosing the profiles among the files of a folder or a bucket, by their names. */
#pragma once

#include "base/error.h"

/* A zeroed struct is an empty selection. */
struct selection {
	char **paths;
	size_t count;
	size_t capacity;
	size_t doubtful; /* how many selection_settle left out that might have been profiles */
};

/* Keeps a copy of `path` if it could be a profile's. */
must_check int selection_offer(struct selection *selection, const char *path, struct error *err);

/* Sorts the paths, and leaves out the other views that the agent saves beside a pprof file. Names
 * that may mean anything, such as .txt, are kept only if there is no better. */
must_check int selection_settle(struct selection *selection, struct error *err);

void selection_deinit(struct selection *selection);
#define auto_selection __attribute__((cleanup(selection_deinit)))
