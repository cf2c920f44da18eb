/* Changing a pod's annotations, all at once or not at all, and never on the wrong pod. */
#pragma once

#include "kube/client.h"
#include "kube/pod.h"

struct kube_change {
	const char *key;
	const char *value; /* NULL removes the annotation */
};

struct kube_patch_result {
	enum kube_outcome outcome;
	struct error error;      /* unless it is done */
	uint64_t retry_after_ns; /* what the server asked for, or 0 */
	const struct pod *pod;   /* lent: the pod after the change, if done; may be NULL even so */
};

/* Everything is copied by kube_patch_start. */
struct kube_patch {
	const char *namespace;
	const char *name;
	const char *uid;
	/* If not NULL, the pod must be unchanged since this version: an atomic claim. If an answer
	 * was lost, the change that it conflicts with may be this very one. */
	const char *resource_version;
	const struct kube_change *changes;
	size_t change_count;
	/* Called once, never from within kube_patch_start. */
	void (*done)(void *context, const struct kube_patch_result *result);
	void *context;
};

/* Makes one attempt, of at most 15 seconds: retrying is the caller's choice, as is keeping two
 * patches of one pod in order. On failure `done` is not called. `ret` may be NULL. */
must_check int kube_patch_start(struct kube_client *client, const struct kube_patch *patch,
				struct kube_call **ret, struct error *err);
