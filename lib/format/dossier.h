/* What a job knows that its profile does not hold, as plain data for the formats that show it. */
#pragma once

#include "format/series.h"
#include "format/sources.h"

#define FACT_NAME_SIZE 96
#define FACT_TEXT_SIZE 512

enum fact_topic {
	FACT_FINDING, /* a sentence that a reader should see first; it has no name */
	FACT_SUBJECT,
	FACT_QUALITY,
	FACT_RESOURCE,
	FACT_PROCESS,
	FACT_TOPIC_COUNT,
};

struct fact {
	enum fact_topic topic;
	char name[FACT_NAME_SIZE];
	char text[FACT_TEXT_SIZE];
};

/* A zeroed struct is an empty dossier. */
struct dossier {
	struct fact *facts;
	size_t fact_count;
	size_t fact_capacity;
	struct series series;
	struct sources sources;
	const char *why_no_source; /* a sentence, if none was looked for */
};

/* The name and the text are cleaned and cut. A fact for which there is no memory is left out. */
printf_like(4, 5) void dossier_add_fact(struct dossier *dossier, enum fact_topic topic,
					const char *name, const char *format, ...);

void dossier_deinit(struct dossier *dossier);
#define auto_dossier __attribute__((cleanup(dossier_deinit)))
