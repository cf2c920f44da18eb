/* A library for scenes.c, whose work is done in a function called NAME. */
static volatile unsigned long sink;

static __attribute__((noipa)) void NAME(void)
{
	for (long i = 0; i < 2000000; i++)
		sink += (unsigned long)i;
}

void run(void)
{
	NAME();
	sink++;
}
