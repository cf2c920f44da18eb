#include "runtime/python/tasks.h"

#include "base/clock.h"
#include "base/cycle.h"
#include "base/text.h"
#include "runtime/python/stack.h"

#define WORD sizeof(uint64_t)
#define BATCH 256 /* entries of a set, which are a key and a hash, in a read */
#define MAX_SET_SLOTS (16 * RUNTIME_MAX_TASKS)
#define KNOWN_TYPES 16

enum awaitable {
	AWAITABLE_NONE,
	AWAITABLE_GENERATOR, /* it has a frame */
	AWAITABLE_WRAPPER,   /* its first field is what it stands for */
};

struct walk {
	const struct python_image *image;
	struct python_codes *codes;
	const struct task_visitor *visitor;
	uint64_t now_ns;
	size_t seen;
	struct {
		uint64_t type;
		enum awaitable kind;
	} types[KNOWN_TYPES];
	size_t types_met;
};

void python_tasks_init(struct python_tasks *tasks)
{
	python_global_init(&tasks->registry, "asyncio.tasks", "_scheduled_tasks", "_all_tasks");
}

void python_tasks_deinit(struct python_tasks *tasks)
{
	python_global_deinit(&tasks->registry);
}

static enum awaitable classify_by_name(const char *name)
{
	static const struct {
		const char *name;
		enum awaitable kind;
	} kinds[] = {
		{ "coroutine", AWAITABLE_GENERATOR },
		{ "generator", AWAITABLE_GENERATOR },
		{ "async_generator", AWAITABLE_GENERATOR },
		{ "coroutine_wrapper", AWAITABLE_WRAPPER },
		{ "async_generator_asend", AWAITABLE_WRAPPER },
		{ "async_generator_athrow", AWAITABLE_WRAPPER },
		{ "anext_awaitable", AWAITABLE_WRAPPER },
	};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (strcmp(name, kinds[i].name) == 0)
			return kinds[i].kind;
	return AWAITABLE_NONE;
}

static enum awaitable classify(struct walk *walk, uint64_t object)
{
	uint64_t type =
		object ? python_word(walk->image, object + walk->image->layout.object.type) : 0;
	char name[PYTHON_TYPE_NAME_SIZE];

	for (size_t i = 0; i < KNOWN_TYPES; i++)
		if (walk->types[i].type == type)
			return walk->types[i].kind;
	if (!type)
		return AWAITABLE_NONE;

	size_t slot = walk->types_met++ % KNOWN_TYPES;
	walk->types[slot].type = type;
	walk->types[slot].kind = classify_by_name(python_type_name(walk->image, object, name));
	return walk->types[slot].kind;
}

static bool is_suspended(const struct python_image *image, uint64_t generator)
{
	const struct python_layout *layout = &image->layout;
	uint8_t state;

	return target_read(image->target, generator + layout->generator.state, &state, 1) == 0 &&
	       state >= layout->value.first_suspended && state <= layout->value.last_suspended;
}

/* It is on top of the value stack; in 3.15, under a slot that holds no object. */
static uint64_t find_awaited(const struct python_image *image, const struct python_frame *frame)
{
	uint64_t slots[2];

	if (target_read(image->target, frame->top - sizeof(slots), slots, sizeof(slots)) < 0)
		return 0;
	return python_untag(slots[1]) && (slots[1] & 3) != 3 ? python_untag(slots[1])
							     : python_untag(slots[0]);
}

/* Returns -ENOENT for a task that is running, has ended or is yet to start. */
static int follow_awaits(struct walk *walk, uint64_t object, struct raw_stack *stack)
{
	const struct python_layout *layout = &walk->image->layout;
	struct cycle_watch watch = { 0 };

	stack->depth = 0;
	for (enum awaitable kind; (kind = classify(walk, object)) != AWAITABLE_NONE;) {
		struct python_frame frame;

		if (cycle_is_closed(&watch, object) || watch.steps > RAW_STACK_MAX_DEPTH)
			return -EINVAL;
		if (kind == AWAITABLE_WRAPPER) {
			object = python_word(walk->image, object + layout->object.size);
			continue;
		}
		/* An asynchronous generator that awaits is suspended too. */
		if (!is_suspended(walk->image, object))
			break;

		int r = python_frame_read(walk->image, object + layout->generator.frame, &frame);
		if (r == 0)
			r = python_frame_place(&frame, walk->codes, walk->now_ns,
					       &stack->frames[stack->depth++]);
		if (r < 0)
			return r;
		object = find_awaited(walk->image, &frame);
	}
	return stack->depth > 0 ? 0 : -ENOENT;
}

