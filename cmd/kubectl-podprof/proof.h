/* Showing agents that the user may annotate a pod of the namespace (see request/download.h). */
#pragma once

#include "invocation.h"
#include "object.h"

#define PROOF_ID_SIZE sizeof("k12345678-12345678")

struct proof {
	const struct invocation *invocation;
	char pod[OBJECT_NAME_SIZE]; /* one to try first, or ""; then the one that bears the proof */
	char key[OBJECT_NAME_SIZE];
	struct object_list written; /* that pod, as each change left it */
};

/* A name for this run's annotations: the time, then chance. Returns `out`. */
char *proof_make_id(char out[PROOF_ID_SIZE]);

/* Writes the digests on a pod, in place of those that it wrote before. */
must_check int proof_write(struct proof *proof, const char *digests, struct error *err);

/* Takes the annotation away, with those that killed runs left on that pod long ago. */
void proof_deinit(struct proof *proof);
