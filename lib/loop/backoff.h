/* Delays between retries that double, and are spread so that a fleet does not retry in step:
 *     struct backoff backoff = { .first_ns = NS_PER_SECOND, .limit_ns = NS_PER_MINUTE }; */
#pragma once

#include <stdint.h>

struct backoff {
	uint64_t first_ns;
	uint64_t limit_ns;
	unsigned failures; /* since the last reset */
	uint64_t random;
};

/* Counts a failure, and returns a delay between half and the whole of its step: `first_ns`, twice
 * that, and so on up to `limit_ns`. `at_least_ns` is what the server asked for, or 0; it is added,
 * so that those who were told the same still return apart. */
uint64_t backoff_next_ns(struct backoff *backoff, uint64_t at_least_ns);

static inline void backoff_reset(struct backoff *backoff)
{
	backoff->failures = 0;
}
