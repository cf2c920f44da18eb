#include "format/hot.h"

#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "format/label.h"

/* A function is hot if it is charged one part in so many of the whole, or if it is the
 * application's and so much was spent under it. A flat profile still lists its first few. */
#define CHARGED_PARTS 100
#define CALLER_PARTS 20
#define MIN_FUNCTIONS 5

#define NOT_HOT UINT32_MAX

struct function {
	struct profile_frame key; /* with no line */
	struct hot_function hot;
	uint32_t open; /* how often it is on the stack that is being visited */
	uint32_t rank;
	bool is_application;
};

struct line {
	uint32_t function;
	uint32_t open;
	uint64_t self;
	uint64_t total;
};

struct stack {
	union { /* each pass has its own use for it */
		uint64_t weight;
		uint32_t thread; /* the newest that was sampled in or below it */
	};
	uint32_t first_callee; /* 0 for none: the first stack is always a root */
	uint32_t next_callee;  /* of the same caller */
};

struct tally {
	const struct profile *profile;
	struct table functions;
	struct line *lines; /* by frame */
	struct stack *stacks;
};

static void tally_deinit(struct tally *tally)
{
	table_deinit(&tally->functions);
	free(tally->lines);
	free(tally->stacks);
}

static struct line *line_at(const struct tally *tally, size_t stack)
{
	return &tally->lines[profile_stack(tally->profile, stack)->frame];
}

static struct function *function_of(const struct tally *tally, const struct line *line)
{
	return table_row(&tally->functions, line->function);
}

static int find_functions(struct tally *tally)
{
	for (uint32_t i = 0; i < tally->profile->frames.count; i++) {
		struct profile_frame key = *profile_frame(tally->profile, i);

		key.line = 0;
		struct function *function = table_add(&tally->functions, &key);
		if (!function)
			return -ENOMEM;
		function->hot.frame = i;
		function->rank = NOT_HOT;
		function->is_application =
			label_of_frame(tally->profile, i, &(struct format_view){ 0 }).kind ==
			LABEL_APPLICATION;
		tally->lines[i].function = table_number(&tally->functions, function);
	}
	return 0;
}

/* Gives each stack the weight of the samples that end in it. */
static void weigh_stacks(struct tally *tally)
{
	memset(tally->stacks, 0, tally->profile->stacks.count * sizeof(*tally->stacks));
	for (size_t i = 0; i < tally->profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(tally->profile, i);

		tally->stacks[sample->stack].weight += sample->weight;
	}
}

static void sum_self(struct tally *tally)
{
	for (size_t i = 0; i < tally->profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(tally->profile, i);
		struct line *line = line_at(tally, sample->stack);
		struct function *function = function_of(tally, line);

		line->self += sample->weight;
		function->hot.self += sample->weight;
		if (!function->is_application)
			function->hot.charged += sample->weight;
	}
}

/* A library's weight is handed up until it reaches the application. */
static void sum_charged(struct tally *tally)
{
	weigh_stacks(tally);
	for (size_t i = tally->profile->stacks.count; i-- > 0;) {
		struct function *function = function_of(tally, line_at(tally, i));
		uint32_t caller = profile_stack(tally->profile, i)->caller;

		if (function->is_application)
			function->hot.charged += tally->stacks[i].weight;
		else if (caller != PROFILE_NO_STACK)
			tally->stacks[caller].weight += tally->stacks[i].weight;
	}
}

/* Only the outermost of recursive calls adds to a total. */
static void visit(struct tally *tally, uint32_t stack)
{
	struct line *line = line_at(tally, stack);
	struct function *function = function_of(tally, line);

	if (line->open++ == 0)
		line->total += tally->stacks[stack].weight;
	if (function->open++ == 0)
		function->hot.total += tally->stacks[stack].weight;
	for (uint32_t at = tally->stacks[stack].first_callee; at;
	     at = tally->stacks[at].next_callee)
		visit(tally, at);
	line->open--;
	function->open--;
}

static void sum_totals(struct tally *tally)
{
	weigh_stacks(tally);
	for (uint32_t i = (uint32_t)tally->profile->stacks.count; i-- > 0;) {
		uint32_t caller = profile_stack(tally->profile, i)->caller;

		if (caller == PROFILE_NO_STACK) {
			visit(tally, i);
			continue;
		}
		tally->stacks[caller].weight += tally->stacks[i].weight;
		tally->stacks[i].next_callee = tally->stacks[caller].first_callee;
		tally->stacks[caller].first_callee = i;
	}
}

