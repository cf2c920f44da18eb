#include "format/glossary.h"

#include "base/cleanup.h"

struct row {
	uint64_t hash;
	struct label label;
};

void glossary_init(struct glossary *glossary)
{
	glossary->of_frames = NULL;
	table_init(&glossary->rows, sizeof(uint64_t), sizeof(struct row));
}

void glossary_deinit(struct glossary *glossary)
{
	table_deinit(&glossary->rows);
	free(glossary->of_frames);
}

int glossary_add(struct glossary *glossary, struct label label, uint32_t *ret)
{
	/* Of two labels with one hash, the later takes the next free one. */
	for (uint64_t hash = label_hash(&label, glossary->rows.seed);; hash++) {
		struct row *row = table_add(&glossary->rows, &hash);

		if (!row)
			return -ENOMEM;
		if (!row->label.name)
			row->label = label;
		if (label_compare(&row->label, &label) == 0) {
			*ret = table_number(&glossary->rows, row);
			return 0;
		}
	}
}

uint32_t *glossary_add_frames(struct glossary *glossary, const struct profile *profile,
			      const struct format_view *view)
{
	auto_free uint32_t *numbers = calloc(profile->frames.count + 1, sizeof(*numbers));

	for (size_t i = 0; numbers && i < profile->frames.count; i++)
		if (glossary_add(glossary, label_of_frame(profile, i, view), &numbers[i]) < 0)
			return NULL;
	return pointer_take(&numbers);
}

int glossary_tally(struct glossary *glossary, struct tally *tally, const struct profile *profile,
		   const struct format_view *view, enum tally_detail detail, struct error *err)
{
	glossary_init(glossary);
	glossary->of_frames = glossary_add_frames(glossary, profile, view);
	if (!glossary->of_frames ||
	    tally_build(tally, profile, glossary->of_frames, glossary_count(glossary), detail) < 0)
		return error_no_memory(err);
	return 0;
}

const struct label *glossary_label(const struct glossary *glossary, size_t number)
{
	const struct row *row = table_row(&glossary->rows, number);

	return &row->label;
}
