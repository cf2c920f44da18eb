#include "runtime/python/frames.h"

#define CHUNK_SIZE (16 * KIB) /* unless one frame needs more */
#define PAST_TOP (2 * KIB)    /* for what the thread pushes between two reads */
#define GENERATOR_TRIES 4

static void decode(const struct python_layout *layout, uint64_t address, const uint8_t *copy,
		   size_t len, struct python_frame *ret)
{
	*ret = (struct python_frame){
		.address = address,
		.previous = field_u64(copy, layout->frame.previous),
		.code = field_u64(copy, layout->frame.code),
		.function = field_u64(copy, layout->frame.function),
		.instruction = field_u64(copy, layout->frame.instruction),
		.stack_top = field_i32(copy, layout->frame.stack_top),
		.owner = field_u8(copy, layout->frame.owner),
	};
	if (layout->frame.is_entry != FIELD_ABSENT)
		ret->is_entry = field_u8(copy, layout->frame.is_entry);

	size_t top = layout->frame.locals + (size_t)ret->stack_top * sizeof(uint64_t);
	ret->knows_callee = ret->stack_top >= 0 && top + sizeof(ret->callee) <= len;
	if (ret->knows_callee)
		memcpy(ret->callee, copy + top, sizeof(ret->callee));
}

static bool decode_from(const struct python_window *window, const struct python_layout *layout,
			uint64_t address, struct python_frame *ret)
{
	uint64_t offset = address - window->start;

	if (offset >= window->len || window->len - offset < layout->frame.locals)
		return false;
	decode(layout, address, window->bytes + offset, window->len - offset, ret);
	return true;
}

bool python_chain_peek(const struct python_chain *chain, uint64_t address, struct python_frame *ret)
{
	return decode_from(&chain->newest, chain->layout, address, ret);
}

/* A window that cannot be filled stays empty, and its frames are then read one by one. */
static void fill_window(struct python_window *window, const struct target *target, uint64_t start,
			size_t len)
{
	ssize_t got =
		target_read_some(target, start, window->bytes, MIN(len, sizeof(window->bytes)));

	window->start = start;
	window->len = (size_t)MAX(got, 0);
}

/* Moves on to the chunk before the oldest one so far, if that is where `address` is. */
static bool enter_older_chunk(struct python_chain *chain, uint64_t address)
{
	const struct python_window *oldest = chain->older.len ? &chain->older : &chain->newest;

	if (oldest->len < chain->layout->chunk.data)
		return false;

	uint64_t chunk = field_u64(oldest->bytes, chain->layout->chunk.previous);
	if (!chunk || address - chunk >= CHUNK_SIZE)
		return false;
	fill_window(&chain->older, chain->target, chunk, CHUNK_SIZE);
	return true;
}

/* A generator is linked to its caller only while it runs, and a quick one runs again in a moment.
 * Waiting for that is fairer to it than starting the whole capture over. */
static int read_alone(const struct python_chain *chain, uint64_t address, struct python_frame *ret)
{
	uint8_t copy[PYTHON_MAX_STRUCT];

	for (int tries = 1;; tries++) {
		ssize_t got = target_read_some(chain->target, address, copy, sizeof(copy));

		if (got < chain->layout->frame.locals)
			return got < 0 ? (int)got : -EFAULT;
		decode(chain->layout, address, copy, (size_t)got, ret);
		if (ret->owner != chain->layout->owner.generator || ret->previous ||
		    tries == GENERATOR_TRIES)
			return 0;
	}
}

static int fetch(struct python_chain *chain, uint64_t address, struct python_frame *ret)
{
	if (address % sizeof(uint64_t) != 0)
		return -EINVAL;
	if (python_chain_peek(chain, address, ret) ||
	    decode_from(&chain->older, chain->layout, address, ret))
		return 0;
	if (enter_older_chunk(chain, address) &&
	    decode_from(&chain->older, chain->layout, address, ret))
		return 0;
	return read_alone(chain, address, ret);
}

static int follow(struct python_chain *chain, uint64_t address)
{
	uint64_t landmark = 0;

	/* Each frame has at most one shim. Brent's method finds a cycle sooner than the bound. */
	for (size_t steps = 1; address && steps <= 2 * RAW_STACK_MAX_DEPTH + 2; steps++) {
		struct python_frame frame;

		int r = address == landmark ? -EINVAL : fetch(chain, address, &frame);
		if (r < 0)
			return r;
		if ((steps & (steps - 1)) == 0)
			landmark = address;
		address = frame.previous;

		if (frame.owner == chain->layout->owner.c_stack) {
			if (chain->count > 0)
				chain->frames[chain->count - 1].is_entry = true;
		} else if (chain->count == RAW_STACK_MAX_DEPTH) {
			chain->truncated = true;
			return 0;
		} else {
			chain->frames[chain->count++] = frame;
		}
	}
	return address ? -EINVAL : 0;
}

int python_chain_copy(struct python_chain *chain, const struct target *target,
		      const struct python_layout *layout, const struct python_thread *state)
{
	uint64_t innermost;

	int r = target_read_u64(target, state->cframe + layout->cframe.current_frame, &innermost);
	if (r < 0)
		return r;
	if (!innermost)
		return -ENOENT;

	chain->target = target;
	chain->layout = layout;
	chain->count = 0;
	chain->truncated = false;
	chain->older.len = 0;
	fill_window(&chain->newest, target, state->chunk,
		    MIN(state->top + PAST_TOP, state->limit) - state->chunk);
	return follow(chain, innermost);
}
