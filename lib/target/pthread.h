/* What a pthread_t points to. The C library keeps the thread's ID there, and, unlike an
 * interpreter, always brings it up to date after a fork. */
#pragma once

/* The ID's offsets under glibc and musl. */
#define PTHREAD_LIBRARIES 2
#if defined(__aarch64__)
#define PTHREAD_ID_OFFSETS \
	{                  \
		208, 32    \
	}
#else
#define PTHREAD_ID_OFFSETS \
	{                  \
		720, 48    \
	}
#endif
