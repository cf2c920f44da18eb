/* A process's mounts, one by one. Anyone may read any process's. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/macros.h"

struct mount {
	const char *device; /* "MAJOR:MINOR" */
	/* The folder of the file system that is mounted. A cgroup's is relative to the reader's
	 * cgroup namespace. */
	const char *root;
	const char *point;
	const char *type;
	const char *options; /* the file system's, not the mount's */
};

/* Start with a zeroed one. */
struct mountinfo {
	FILE *file;
	char *line;
	size_t capacity;
};

/* Returns 0 or a negative errno. */
must_check int mountinfo_open(struct mountinfo *info, int proc_fd);
void mountinfo_deinit(struct mountinfo *info);
#define auto_mountinfo __attribute__((cleanup(mountinfo_deinit)))

/* Returns false after the last. *ret is valid until the next call. */
bool mountinfo_next(struct mountinfo *info, struct mount *ret);
