/* A job's summary in words, for a page that people read. */
#pragma once

#include "format/dossier.h"
#include "job/summary.h"

void facts_add(struct dossier *dossier, const struct job_summary *summary,
	       const struct profile *profile);
