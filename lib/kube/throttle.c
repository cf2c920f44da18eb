#include "kube/throttle.h"

#include <stdlib.h>

#include "base/array.h"

struct throttle_bucket {
	uint64_t key;
	uint64_t full_at_ns;
};

static struct throttle_bucket *find_bucket(struct throttle *throttle, uint64_t key, uint64_t now_ns)
{
	struct throttle_bucket *fullest = NULL;

	for (size_t i = 0; i < throttle->count; i++) {
		struct throttle_bucket *bucket = &throttle->buckets[i];

		if (bucket->key == key)
			return bucket;
		if (!fullest || bucket->full_at_ns < fullest->full_at_ns)
			fullest = bucket;
	}
	if ((!fullest || fullest->full_at_ns > now_ns) && throttle->count < THROTTLE_MAX_KEYS &&
	    array_reserve(&throttle->buckets, &throttle->capacity, throttle->count + 1) == 0)
		fullest = &throttle->buckets[throttle->count++];
	if (fullest)
		*fullest = (struct throttle_bucket){ .key = key };
	return fullest;
}

bool throttle_take(struct throttle *throttle, uint64_t key, uint64_t now_ns)
{
	struct throttle_bucket *bucket = find_bucket(throttle, key, now_ns);
	if (!bucket)
		return false;

	uint64_t full_at_ns = MAX(bucket->full_at_ns, now_ns) + throttle->interval_ns;
	if (full_at_ns - now_ns > throttle->burst * throttle->interval_ns)
		return false;
	bucket->full_at_ns = full_at_ns;
	return true;
}

void throttle_deinit(struct throttle *throttle)
{
	free(throttle->buckets);
}
