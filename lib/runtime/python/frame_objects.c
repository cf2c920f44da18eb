#include "runtime/python/frame_objects.h"

#include "base/cycle.h"

/* CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR. */
#define FLAGS_RESUMABLE (0x20U | 0x80U | 0x200U)
#define ROOT_TRIES 4

struct frame_object {
	uint64_t previous;
	bool is_running;
	struct raw_frame place;
};

static int read_frame(const struct python_image *image, uint64_t address, struct frame_object *ret)
{
	const struct python_layout *layout = &image->layout;
	uint8_t copy[PYTHON_MAX_STRUCT];

	int r = target_read(image->target, address, copy, layout->frame.locals);
	if (r < 0)
		return r;

	int32_t instruction = field_i32(copy, layout->frame.last_instruction);
	ret->previous = field_u64(copy, layout->frame.previous);
	ret->place.code = field_u64(copy, layout->frame.code);
	ret->place.position = (uint64_t)MAX(instruction, 0) * layout->value.instruction_size;
	if (field_exists(layout->frame.state))
		ret->is_running =
			field_u8(copy, layout->frame.state) == layout->value.running_state;
	else
		ret->is_running = field_u64(copy, layout->frame.saved_top) == 0;
	return 0;
}

/* A generator loses its caller whenever it yields, and a quick one has it again in a moment. */
static int read_linked_frame(const struct python_image *image, uint64_t address,
			     struct frame_object *ret)
{
	int r = read_frame(image, address, ret);

	for (int i = 1; r == 0 && !ret->previous && !ret->is_running && i < ROOT_TRIES; i++)
		r = read_frame(image, address, ret);
	return r;
}

/* A chain that ends at a generator which is not running was broken by a yield. But an exception
 * that is thrown through `yield from` does leave such a root, with a callee that runs under it. */
static bool is_true_root(const struct python_image *image, uint64_t root, uint64_t callee)
{
	struct frame_object frame;

	return callee && read_frame(image, callee, &frame) == 0 && frame.is_running &&
	       frame.previous == root && read_frame(image, root, &frame) == 0 && !frame.previous;
}

static void reverse(struct raw_stack *stack)
{
	for (size_t i = 0; i < stack->depth / 2; i++) {
		struct raw_frame outer = stack->frames[stack->depth - 1 - i];

		stack->frames[stack->depth - 1 - i] = stack->frames[i];
		stack->frames[i] = outer;
	}
}

/* The frames come first and their code afterwards, since it is the frames that do not wait. */
int python_frame_objects_read(struct python_codes *codes, uint64_t innermost, uint64_t now_ns,
			      struct raw_stack *ret)
{
	struct frame_object frame = { .previous = innermost };
	struct cycle_watch watch = { 0 };
	uint64_t root = 0;
	uint64_t above_root = 0;

	for (ret->depth = 0; frame.previous && ret->depth < RAW_STACK_MAX_DEPTH;) {
		if (cycle_is_closed(&watch, frame.previous))
			return -EINVAL;

		above_root = root;
		root = frame.previous;

		int r = read_linked_frame(codes->image, root, &frame);
		if (r < 0)
			return r;
		ret->calls[ret->depth] = CALL_UNPLACED;
		ret->frames[ret->depth++] = frame.place;
	}
	ret->truncated = frame.previous != 0;
	reverse(ret);

	for (size_t i = 0; i < ret->depth; i++) {
		const struct python_code *code;

		int r = python_codes_get(codes, ret->frames[i].code, now_ns, &code);
		if (r < 0)
			return r;
		if (i == 0 && !ret->truncated && !frame.is_running &&
		    code->header.flags & FLAGS_RESUMABLE &&
		    !is_true_root(codes->image, root, above_root))
			return -EAGAIN;
	}
	return 0;
}
