#include "format/tree.h"

#include "base/cleanup.h"

#define ROOT 0U

/* A node while the tree grows. A parent's number is below its children's. */
struct branch {
	uint32_t parent;
	uint32_t label;
	uint32_t size;
	uint32_t next_place; /* in tree.nodes, of the next child */
	uint32_t depth;
	struct tree_amount self;
	struct tree_amount total;
};

/* The branch at which a stack ends, when it starts under `base`. */
struct graft {
	uint32_t base;
	uint32_t stack;
	uint32_t branch;
};

struct builder {
	const struct profile *profile;
	const struct format_view *view;
	uint32_t *label_numbers; /* of each frame, then each thread, then each thread's process */
	struct table branches;
	struct table grafts;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->label_numbers);
	table_deinit(&builder->branches);
	table_deinit(&builder->grafts);
}

struct candidate {
	struct label label;
	uint32_t *number;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return label_compare(&a->label, &b->label) ?: (int)a->label.kind - (int)b->label.kind;
}

/* Labels are numbered in sorted order, so that from here on numbers can stand for text. */
static int number_labels(struct builder *builder, struct tree *tree)
{
	const struct profile *profile = builder->profile;
	size_t frames = profile->frames.count;
	size_t threads = profile->threads.count;
	size_t count = 0;
	auto_free struct candidate *candidates =
		calloc(frames + 2 * threads + 1, sizeof(*candidates));

	builder->label_numbers = calloc(frames + 2 * threads + 1, sizeof(*builder->label_numbers));
	tree->labels = calloc(frames + 2 * threads + 1, sizeof(*tree->labels));
	if (!candidates || !builder->label_numbers || !tree->labels)
		return -ENOMEM;

	uint32_t *numbers = builder->label_numbers;
	for (size_t i = 0; i < frames; i++)
		candidates[count++] = (struct candidate){ label_of_frame(profile, i, builder->view),
							  &numbers[i] };
	for (size_t i = 0; i < threads && builder->view->by_thread; i++)
		candidates[count++] =
			(struct candidate){ label_of_thread(profile, i), &numbers[frames + i] };
	for (size_t i = 0; i < threads && builder->view->by_process; i++)
		candidates[count++] = (struct candidate){ label_of_process(profile, i),
							  &numbers[frames + threads + i] };
	qsort(candidates, count, sizeof(*candidates), compare_candidates);

	tree->labels[tree->label_count++] = (struct label){ LABEL_MARK, 0, "all", "" };
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || label_compare(&candidates[i - 1].label, &candidates[i].label) != 0)
			tree->labels[tree->label_count++] = candidates[i].label;
		*candidates[i].number = (uint32_t)tree->label_count - 1;
	}
	return 0;
}

/* Moves `*at` to its child with the label of `source`, an index into label_numbers. */
static int descend(struct builder *builder, size_t source, uint32_t *at)
{
	struct branch key = { .parent = *at, .label = builder->label_numbers[source] };
	const struct branch *child = table_add(&builder->branches, &key);

	if (!child)
		return -ENOMEM;
	*at = table_number(&builder->branches, child);
	return 0;
}

/* Moves `*at` along a stack. Only the frames below the last known graft cost anything. */
static int descend_stack(struct builder *builder, uint32_t stack, uint32_t *at)
{
	uint32_t pending[PROFILE_MAX_DEPTH];
	size_t count = 0;
	struct graft key = { .base = *at, .stack = stack };

	for (; key.stack != PROFILE_NO_STACK;
	     key.stack = profile_stack(builder->profile, key.stack)->caller) {
		const struct graft *known = table_find(&builder->grafts, &key);

		if (known) {
			*at = known->branch;
			break;
		}
		pending[count++] = key.stack;
	}
	while (count > 0) {
		key.stack = pending[--count];

		struct graft *graft = table_add(&builder->grafts, &key);
		if (!graft ||
		    descend(builder, profile_stack(builder->profile, key.stack)->frame, at) < 0)
			return -ENOMEM;
		graft->branch = *at;
	}
	return 0;
}

