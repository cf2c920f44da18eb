/* Lets `items + count` be NULL + 0 for an empty list, as C++ and both compilers do. clang can only
 * check that together with real overflows of a pointer, which stay fatal. */
#include <stdint.h>

void __ubsan_handle_pointer_overflow_abort(void *place, uintptr_t base, uintptr_t result);
void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result);

void __wrap___ubsan_handle_pointer_overflow(void *place, uintptr_t base, uintptr_t result)
{
	if (base != 0 || result != 0)
		__ubsan_handle_pointer_overflow_abort(place, base, result);
}
