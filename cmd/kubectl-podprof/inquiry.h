/* One request, made of several pods under an ID of its own, and followed to each pod's result. */
#pragma once

#include "proof.h"
#include "selection.h"

/* For an agent to claim a request, or to stop a job and save what it has. */
#define INQUIRY_ANSWER_NS (30 * NS_PER_SECOND)

enum replica_state {
	REPLICA_NEW,
	REPLICA_ASKED,
	REPLICA_CLAIMED,
	REPLICA_STOPPING,
	REPLICA_DONE,
	REPLICA_DELETED, /* after its claim, so its agent may have saved a part */
	REPLICA_FAILED,
};

struct replica {
	const struct json *pod;
	enum replica_state state;
	uint64_t deadline_ns;
	bool is_watched;  /* the current watch has shown it */
	struct error why; /* it failed */
	size_t expected;  /* profiles, as its result says */
	size_t fetched;
};

struct inquiry {
	const struct invocation *invocation;
	const struct selection *selection;
	char id[PROOF_ID_SIZE];
	uint64_t duration_ns;
	struct replica *replicas; /* one for each pod of the selection */
	size_t count;
};

/* Even after a failure it needs its deinit. */
must_check int inquiry_init(struct inquiry *inquiry, const struct invocation *invocation,
			    const struct selection *selection, struct error *err);
void inquiry_deinit(struct inquiry *inquiry);

/* Writes `value` on each new replica, and waits until none is under way. Ctrl-C stops the jobs,
 * which save what they have. One replica's failure is not the inquiry's. */
must_check int inquiry_run(struct inquiry *inquiry, const char *value, struct error *err);

size_t inquiry_count(const struct inquiry *inquiry, enum replica_state state);
void replica_fail(struct replica *replica, const char *why);
