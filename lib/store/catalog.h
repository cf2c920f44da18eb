/* Finding stored profiles by what their keys say. A key is the same on a node and in a bucket:
 *     NAMESPACE/WORKLOAD/2026-12-25/POD/CONTAINER/101500Z-ID.pb.gz */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

#define CATALOG_NAME_SIZE 256
#define CATALOG_PROFILE ".pb.gz"
#define CATALOG_SUMMARY ".json"
#define CATALOG_MAX_LISTING (32 * MIB)

/* The names hold only letters, digits and ._- and none starts with a dot. */
struct catalog_key {
	char namespace[CATALOG_NAME_SIZE];
	char workload[CATALOG_NAME_SIZE];
	char pod[CATALOG_NAME_SIZE];
	char container[CATALOG_NAME_SIZE];
	char id[CATALOG_NAME_SIZE];
	uint64_t time_s;    /* when sampling began, since 1970 */
	const char *suffix; /* points into the text, at its dot */
};

/* False unless `text`, which is untrusted, could name a file of a snapshot. */
bool catalog_parse(const char *text, struct catalog_key *ret);

/* NULL and 0 match everything, but the namespace is required. Both times are inclusive. */
struct catalog_filter {
	const char *namespace;
	const char *workload;
	const char *pod;
	const char *container;
	const char *id;
	uint64_t since_s;
	uint64_t until_s;
};

/* Of a snapshot's files, only the profile matches. */
bool catalog_matches(const struct catalog_filter *filter, const struct catalog_key *key);

/* These two read the node path, so they block. They follow no link below `output`. */

/* Appends a "KEY BYTES" line for each match. Past CATALOG_MAX_LISTING it returns -E2BIG. */
must_check int catalog_list(const char *output, const struct catalog_filter *filter,
			    struct buffer *out, struct error *err);

/* Returns a descriptor of a regular file, or a negative errno. `key` must pass catalog_parse. */
must_check int catalog_open(const char *output, const char *key, uint64_t *ret_size,
			    struct error *err);
