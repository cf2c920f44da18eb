/* The buffers, one for each CPU, through which perf events deliver a thread's registers and a copy
 * of its stack. The supervisor makes them and never looks inside; the worker reads them. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define OUTLET_MIN_BYTES (128 * KIB)
#define OUTLET_MAX_BYTES (4 * MIB)
#define OUTLETS_MAX_BYTES (16 * MIB) /* of all, unless each is at its smallest */

struct outlet {
	int cpu;
	int fd;
	void *address;
};

/* A zeroed struct holds none. */
struct outlets {
	struct outlet *items;
	size_t count;
	size_t capacity;
	size_t mapped_bytes; /* of each, with its header */
	int poll_fd;         /* an epoll set that is readable when one is a quarter full */
	bool user_only;      /* the kernel lets no sample be taken during a system call */
};

/* Sizes them for the rate, as far as the kernel allows. The error says what is missing. */
must_check int outlets_open(struct outlets *outlets, uint32_t rate_hz, struct error *err);
void outlets_close(struct outlets *outlets);

/* Has an event deliver what the worker expects of an outlet. */
void outlets_shape_event(const struct outlets *outlets, struct perf_event_attr *attributes);
