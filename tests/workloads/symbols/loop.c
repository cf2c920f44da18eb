/* Spends its time in one loop, most of it two inlined calls deep. After SIGUSR1, in the vDSO. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;
static volatile sig_atomic_t was_signalled;

static inline unsigned divide(unsigned a, unsigned b)
{
	return a / (b | 1) + a;
}

static inline unsigned stir(unsigned a, unsigned b)
{
	return divide(a ^ 0x5bd1e995, b) + 7;
}

__attribute__((noinline)) static void grind(unsigned rounds)
{
	unsigned state = sink;

	for (unsigned i = 0; i < rounds; i++)
		state = stir(state, i); /* the hot line */
	if (rounds == 0)
		abort();
	sink = state;
}

/* The linker can drop this, and leave its DWARF behind. */
#define TIMES_8(what) what what what what what what what what
void unused(void);
void unused(void)
{
	TIMES_8(TIMES_8(TIMES_8(sink = sink + 1;)))
}

__attribute__((noinline)) static void watch_clock(void)
{
	for (;;)
		sink = (unsigned)time(NULL);
}

static void on_signal(int number)
{
	was_signalled = number;
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	puts("ready");
	fflush(stdout);
	while (!was_signalled)
		grind(1000000 + sink % 2);
	watch_clock();
}
