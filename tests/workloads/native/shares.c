/* heavy, medium and light take 60, 30 and 10% of the time, all of it in one leaf. So only a right
 * caller tells them apart. An argument gives the rounds; without one it never ends. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))
#define UNIT 500000L

static volatile unsigned long sink;

static APART unsigned long burn(long steps)
{
	unsigned long state = (unsigned long)steps;

	for (long i = 0; i < steps; i++)
		state = (state ^ state >> 7) * 31 + 1; /* the hot line */
	return state;
}

static APART void heavy(void)
{
	sink += burn(6 * UNIT);
}

static APART void medium(void)
{
	sink += burn(3 * UNIT);
}

static APART void light(void)
{
	sink += burn(UNIT);
}

int main(int argc, char **argv)
{
	puts("ready");
	fflush(stdout);
	for (long left = argc > 1 ? atol(argv[1]) : -1; left != 0; left--) {
		heavy();
		medium();
		light();
	}
}