static void add_amount(struct tree_amount *sum, struct tree_amount amount)
{
	sum->count += amount.count;
	sum->weight += amount.weight;
}

static int add_sample(struct builder *builder, const struct profile_sample *sample)
{
	size_t thread = builder->profile->frames.count + sample->thread;
	size_t process = thread + builder->profile->threads.count;
	uint32_t at = ROOT;

	if ((builder->view->by_process && descend(builder, process, &at) < 0) ||
	    (builder->view->by_thread && descend(builder, thread, &at) < 0) ||
	    descend_stack(builder, sample->stack, &at) < 0)
		return -ENOMEM;

	struct branch *leaf = table_row(&builder->branches, at);
	add_amount(&leaf->self, (struct tree_amount){ sample->count, sample->weight });
	return 0;
}

static int grow_branches(struct builder *builder)
{
	if (!table_add(&builder->branches, &(struct branch){ .parent = ROOT, .label = 0 }))
		return -ENOMEM;
	for (size_t i = 0; i < builder->profile->samples.count; i++)
		if (add_sample(builder, profile_sample(builder->profile, i)) < 0)
			return -ENOMEM;
	table_clear(&builder->grafts);
	return 0;
}

static void sum_branches(const struct table *branches)
{
	for (size_t i = branches->count; i-- > 0;) {
		struct branch *branch = table_row(branches, i);
		struct branch *parent = table_row(branches, branch->parent);

		branch->size++;
		add_amount(&branch->total, branch->self);
		if (i != ROOT) {
			parent->size += branch->size;
			add_amount(&parent->total, branch->total);
		}
	}
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = *(struct branch *const *)left;
	const struct branch *b = *(struct branch *const *)right;

	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	return (a->label > b->label) - (a->label < b->label);
}

/* Sorted by parent and label, each branch comes after its parent and its earlier siblings, which
 * is all that its place depends on. */
static int place_branches(const struct table *branches, struct tree *tree)
{
	auto_free void **sorted = calloc(branches->count, sizeof(*sorted));

	tree->nodes = calloc(branches->count, sizeof(*tree->nodes));
	if (!sorted || !tree->nodes)
		return -ENOMEM;
	for (size_t i = 0; i < branches->count; i++)
		sorted[i] = table_row(branches, i);
	qsort(sorted, branches->count, sizeof(*sorted), compare_branches);

	for (size_t i = 0; i < branches->count; i++) {
		struct branch *branch = sorted[i];
		struct branch *parent = table_row(branches, branch->parent);
		uint32_t place = parent->next_place;

		parent->next_place += branch->size;
		branch->next_place = place + 1;
		branch->depth = i == ROOT ? 0 : parent->depth + 1;
		tree->nodes[place] = (struct tree_node){ branch->label, branch->depth, branch->size,
							 branch->self, branch->total };
	}
	tree->node_count = branches->count;
	return 0;
}

int tree_build(struct tree *tree, const struct profile *profile, const struct format_view *view,
	       struct error *err)
{
	__attribute__((cleanup(builder_deinit))) struct builder builder = { .profile = profile,
									    .view = view };

	*tree = (struct tree){ 0 };
	table_init(&builder.branches, offsetof(struct branch, size), sizeof(struct branch));
	table_init(&builder.grafts, offsetof(struct graft, branch), sizeof(struct graft));
	if (number_labels(&builder, tree) < 0 || grow_branches(&builder) < 0)
		return error_no_memory(err);
	sum_branches(&builder.branches);
	return place_branches(&builder.branches, tree) < 0 ? error_no_memory(err) : 0;
}

void tree_deinit(struct tree *tree)
{
	free(tree->nodes);
	free(tree->labels);
	*tree = (struct tree){ 0 };
}
