/* Where a namespace's stored profiles are read from: the agents' nodes, or their bucket. */
#pragma once

#include "invocation.h"
#include "store/bucket.h"
#include "store/catalog.h"

#define SHELF_NODES "nodes"

struct shelf {
	const struct invocation *invocation;
	struct object_list fleet;
	struct store_settings settings;
	struct bucket *bucket; /* NULL for the nodes */
	bool is_guess;         /* the user did not ask for the bucket, so the nodes may stand in */
	size_t reached;        /* how many nodes answered, and how many did not */
	size_t missed;
};

/* Takes --from. Without it, takes the agents' bucket if the user has keys for S3, or the nodes;
 * `prefers_nodes` turns that order round. Even after a failure it needs its deinit. */
must_check int shelf_open(struct shelf *shelf, const struct invocation *invocation,
			  bool prefers_nodes, struct error *err);
void shelf_deinit(struct shelf *shelf);

/* Valid during the visit alone. */
struct stored {
	const char *key; /* of its profile */
	struct catalog_key parts;
	uint64_t bytes;
	const char *place; /* its node, or the bucket's URL */
	const struct shelf *shelf;
	struct tunnel *tunnel;
};

struct shelf_query {
	struct catalog_filter filter;
	const char *const *nodes; /* these three are as in struct tour */
	size_t node_count;
	const char *proof_pod;
	int (*visit)(void *context, const struct stored *stored, struct error *err);
	void *context;
};

/* Visits each match, in no order. It says which nodes failed, and fails itself if all did. */
must_check int shelf_search(struct shelf *shelf, const struct shelf_query *query,
			    struct error *err);

/* Replaces the content of `out` with the snapshot's file that ends in `suffix`. Returns -ENOENT if
 * it has none. */
must_check int stored_read(const struct stored *stored, const char *suffix, struct buffer *out,
			   struct error *err);
