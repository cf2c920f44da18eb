#include "runtime/python/stack.h"

/* A frame together with what its code object says about it. */
struct placed_frame {
	struct python_frame frame;
	int64_t position; /* -1 before the first instruction */
	enum python_step step;
	bool has_started;
	uint64_t end; /* where a frame that it calls would lie */
};

struct builder {
	const struct python_chain *chain;
	struct python_codes *codes;
	uint64_t now_ns;
	struct raw_stack *stack;
	size_t live_depth; /* without the innermost frames that have finished */
	bool has_caller;
	struct placed_frame caller;
};

static int place(const struct builder *builder, const struct python_frame *frame,
		 struct placed_frame *ret)
{
	const struct python_layout *layout = builder->chain->layout;
	const struct python_code *code;

	int r = python_codes_get(builder->codes, frame->code, builder->now_ns, &code);
	if (r < 0)
		return r;

	int64_t offset = (int64_t)(frame->instruction - frame->code - layout->code.instructions);
	int64_t position = offset / PYTHON_CODE_UNIT;
	if (offset % PYTHON_CODE_UNIT != 0 || position < -1 ||
	    position >= (int64_t)code->header.units)
		return -EAGAIN;

	*ret = (struct placed_frame){
		.frame = *frame,
		.position = position,
		.step = position < 0 ? STEP_OTHER : code->steps[position],
		.has_started = position >= 0 && (position >= code->header.first_traceable ||
						 frame->owner == layout->owner.generator),
		.end = frame->address + layout->frame.locals +
		       (uint64_t)code->header.slots * sizeof(uint64_t),
	};
	return 0;
}

static bool has_finished(const struct placed_frame *placed)
{
	return placed->step == STEP_LEAVE && placed->frame.stack_top >= 0;
}

static bool is_calling(const struct placed_frame *caller, const struct python_frame *callee)
{
	const struct python_frame *frame = &caller->frame;

	if (frame->stack_top < 0 || has_finished(caller))
		return false;
	/* A property or __getitem__ is called too, but leaves no trace on the value stack. */
	if (caller->step != STEP_CALL || !frame->knows_callee)
		return true;
	return frame->callee[0] == callee->function || frame->callee[1] == callee->function;
}

/* A call through C, or into a generator, leaves nothing in the caller to check it against. */
static bool is_believed(const struct builder *builder, const struct python_frame *frame)
{
	return !builder->has_caller || frame->is_entry ||
	       frame->owner != builder->chain->layout->owner.thread ||
	       is_calling(&builder->caller, frame);
}

static void push(struct builder *builder, const struct placed_frame *placed)
{
	struct raw_stack *stack = builder->stack;

	if (placed->has_started) {
		stack->frames[stack->depth++] = (struct raw_frame){
			.code = placed->frame.code,
			.position = (uint64_t)placed->position,
		};
		if (!has_finished(placed))
			builder->live_depth = stack->depth;
	}
	builder->caller = *placed;
	builder->has_caller = true;
}

/* Adds the calls that were made after the innermost frame's address was read. */
static void extend(struct builder *builder)
{
	const struct placed_frame *caller = &builder->caller;
	struct python_frame frame;
	struct placed_frame placed;

	while (builder->stack->depth < RAW_STACK_MAX_DEPTH && caller->step == STEP_CALL &&
	       caller->frame.knows_callee &&
	       python_chain_peek(builder->chain, caller->end, &frame) &&
	       frame.previous == caller->frame.address && is_calling(caller, &frame) &&
	       place(builder, &frame, &placed) == 0)
		push(builder, &placed);
}

/* A chain that ends in the middle of the chunk, or at a generator that has yielded, was broken. */
static bool is_root(const struct python_chain *chain, const struct placed_frame *placed)
{
	uint64_t offset = placed->frame.address - chain->newest.start;

	if (offset < chain->newest.len)
		return offset <= chain->layout->chunk.data + sizeof(uint64_t);
	return placed->frame.owner == chain->layout->owner.thread || placed->frame.stack_top < 0 ||
	       chain->count > 1;
}

int python_stack_build(const struct python_chain *chain, struct python_codes *codes,
		       uint64_t now_ns, struct raw_stack *ret)
{
	struct builder builder = { .chain = chain, .codes = codes, .now_ns = now_ns, .stack = ret };

	ret->depth = 0;
	ret->truncated = chain->truncated;
	for (size_t i = chain->count; i > 0 && is_believed(&builder, &chain->frames[i - 1]); i--) {
		struct placed_frame placed;

		int r = place(&builder, &chain->frames[i - 1], &placed);
		if (r < 0)
			return r;
		if (i == chain->count && !chain->truncated && !is_root(chain, &placed))
			return -EAGAIN;
		push(&builder, &placed);
	}
	extend(&builder);

	ret->depth = builder.live_depth;
	return ret->depth > 0 ? 0 : -ENOENT;
}