static void find_threads(struct tally *tally)
{
	struct stack *stacks = tally->stacks;

	memset(stacks, 0, tally->profile->stacks.count * sizeof(*stacks));
	for (size_t i = 0; i < tally->profile->samples.count; i++) {
		const struct profile_sample *sample = profile_sample(tally->profile, i);

		stacks[sample->stack].thread = MAX(stacks[sample->stack].thread, sample->thread);
	}
	for (size_t i = tally->profile->stacks.count; i-- > 0;) {
		struct hot_function *hot = &function_of(tally, line_at(tally, i))->hot;
		uint32_t caller = profile_stack(tally->profile, i)->caller;

		hot->thread = MAX(hot->thread, stacks[i].thread);
		if (caller != PROFILE_NO_STACK)
			stacks[caller].thread = MAX(stacks[caller].thread, stacks[i].thread);
	}
}

static bool is_hotter(const struct hot_function *a, const struct hot_function *b)
{
	return a->charged != b->charged ? a->charged > b->charged : a->total > b->total;
}

static bool stands_out(const struct function *function, uint64_t whole)
{
	return function->hot.charged > whole / CHARGED_PARTS ||
	       (function->is_application && function->hot.total > whole / CALLER_PARTS);
}

/* The hottest that is yet to be ranked, or NULL. */
static struct function *next_hottest(const struct tally *tally, bool must_stand_out)
{
	struct function *best = NULL;

	for (size_t i = 0; i < tally->functions.count; i++) {
		struct function *function = table_row(&tally->functions, i);
		bool qualifies = stands_out(function, tally->profile->total_weight) ||
				 (!must_stand_out && function->hot.charged > 0);

		if (qualifies && function->rank == NOT_HOT &&
		    function->key.file != PROFILE_EMPTY_STRING &&
		    (!best || is_hotter(&function->hot, &best->hot)))
			best = function;
	}
	return best;
}

static void rank_functions(const struct tally *tally, struct hot *hot)
{
	while (hot->count < HOT_MAX_FUNCTIONS) {
		struct function *function = next_hottest(tally, hot->count >= MIN_FUNCTIONS);

		if (!function)
			return;
		function->rank = (uint32_t)hot->count;
		hot->functions[hot->count++] = function->hot;
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct hot_line *a = left;
	const struct hot_line *b = right;

	if (a->function != b->function)
		return a->function < b->function ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int list_lines(const struct tally *tally, struct hot *hot)
{
	size_t count = 0;
	size_t capacity = 0;

	for (size_t i = 0; i < tally->profile->frames.count; i++) {
		const struct line *line = &tally->lines[i];
		struct hot_line row = { function_of(tally, line)->rank,
					profile_frame(tally->profile, i)->line, line->self,
					line->total };

		if (row.function == NOT_HOT || row.number == 0 || row.total == 0)
			continue;
		if (array_reserve(&hot->lines, &capacity, count + 1) < 0)
			return -ENOMEM;
		hot->lines[count++] = row;
	}
	if (count > 0)
		qsort(hot->lines, count, sizeof(*hot->lines), compare_lines);
	while (count-- > 0) {
		struct hot_function *function = &hot->functions[hot->lines[count].function];

		function->lines = &hot->lines[count];
		function->line_count++;
	}
	return 0;
}

int hot_find(struct hot *hot, const struct profile *profile)
{
	/* One more than is needed, since room for nothing may come back as NULL. */
	__attribute__((cleanup(tally_deinit))) struct tally tally = {
		.profile = profile,
		.lines = calloc(profile->frames.count + 1, sizeof(struct line)),
		.stacks = calloc(profile->stacks.count + 1, sizeof(struct stack)),
	};

	*hot = (struct hot){ 0 };
	table_init(&tally.functions, sizeof(struct profile_frame), sizeof(struct function));
	if (!tally.lines || !tally.stacks || find_functions(&tally) < 0)
		return -ENOMEM;
	sum_self(&tally);
	sum_charged(&tally);
	sum_totals(&tally);
	find_threads(&tally);
	rank_functions(&tally, hot);
	return list_lines(&tally, hot);
}

void hot_deinit(struct hot *hot)
{
	free(hot->lines);
	*hot = (struct hot){ 0 };
}
