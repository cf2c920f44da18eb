/* A flame graph as one SVG file: a picture where scripts are off, and a page where they run. */
#include <string.h>

#include "base/clock.h"
#include "format/caption.h"
#include "format/flame.h"
#include "format/template.h"

/* In pixels, as flamegraph.svg has them. */
#define PAGE_WIDTH 1200
#define MARGIN 16
#define HEADER_HEIGHT 100
#define NOTICE_HEIGHT 72

#define HEADING_CELLS 100

static const char page_template[] = {
#include "lib/format/flamegraph.svg.inc"
};
static const char page_style[] = {
#include "lib/format/flamegraph.css.inc"
};
static const char page_script[] = {
#include "lib/format/flamegraph.js.inc"
};

static const char *const if_empty[PROFILE_MODE_COUNT] = {
	[PROFILE_CPU] = "No samples. If the code was waiting rather than running, record in wall "
			"mode to see where.",
	[PROFILE_WALL] = "No samples were taken.",
	[PROFILE_GIL] = "No thread was seen holding the GIL.",
	[PROFILE_MEMORY] = "Resident memory did not grow.",
};

struct data_slot {
	const struct tree *tree;
	int *result;
	struct error *err;
};

static void write_totals(const void *context, FILE *out)
{
	const struct profile *profile = context;
	char text[CAPTION_SIZE];
	char start[TIMESTAMP_SIZE];

	fprintf(out, "%s of %s", caption_weight(profile->mode, profile->total_weight, text),
		caption_quantity(profile->mode));
	fprintf(out, " \u00b7 %s", caption_count(profile->total_count, "sample", text));
	if (profile->period_ns > 0)
		fprintf(out, " at %.0f Hz", 1 / clock_seconds(profile->period_ns));
	if (profile->duration_ns > 0)
		fprintf(out, " \u00b7 recorded for %s", caption_time(profile->duration_ns, text));
	if (profile->start_wall_ns > 0) {
		timestamp_format(profile->start_wall_ns, start);
		fprintf(out, " \u00b7 %.10s %.8s UTC", start, start + strlen("2026-12-25T"));
	}
}

static void write_boxes(const void *flame, FILE *out)
{
	flame_draw(flame, out);
}

static void write_data(const void *context, FILE *out)
{
	const struct data_slot *slot = context;

	*slot->result = flame_data(slot->tree, out, slot->err);
}

/* A flame graph is taken to be of time unless it says otherwise. */
static void make_heading(const struct profile *profile, char out[PROFILE_TITLE_SIZE])
{
	char whole[2 * PROFILE_TITLE_SIZE];
	char bytes[CAPTION_SIZE];

	if (profile->mode == PROFILE_MEMORY)
		snprintf(whole, sizeof(whole), "Growth of %s%s%s",
			 caption_bytes(profile->total_weight, bytes), *profile->title ? " in " : "",
			 profile->title);
	else
		snprintf(whole, sizeof(whole), "%s",
			 *profile->title ? profile->title : "Flame graph");
	caption_fit(whole, HEADING_CELLS, out, PROFILE_TITLE_SIZE);
}

static int write_page(const struct profile *profile, const struct flame *flame, FILE *out,
		      struct error *err)
{
	int r = 0;
	const struct data_slot data = { flame->tree, &r, err };
	uint32_t graph_height =
		flame->row_count ? flame->row_count * FLAME_ROW_HEIGHT : NOTICE_HEIGHT;
	char heading[PROFILE_TITLE_SIZE];
	char height[CAPTION_SIZE];

	make_heading(profile, heading);
	snprintf(height, sizeof(height), "%u", HEADER_HEIGHT + graph_height + MARGIN);

	const struct template_slot slots[] = {
		{ "height", .text = height },
		{ "heading", .text = heading },
		{ "totals", .write = write_totals, .context = profile },
		{ "notice", .text = flame->row_count ? "" : if_empty[profile->mode] },
		{ "boxes", .write = write_boxes, .context = flame },
		{ "data", .write = write_data, .context = &data },
		{ "flame_style", .text = flame_style, .is_markup = true },
		{ "page_style", .text = page_style, .is_markup = true },
		{ "flame_script", .text = flame_script, .is_markup = true },
		{ "page_script", .text = page_script, .is_markup = true },
		{ 0 },
	};
	template_write(out, page_template, slots);
	return r;
}

static int write_flamegraph(const struct profile *profile, const struct format_view *view,
			    FILE *out, struct error *err)
{
	auto_tree struct tree tree = { 0 };
	struct format_view with_states = *view;

	with_states.by_state = true;
	int r = tree_build(&tree, profile, &with_states, err);
	if (r < 0)
		return r;

	struct flame flame = flame_lay_out(&tree, PAGE_WIDTH - 2 * MARGIN);
	return write_page(profile, &flame, out, err);
}

const struct format_ops format_flamegraph = {
	.name = "flamegraph",
	.extension = ".svg",
	.media_type = "image/svg+xml",
	.write = write_flamegraph,
};
