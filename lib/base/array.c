#include "base/array.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MIN_CAPACITY 8

int array_reserve_sized(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t count = MAX(needed, MAX(*capacity + *capacity / 2, MIN_CAPACITY));
	size_t size;
	char *old;

	if (needed <= *capacity)
		return 0;
	if (__builtin_mul_overflow(count, item_size, &size))
		return -ENOMEM;

	memcpy(&old, items, sizeof(old));
	char *grown = realloc(old, size);
	if (!grown)
		return -ENOMEM;
	memset(grown + *capacity * item_size, 0, size - *capacity * item_size);
	memcpy(items, &grown, sizeof(grown));
	*capacity = count;
	return 0;
}
