#include "format/tree.h"

#include "base/cleanup.h"

#define ROOT 0U

/* A node while the tree grows. A parent's number is below its children's. */
struct branch {
	uint32_t parent;
	uint32_t label;
	uint32_t descendants;
	uint32_t place; /* in tree.nodes */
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
	uint32_t *frame_labels;
	uint32_t *thread_labels;
	uint32_t *process_labels; /* for each thread */
	uint32_t cut_label;
	uint32_t *leaves; /* the branch of each sample */
	struct table branches;
	struct table grafts;
};

static void builder_deinit(struct builder *builder)
{
	free(builder->frame_labels);
	free(builder->thread_labels);
	free(builder->process_labels);
	free(builder->leaves);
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

static size_t list_candidates(struct builder *builder, struct candidate *candidates)
{
	const struct profile *profile = builder->profile;
	const struct format_view *view = builder->view;
	struct candidate *next = candidates;

	for (size_t i = 0; i < profile->frames.count; i++)
		*next++ = (struct candidate){ label_of_frame(profile, i, view),
					      &builder->frame_labels[i] };
	for (size_t i = 0; i < profile->threads.count && view->by_thread; i++)
		*next++ = (struct candidate){ label_of_thread(profile, i),
					      &builder->thread_labels[i] };
	for (size_t i = 0; i < profile->threads.count && view->by_process; i++)
		*next++ = (struct candidate){ label_of_process(profile, i),
					      &builder->process_labels[i] };
	return (size_t)(next - candidates);
}

static uint32_t add_label(struct tree *tree, struct label label)
{
	tree->labels[tree->label_count] = label;
	return (uint32_t)tree->label_count++;
}

/* Labels are numbered in sorted order, so that from here on numbers can stand for text. */
static int number_labels(struct builder *builder, struct tree *tree)
{
	size_t most = builder->profile->frames.count + 2 * builder->profile->threads.count + 2;
	auto_free struct candidate *candidates = calloc(most, sizeof(*candidates));

	tree->labels = calloc(most, sizeof(*tree->labels));
	if (!candidates || !tree->labels)
		return -ENOMEM;

	size_t count = list_candidates(builder, candidates);
	uint32_t number = add_label(tree, (struct label){ LABEL_MARK, 0, "all", "" });

	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || label_compare(&candidates[i - 1].label, &candidates[i].label) != 0)
			number = add_label(tree, candidates[i].label);
		*candidates[i].number = number;
	}
	builder->cut_label = add_label(tree, (struct label){ LABEL_MARK, 0, TREE_CUT_MARK, "" });
	return 0;
}

/* Moves `*at` to its child with this label. */
static int descend(struct builder *builder, uint32_t label, uint32_t *at)
{
	struct branch key = { .parent = *at, .label = label };
	const struct branch *child = table_add(&builder->branches, &key);

	if (!child)
		return -ENOMEM;
	*at = table_number(&builder->branches, child);
	return 0;
}

/* Moves `*at` along a stack. Only the frames below the last known graft cost anything. */
static int descend_stack(struct builder *builder, uint32_t stack, uint32_t *at)
{
	const struct profile *profile = builder->profile;
	struct graft key = { .base = *at, .stack = stack };
	uint32_t pending[PROFILE_MAX_DEPTH];
	size_t count = 0;

	for (; key.stack != PROFILE_NO_STACK;
	     key.stack = profile_stack(profile, key.stack)->caller) {
		const struct graft *known = table_find(&builder->grafts, &key);

		if (known) {
			*at = known->branch;
			break;
		}
		pending[count++] = key.stack;
	}
	while (count > 0) {
		if (builder->grafts.count == TREE_MAX_FRAMES)
			return descend(builder, builder->cut_label, at);
		key.stack = pending[--count];

		uint32_t label = builder->frame_labels[profile_stack(profile, key.stack)->frame];
		struct graft *graft = table_add(&builder->grafts, &key);
		if (!graft || descend(builder, label, at) < 0)
			return -ENOMEM;
		graft->branch = *at;
	}
	return 0;
}

static int grow_branches(struct builder *builder)
{
	const struct format_view *view = builder->view;

	/* The root is its own parent. */
	if (!table_add(&builder->branches, &(struct branch){ .parent = ROOT, .label = 0 }))
		return -ENOMEM;
	for (size_t i = 0; i < builder->profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(builder->profile, i);
		uint32_t at = ROOT;

		if ((view->by_process &&
		     descend(builder, builder->process_labels[sample->thread], &at) < 0) ||
		    (view->by_thread &&
		     descend(builder, builder->thread_labels[sample->thread], &at) < 0) ||
		    descend_stack(builder, sample->stack, &at) < 0)
			return -ENOMEM;
		builder->leaves[i] = at;
	}
	table_clear(&builder->grafts);
	return 0;
}

