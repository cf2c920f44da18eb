#include "loop/backoff.h"

#include "base/hash.h"

uint64_t backoff_next_ns(struct backoff *backoff, uint64_t at_least_ns)
{
	uint64_t step_ns = backoff->first_ns;

	for (unsigned i = 0; i < backoff->failures && step_ns && step_ns < backoff->limit_ns; i++)
		step_ns = step_ns > backoff->limit_ns / 2 ? backoff->limit_ns : 2 * step_ns;
	if (step_ns > backoff->limit_ns)
		step_ns = backoff->limit_ns;

	backoff->failures++;
	if (backoff->random == 0)
		backoff->random = random_seed();
	return at_least_ns + step_ns - random_below(&backoff->random, step_ns / 2 + 1);
}