/* A name that asyncio made up is a number, or "Task-" and one, and would only split the profile. */
static const char *read_given_name(const struct python_image *image, uint64_t name,
				   char out[PROFILE_MAX_STRING + 1])
{
	uint64_t number;

	if (!python_type_is(image, name, "str") || python_read_string(image, name, out) < 0)
		return NULL;
	return text_after(out, "Task-") && text_to_u64(text_after(out, "Task-"), &number) == 0
		       ? NULL
		       : out;
}

static int visit_task(struct walk *walk, uint64_t task)
{
	const struct python_image *image = walk->image;
	const struct task_visitor *visitor = walk->visitor;
	uint64_t coroutine = python_word(image, task + image->layout.task.coroutine);
	uint64_t name = python_word(image, task + image->layout.task.name);
	char text[PROFILE_MAX_STRING + 1];

	/* The version of Task that is written in Python. */
	if (classify(walk, coroutine) == AWAITABLE_NONE) {
		coroutine = python_attribute(image, task, "_coro");
		name = python_attribute(image, task, "_name");
	}

	walk->seen++;
	int r = follow_awaits(walk, coroutine, visitor->stack);
	if (r == -ENOENT || r == -ENOMEM)
		return r == -ENOENT ? 0 : r;
	return visitor->visit(visitor->context, r,
			      r < 0 ? NULL : read_given_name(image, name, text));
}

static int visit_registered(struct walk *walk, uint64_t registry)
{
	const struct python_image *image = walk->image;
	uint64_t set = python_attribute(image, registry, "data");
	uint64_t table = set ? python_word(image, set + image->layout.set.table) : 0;
	size_t slots =
		table ? MIN(python_word(image, set + image->layout.set.mask), MAX_SET_SLOTS) + 1
		      : 0;
	uint64_t batch[2 * BATCH];
	int r = 0;

	for (size_t i = 0; r == 0 && i < slots && walk->seen < RUNTIME_MAX_TASKS; i++) {
		if (i % BATCH == 0 && target_read(image->target, table + 2 * i * WORD, batch,
						  2 * MIN(slots - i, BATCH) * WORD) < 0)
			break;

		/* A deleted entry has the hash -1. A weak reference starts with its object. */
		const uint64_t *entry = batch + 2 * (i % BATCH);
		if (entry[0] && entry[1] != UINT64_MAX)
			r = visit_task(walk,
				       python_word(image, entry[0] + image->layout.object.size));
	}
	return r;
}

/* From 3.14 each thread has a ring of the tasks that it made. */
static int visit_ring(struct walk *walk, uint64_t head)
{
	struct cycle_watch watch = { 0 };
	int r = 0;

	for (uint64_t node = python_word(walk->image, head);
	     r == 0 && node && node != head && walk->seen < RUNTIME_MAX_TASKS &&
	     !cycle_is_closed(&watch, node);
	     node = python_word(walk->image, node))
		r = visit_task(walk, node - walk->image->layout.task.node);
	return r;
}

int python_tasks_visit(struct python_tasks *tasks, const struct python_threads *threads,
		       struct python_codes *codes, const struct task_visitor *visitor)
{
	const struct python_image *image = codes->image;
	struct walk walk = { image, codes, visitor, .now_ns = clock_monotonic_ns() };
	int r = 0;

	if (!field_exists(image->layout.task.coroutine))
		return -ENOTSUP;
	for (size_t i = 0; r == 0 && i < threads->count; i++) {
		const struct python_thread *state = &threads->items[i];

		if (i == 0 || state->interpreter != state[-1].interpreter)
			r = visit_registered(&walk, python_global_get(&tasks->registry, image,
								      state->interpreter));
		if (r == 0 && field_exists(image->layout.thread.tasks))
			r = visit_ring(&walk, state->address + image->layout.thread.tasks);
	}
	return r;
}
