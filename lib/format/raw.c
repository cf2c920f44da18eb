/* Collapsed stacks: one "main (app.py:3);serve (app.py:9) 42" line for each distinct stack. */
#include <inttypes.h>
#include <string.h>

#include "format/tree.h"

/* Turns weights into whole periods. Each rounding error is carried to the next line, so the count
 * of the profile, and of every subtree, is off by less than one. */
struct counter {
	uint64_t period_ns;
	uint64_t weight;
	uint64_t written;
};

static uint64_t counter_add(struct counter *counter, struct tree_amount amount)
{
	uint64_t before = counter->written;

	if (counter->period_ns == 0)
		return amount.count;
	counter->weight += amount.weight;
	counter->written = (counter->weight + counter->period_ns / 2) / counter->period_ns;
	return counter->written - before;
}

static void append_frame(struct buffer *line, const struct label *label)
{
	char text[LABEL_TEXT_SIZE];
	size_t start = line->len;

	buffer_puts(line, label_title(label, text));
	if (*label_place(label, text) != '\0')
		buffer_printf(line, " (%s)", text);
	/* The format has no escapes. */
	for (size_t i = start; i < line->len; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

static int write_raw(const struct profile *profile, const struct format_view *view, FILE *out,
		     struct error *err)
{
	auto_tree struct tree tree = { 0 };
	auto_buffer struct buffer line = { 0 };
	struct counter counter = { .period_ns = profile->period_ns };
	size_t ends[TREE_MAX_LEVELS] = { 0 }; /* of the current stack's frames in `line` */

	int r = tree_build(&tree, profile, view, err);
	if (r < 0)
		return r;
	for (size_t i = 1; i < tree.node_count && !line.failed && !ferror(out); i++) {
		const struct tree_node *node = &tree.nodes[i];
		uint64_t count = counter_add(&counter, tree_self(node));

		line.len = ends[node->depth - 1];
		buffer_puts(&line, node->depth > 1 ? ";" : "");
		append_frame(&line, &tree.labels[node->label]);
		ends[node->depth] = line.len;
		if (count > 0)
			fprintf(out, "%s %" PRIu64 "\n", buffer_text(&line), count);
	}
	return buffer_check(&line, err);
}

const struct format_ops format_raw = {
	.name = "raw",
	.extension = ".folded",
	.media_type = "text/plain; charset=utf-8",
	.write = write_raw,
};
