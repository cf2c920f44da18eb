#include "base/hash.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* SplitMix64's finaliser: each input bit changes about half of the output. */
static uint64_t mix(uint64_t x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

uint64_t hash_bytes(const void *data, size_t len, uint64_t seed)
{
	const char *bytes = data;
	uint64_t hash = seed + len * GOLDEN_RATIO;
	uint64_t word;

	for (; len >= sizeof(word); bytes += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash ^ word);
	}
	if (len == 0)
		return hash;
	word = 0;
	memcpy(&word, bytes, len);
	return mix(hash ^ word);
}

uint64_t random_seed(void)
{
	uint64_t seed;

	if (getentropy(&seed, sizeof(seed)) < 0)
		seed = mix(clock_monotonic_ns());
	return seed;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
	*state += GOLDEN_RATIO;
	return (uint64_t)((unsigned __int128)mix(*state) * bound >> 64);
}
