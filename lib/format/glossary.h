/* Distinct labels, numbered from 0 as they are added. The numbers serve as a tally's groups. */
#pragma once

#include "format/label.h"
#include "profile/tally.h"

struct glossary {
	struct table rows;
	uint32_t *of_frames; /* after glossary_tally, the number of each frame's label */
};

void glossary_init(struct glossary *glossary);
/* Also takes a zeroed one. */
void glossary_deinit(struct glossary *glossary);
#define auto_glossary __attribute__((cleanup(glossary_deinit)))

/* Finds or adds a label, whose strings must outlive the glossary. Returns 0 or -ENOMEM. */
must_check int glossary_add(struct glossary *glossary, struct label label, uint32_t *ret);

/* Adds the label of each frame. Returns their numbers, for the caller to free, or NULL. */
uint32_t *glossary_add_frames(struct glossary *glossary, const struct profile *profile,
			      const struct format_view *view);

/* Starts a glossary of the profile's frames, and tallies by it. Both need their deinit, even after
 * a failure. */
must_check int glossary_tally(struct glossary *glossary, struct tally *tally,
			      const struct profile *profile, const struct format_view *view,
			      enum tally_detail detail, struct error *err);

const struct label *glossary_label(const struct glossary *glossary, size_t number);

static inline size_t glossary_count(const struct glossary *glossary)
{
	return glossary->rows.count;
}
