/* The five fields of a Kubernetes CronJob's schedule, on a calendar that has no time zone.
 * Times are seconds since 1970 by the local clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define CRON_FIELD_COUNT 5
#define CRON_NEVER INT64_MAX

/* Bit N of a field is set if the value N matches. */
struct cron {
	uint64_t minutes;
	uint64_t hours;
	uint64_t days;
	uint64_t months;
	uint64_t weekdays;
	bool either_day; /* a date matches by its day or its weekday, and need not by both */
};

/* Refuses fields that no date matches. Writes *ret only on success. */
must_check int cron_parse(const char *const fields[CRON_FIELD_COUNT], struct cron *ret,
			  struct error *err);

/* The first match at or after `time`, which may not be negative. */
int64_t cron_next(const struct cron *cron, int64_t time);

/* The fewest seconds between two matches. */
int64_t cron_shortest_gap(const struct cron *cron);

bool cron_names_every_hour(const struct cron *cron);
