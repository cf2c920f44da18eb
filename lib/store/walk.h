/* A walk over the node path that finds its snapshots, and on the way removes what crashes left
 * and the folders that are empty. It blocks. It follows no link, and passes over whatever podprof
 * did not write: a snapshot is a .pb.gz with its .json, under names that fit the layout. */
#pragma once

#include "store/snapshot.h"

struct walk_snapshot {
	const char *path;
	enum snapshot_state state;
	uint64_t saved_wall_ns;
	uint64_t bytes; /* on disk, for all its files */
};

struct walk {
	const char *root;                                                   /* from layout_root */
	void (*visit)(void *context, const struct walk_snapshot *snapshot); /* may remove it */
	void *context;

	/* These add up over walks. A failure skips only what it concerns. */
	bool incomplete;      /* a save was under way, so something was left for another walk */
	struct error trouble; /* the last failure, or "" */
};

void walk_run(struct walk *walk);

/* The same count as a walk's, for one snapshot. */
uint64_t walk_measure(const char *path);
