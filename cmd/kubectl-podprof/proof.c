#include "proof.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "annotate.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "request/download.h"

#define STALE_SECONDS 86400
#define MAX_REMOVALS 32

char *proof_make_id(char out[PROOF_ID_SIZE])
{
	snprintf(out, PROOF_ID_SIZE, "k%08" PRIx32 "-%08" PRIx32,
		 (uint32_t)(clock_wall_ns() / NS_PER_SECOND), (uint32_t)random_seed());
	return out;
}

static int patch(struct proof *proof, const struct annotation_change *changes, size_t count,
		 struct error *err)
{
	const struct invocation *invocation = proof->invocation;
	auto_buffer struct buffer flag = { 0 };

	int r = annotate_write_patch("", false, changes, count, &flag, err);
	if (r < 0)
		return r;
	return kubectl_objects(
		&invocation->kubectl, invocation->namespace,
		WORDS("patch", "pod", proof->pod, "--type=merge", flag.data, KUBECTL_ONE_ITEM),
		&proof->written, err);
}

/* Any pod will do, even one that has finished, but best is one that will stay. */
static int choose_pod(struct proof *proof, struct error *err)
{
	const struct invocation *invocation = proof->invocation;
	auto_object_list struct object_list pods = { 0 };
	size_t best = 0;

	int r = kubectl_objects(&invocation->kubectl, invocation->namespace,
				WORDS("get", "pods", KUBECTL_EACH_ITEM), &pods, err);
	if (r < 0)
		return r;
	if (pods.count == 0)
		return error_set(err, -ESRCH,
				 "the namespace %s has no pod on which to prove your right to its "
				 "profiles; start any pod there, or read the bucket",
				 invocation->namespace);
	while (best + 1 < pods.count && object_is_deleting(pods.items[best]))
		best++;
	text_copy(proof->pod, sizeof(proof->pod), object_name(pods.items[best]));
	return 0;
}

int proof_write(struct proof *proof, const char *digests, struct error *err)
{
	const struct annotation_change change = { proof->key, digests };
	char id[PROOF_ID_SIZE];

	if (!proof->key[0])
		snprintf(proof->key, sizeof(proof->key), DOWNLOAD_PROOF_PREFIX "%s",
			 proof_make_id(id));

	int r = proof->pod[0] ? patch(proof, &change, 1, err) : -ENOENT;
	if (r == -ENOENT && (r = choose_pod(proof, err)) == 0)
		r = patch(proof, &change, 1, err);
	return advise_user_role(proof->invocation, r, err);
}

static bool is_stale(const char *key)
{
	const char *time = text_after(key, DOWNLOAD_PROOF_PREFIX "k");

	return time && strtoull(time, NULL, 16) + STALE_SECONDS < clock_wall_ns() / NS_PER_SECOND;
}

void proof_deinit(struct proof *proof)
{
	struct annotation_change removals[MAX_REMOVALS] = { { proof->key, NULL } };
	const struct object_list *written = &proof->written;
	size_t count = 1;

	if (written->count > 0) {
		json_foreach(annotation,
			     json_at(written->items[written->count - 1], "metadata", "annotations"))
			if (count < MAX_REMOVALS && annotation->key && is_stale(annotation->key))
				removals[count++].key = annotation->key;
		/* What stays behind opens nothing once its token has expired. */
		(void)!patch(proof, removals, count, NULL);
	}
	object_list_deinit(&proof->written);
}
