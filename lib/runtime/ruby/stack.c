#include "runtime/ruby/stack.h"

#include <stdio.h>

#include "base/clock.h"
#include "runtime/ruby/environment.h"

/* In a longer time, a frame that was sound may have returned, or its code have been replaced. */
#define PROMPT_NS (100 * NS_PER_US)

/* A raw frame holds the rows of its code and of its method, each plus one or else 0, and a line. */
#define METHOD_SHIFT 32

struct named_frame {
	struct raw_frame frame;
	uint32_t number;
};

struct walk {
	struct ruby_stacks *stacks;
	struct ruby_frames *frames;
	struct raw_stack *stack;
	struct ruby_site *site; /* of the latest frame in Ruby */
	bool is_in_c;           /* a frame in C has come since */
	bool is_placeless;      /* that frame's next instruction is not known */
	bool is_in_internal; /* the last frame shown passes for C, and hides the C that it calls */
};

/* What is known of one frame. */
struct step {
	uint64_t code, method; /* as in a raw frame */
	struct ruby_routine routine;
	bool is_expected; /* by its caller */
};

void ruby_stacks_init(struct ruby_stacks *stacks, const struct ruby_image *image)
{
	ruby_catalog_init(&stacks->catalog, image);
	ruby_sites_init(&stacks->sites);
	table_init(&stacks->named, sizeof(struct raw_frame), sizeof(struct named_frame));
}

void ruby_stacks_clear(struct ruby_stacks *stacks)
{
	ruby_catalog_clear(&stacks->catalog);
	table_clear(&stacks->sites);
	table_clear(&stacks->named);
}

size_t ruby_stacks_memory(const struct ruby_stacks *stacks)
{
	return ruby_catalog_memory(&stacks->catalog) + table_memory(&stacks->sites) +
	       table_memory(&stacks->named);
}

static uint64_t row_of(const struct walk *walk, const struct ruby_entry *entry)
{
	return (uint64_t)table_number(&walk->stacks->catalog.entries, entry) + 1;
}

static struct ruby_entry *entry_at(const struct ruby_stacks *stacks, uint64_t row)
{
	return row ? table_row(&stacks->catalog.entries, row - 1) : NULL;
}

static bool site_calls(const struct walk *walk, uint64_t name_hash)
{
	const struct ruby_site *site = walk->site;

	return site && !walk->is_in_c &&
	       (site->call == RUBY_CALLS_ANYTHING ||
		(site->call == RUBY_CALLS_BY_NAME && site->callee_hash == name_hash));
}

static bool expects_code(const struct walk *walk, const struct ruby_entry *code)
{
	const struct ruby_site *site = walk->site;

	if (!site || !walk->is_in_c)
		return site_calls(walk, code->routine.name_hash);
	if (code->routine.is_block)
		return site->passes_block && (!site->block || site->block == code->address);
	return strcmp(code->name, "initialize") == 0 && site->callee_hash == ruby_hash("new");
}

/* A brief call's environment is gone before it can be read. Its site then stands witness. */
static int find_function(struct walk *walk, struct ruby_frame frame, struct step *step)
{
	struct ruby_catalog *catalog = &walk->stacks->catalog;
	struct ruby_entry *method;
	int r = -EINVAL;

	if (ruby_environment_sort(catalog->image, frame.environment) == RUBY_FRAME_FUNCTION)
		r = ruby_environment_method(catalog, frame.environment, &method);
	if (r == 0 && method->routine.method_code)
		r = -EINVAL;
	step->is_expected = r == 0 && site_calls(walk, method->routine.called_hash);

	struct ruby_site *site = walk->is_in_c ? NULL : walk->site;
	if (r == 0)
		step->method = row_of(walk, method);
	if (!site || site->call != RUBY_CALLS_BY_NAME || r == -ENOMEM)
		return r;
	if (step->is_expected) {
		site->last_function = method->address;
	} else if (site->last_function &&
		   ruby_catalog_get(catalog, site->last_function, RUBY_METHOD, &method) == 0 &&
		   site_calls(walk, method->routine.called_hash)) {
		*step = (struct step){ .method = row_of(walk, method), .is_expected = true };
		return 0;
	}
	return r;
}

/* The same goes for the class of a method in Ruby, whose code remembers it. */
static uint64_t find_owner(struct walk *walk, struct ruby_frame frame, const struct step *step)
{
	struct ruby_catalog *catalog = &walk->stacks->catalog;
	uint64_t wanted = step->routine.method_code;
	struct ruby_entry *method;

	if (ruby_environment_method(catalog, frame.environment, &method) < 0 ||
	    method->routine.method_code != wanted) {
		uint64_t last = entry_at(walk->stacks, step->code)->last_method;

		if (!last || ruby_catalog_get(catalog, last, RUBY_METHOD, &method) < 0 ||
		    method->routine.method_code != wanted)
			return 0;
	}
	entry_at(walk->stacks, step->code)->last_method = method->address;
	return row_of(walk, method);
}

static int find_code(struct walk *walk, struct ruby_frame frame, struct step *step)
{
	struct ruby_entry *code;

	int r = ruby_catalog_get(&walk->stacks->catalog, frame.code, RUBY_CODE, &code);
	if (r < 0)
		return r;
	step->code = row_of(walk, code);
	step->routine = code->routine;
	step->is_expected = expects_code(walk, code);
	if (step->routine.method_code) {
		step->method = find_owner(walk, frame, step);
		step->is_expected &= step->method != 0;
	}
	return 0;
}

/* Those that the interpreter makes for its own ends. But compiled code, too, may not yet have
 * written its next instruction. */
