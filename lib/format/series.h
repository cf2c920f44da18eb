/* What a target used, over time, in a fixed room: when that is full, neighbouring points merge. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SERIES_MAX_POINTS 512

/* Counters as they stood at one moment. */
struct series_point {
	uint64_t at_ns; /* on any clock that only rises */
	uint64_t cpu_ns;
	uint64_t periods; /* of the CPU limit, in which the target ran */
	uint64_t throttled_periods;
	uint64_t memory_bytes; /* the most that was seen since the point before */
};

/* A zeroed struct is an empty series. */
struct series {
	struct series_point points[SERIES_MAX_POINTS];
	size_t count;
	size_t merges;   /* each point but the ends stands for 2 to this power of readings */
	size_t readings; /* those that the last point stands for */
	uint64_t cpu_limit_millicores; /* 0 for none */
	uint64_t memory_limit_bytes;   /* 0 for none */
};

/* The first reading and the latest are always among the points. */
void series_add(struct series *series, struct series_point reading);

/* Adds the points of a later series of the same target. */
void series_append(struct series *series, const struct series *later);