static struct branch *branch_at(const struct builder *builder, size_t number)
{
	return table_row(&builder->branches, number);
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = *(void *const *)left;
	const struct branch *b = *(void *const *)right;

	if (a->parent != b->parent)
		return a->parent < b->parent ? -1 : 1;
	return (a->label > b->label) - (a->label < b->label);
}

/* Sorted by parent and label, each branch comes after its parent and its earlier siblings, which
 * is all that its place depends on. */
static int place_branches(const struct builder *builder)
{
	size_t count = builder->branches.count;
	auto_free void **sorted = calloc(count, sizeof(*sorted));

	if (!sorted)
		return -ENOMEM;
	for (size_t i = count - 1; i != ROOT; i--) {
		struct branch *branch = branch_at(builder, i);

		branch_at(builder, branch->parent)->descendants += 1 + branch->descendants;
		sorted[i] = branch;
	}
	sorted[ROOT] = branch_at(builder, ROOT);
	qsort(sorted, count, sizeof(*sorted), compare_branches);

	for (size_t i = 1; i < count; i++) {
		const struct branch *before = sorted[i - 1];
		struct branch *branch = sorted[i];

		if (i > 1 && before->parent == branch->parent)
			branch->place = before->place + 1 + before->descendants;
		else
			branch->place = branch_at(builder, branch->parent)->place + 1;
	}
	return 0;
}

static struct tree_node *node_of(const struct builder *builder, const struct tree *tree,
				 size_t branch)
{
	return &tree->nodes[branch_at(builder, branch)->place];
}

static void add_to_total(struct tree_node *node, uint64_t count, uint64_t weight)
{
	node->total.count += count;
	node->total.weight += weight;
}

static int fill_nodes(const struct builder *builder, struct tree *tree)
{
	tree->nodes = calloc(builder->branches.count, sizeof(*tree->nodes));
	if (!tree->nodes)
		return -ENOMEM;
	tree->node_count = builder->branches.count;

	for (size_t i = 0; i < tree->node_count; i++) {
		const struct branch *branch = branch_at(builder, i);

		tree->nodes[branch->place] = (struct tree_node){
			.label = branch->label,
			.depth = i == ROOT ? 0 : node_of(builder, tree, branch->parent)->depth + 1,
			.size = 1 + branch->descendants,
		};
	}
	for (size_t i = 0; i < builder->profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(builder->profile, i);

		add_to_total(node_of(builder, tree, builder->leaves[i]), sample->count,
			     sample->weight);
	}
	for (size_t i = tree->node_count - 1; i != ROOT; i--) {
		struct tree_amount total = node_of(builder, tree, i)->total;

		add_to_total(node_of(builder, tree, branch_at(builder, i)->parent), total.count,
			     total.weight);
	}
	return 0;
}

int tree_build(struct tree *tree, const struct profile *profile, const struct format_view *view,
	       struct error *err)
{
	/* One more than is needed, since room for nothing may come back as NULL. */
	__attribute__((cleanup(builder_deinit))) struct builder builder = {
		.profile = profile,
		.view = view,
		.frame_labels = calloc(profile->frames.count + 1, sizeof(uint32_t)),
		.thread_labels = calloc(profile->threads.count + 1, sizeof(uint32_t)),
		.process_labels = calloc(profile->threads.count + 1, sizeof(uint32_t)),
		.leaves = calloc(profile->samples.count + 1, sizeof(uint32_t)),
	};

	*tree = (struct tree){ 0 };
	table_init(&builder.branches, offsetof(struct branch, descendants), sizeof(struct branch));
	table_init(&builder.grafts, offsetof(struct graft, branch), sizeof(struct graft));
	if (!builder.frame_labels || !builder.thread_labels || !builder.process_labels ||
	    !builder.leaves || number_labels(&builder, tree) < 0 || grow_branches(&builder) < 0 ||
	    place_branches(&builder) < 0 || fill_nodes(&builder, tree) < 0)
		return error_no_memory(err);
	return 0;
}

struct tree_amount tree_self(const struct tree_node *node)
{
	struct tree_amount self = node->total;

	for (const struct tree_node *child = node + 1; child < node + node->size;
	     child += child->size) {
		self.count -= child->total.count;
		self.weight -= child->total.weight;
	}
	return self;
}

void tree_deinit(struct tree *tree)
{
	free(tree->nodes);
	free(tree->labels);
	*tree = (struct tree){ 0 };
}
