/* Runs a copy of one function from anonymous memory, as a JIT would, and prints the start of that
 * copy's line in a map. Build it with -O0, for the frame pointers. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

extern const char template_start[] __asm__("__start_template");
extern const char template_end[] __asm__("__stop_template");

__attribute__((section("template"), used)) static void count_down(volatile long steps)
{
	while (steps > 0)
		steps--;
}

int main(void)
{
	size_t size = (size_t)(template_end - template_start);
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, template_start, size);
	__builtin___clear_cache(code, code + size);
	printf("%p %zx ready\n", (void *)code, size);
	fflush(stdout);
	for (;;)
		((void (*)(long))code)(10000000);
}
