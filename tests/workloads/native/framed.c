/* Threads that wait in frames of each shape that a prologue makes. */
#include <alloca.h>
#include <pthread.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

KEPT void c_bare(long unused)
{
	(void)unused;
	pause();
}

KEPT void c_saving(long kept)
{
	pause();
	USE(kept);
}

KEPT void c_128(long first)
{
	char room[128] = { (char)first };

	USE(room);
	pause();
}

KEPT void c_large(long first)
{
	char room[9000] = { (char)first };

	USE(room);
	pause();
}

/* Its prologue does not say how large it is. */
KEPT void c_grown(long size)
{
	char *room = alloca((size_t)size);

	__builtin_memset(room, 0, (size_t)size);
	USE(room);
	pause();
}

KEPT void *c_thread(void *function)
{
	((void (*)(long))function)(1000);
	return NULL;
}

int main(void)
{
	void (*functions[])(long) = { c_bare, c_saving, c_128, c_large, c_grown };
	pthread_t thread;

	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
		pthread_create(&thread, NULL, c_thread, (void *)functions[i]);
	if (write(STDOUT_FILENO, "ready\n", 6) > 0)
		pause();
	return 1;
}