static bool is_hidden(const struct walk *walk, struct ruby_frame frame)
{
	if (frame.next && frame.code)
		return false;

	uint32_t sort = ruby_environment_sort(walk->frames->image, frame.environment);
	if (!frame.code)
		return sort == RUBY_FRAME_DUMMY;
	return (sort != RUBY_FRAME_METHOD && sort != RUBY_FRAME_BLOCK) ||
	       (ruby_flags(walk->frames->image, frame.code) & RUBY_KIND_MASK) != RUBY_CODE;
}

/* Adds a frame as this version's own backtrace would. */
static void show(struct walk *walk, const struct step *step, uint32_t line)
{
	const struct ruby_layout *layout = walk->frames->image->layout;
	struct raw_stack *stack = walk->stack;
	bool is_internal = layout->style.hides_internal && step->routine.is_internal;

	if (walk->is_in_internal && (is_internal || !step->code))
		return;
	walk->is_in_internal = is_internal;
	if (layout->style.hides_rescue && step->routine.is_clause && stack->depth > 0)
		stack->frames[stack->depth - 1].position = line;
	else
		stack->frames[stack->depth++] =
			(struct raw_frame){ step->code | step->method << METHOD_SHIFT,
					    is_internal ? 0 : line };
}

static int enter(struct walk *walk, struct ruby_frame frame, const struct step *step)
{
	walk->is_in_c = !step->code;
	if (walk->is_in_c) {
		show(walk, step, 0);
		return 0;
	}

	/* Compiled code writes its place only when it calls. */
	walk->is_placeless = !ruby_routine_holds(&step->routine, frame.next);
	walk->site = NULL;
	if (!walk->is_placeless) {
		walk->site = ruby_sites_get(&walk->stacks->sites, walk->frames->image,
					    entry_at(walk->stacks, step->code), frame.next);
		if (!walk->site)
			return -ENOMEM;
	}
	show(walk, step, walk->site ? walk->site->line : step->routine.first_line);
	return 0;
}

/* Returns 1 if the stack ends before this frame. */
static int take_frame(struct walk *walk, size_t level)
{
	struct ruby_frame frame = ruby_frames_at(walk->frames, level);
	struct step step = { 0 };

	if (is_hidden(walk, frame))
		return 0;

	int r = frame.code ? find_code(walk, frame, &step) : find_function(walk, frame, &step);
	if (r == -ENOMEM)
		return r;
	if (r == 0 && (step.is_expected || walk->stack->depth == 0))
		return enter(walk, frame, &step);
	if (!ruby_frames_stand(walk->frames, level))
		return 1;
	return walk->is_placeless ? -EINVAL : r ?: enter(walk, frame, &step);
}

int ruby_stacks_read(struct ruby_stacks *stacks, uint64_t thread, uint64_t context,
		     struct raw_stack *ret)
{
	/* Too large for the stack, and one serves every process. */
	static struct ruby_frames frames;
	struct ruby_catalog *catalog = &stacks->catalog;
	struct walk walk = { .stacks = stacks, .frames = &frames, .stack = ret };
	uint64_t serials = catalog->serials;

	ruby_refresh();
	catalog->now_ns = MAX(clock_monotonic_ns(), catalog->now_ns + 1);
	int r = ruby_frames_copy(&frames, catalog->image, thread, context);
	if (r < 0)
		return r;

	/* The innermost environment is the first to go, so it is fetched first. */
	struct ruby_frame innermost = ruby_frames_at(&frames, frames.count - 1);
	if (!innermost.code || catalog->image->layout->class.path != RUBY_ABSENT)
		ruby_word(catalog->image, innermost.environment);

	ret->depth = 0;
	for (size_t level = 0; level < frames.count && r == 0; level++)
		r = take_frame(&walk, level);
	ret->truncated = frames.truncated;
	ret->epoch = catalog->changes;
	if (r < 0 || ret->depth == 0)
		return r < 0 ? r : r > 0 ? -EAGAIN : -ENOENT;

	bool is_doubtful = r > 0 || catalog->serials != serials;
	return is_doubtful && clock_monotonic_ns() > catalog->now_ns + PROMPT_NS ? -ESTALE : 0;
}

static int add_frame(const struct ruby_stacks *stacks, struct raw_frame raw,
		     struct profile *profile, uint32_t *ret)
{
	const struct ruby_entry *code = entry_at(stacks, (uint32_t)raw.code);
	const struct ruby_entry *method = entry_at(stacks, raw.code >> METHOD_SHIFT);
	const struct ruby_entry *named = code ?: method;
	struct profile_frame frame = { 0 };
	char name[2 * RUBY_TEXT_SIZE];

	if (!named || !named->name || (method && !method->origin))
		return -EAGAIN;
	snprintf(name, sizeof(name), "%.*s%s%s", named->routine.base_at, named->name,
		 method ? method->origin : "", named->name + named->routine.base_at);

	int r = profile_add_string(profile, name, strlen(name), &frame.function);
	if (r == 0 && code &&
	    !(code->routine.is_internal && stacks->catalog.image->layout->style.hides_internal)) {
		frame.line = raw.position;
		frame.first_line = code->routine.first_line;
		r = profile_add_string(profile, code->origin, strlen(code->origin), &frame.file);
	}
	return r < 0 ? r : profile_add_frame(profile, frame, ret);
}

int ruby_stacks_name(struct ruby_stacks *stacks, struct raw_frame frame, struct profile *profile,
		     uint32_t *ret)
{
	if (stacks->named_epoch != stacks->catalog.changes)
		table_clear(&stacks->named);
	stacks->named_epoch = stacks->catalog.changes;

	struct named_frame *known = table_find(&stacks->named, &frame);
	if (known) {
		*ret = known->number;
		return 0;
	}

	int r = add_frame(stacks, frame, profile, ret);
	if (r == 0 && (known = table_add(&stacks->named, &frame)))
		known->number = *ret;
	return r;
}
