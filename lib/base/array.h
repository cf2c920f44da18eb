/* Growing a plain C array. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

/* Makes `*items`, an array of `*capacity` items from malloc or NULL, hold at least `needed`.
 * New room is zeroed. Returns 0 or -ENOMEM, which leaves the array as it was. */
#define array_reserve(items, capacity, needed) \
	array_reserve_sized(items, capacity, needed, sizeof(typeof(**(items))))

must_check int array_reserve_sized(void *items, size_t *capacity, size_t needed, size_t item_size);
