#include "runtime/ruby/frames.h"

#define CONTEXT_SIZE 64 /* as far as it is read */

int ruby_frames_copy(struct ruby_frames *frames, const struct ruby_image *image, uint64_t thread,
		     uint64_t context)
{
	const struct ruby_layout *layout = image->layout;
	uint8_t copy[CONTEXT_SIZE];

	int r = target_read(image->target, context, copy, sizeof(copy));
	if (r < 0)
		return r;

	/* Values grow from one end of the stack, and frames from the other. */
	uint64_t stack = field_u64(copy, layout->context.stack);
	uint64_t end = stack + field_u64(copy, layout->context.stack_size) * sizeof(uint64_t);
	uint64_t innermost = field_u64(copy, layout->context.frame);
	if (!stack || !innermost || field_u64(copy, layout->context.thread) != thread)
		return -ENOENT;
	if (innermost < stack || innermost > end || (end - innermost) % layout->frame.size != 0)
		return -EINVAL;

	/* The first frame only marks the bottom. */
	uint64_t count = (end - innermost) / layout->frame.size;
	if (count-- <= 1)
		return -ENOENT;
	frames->image = image;
	frames->context = context;
	frames->address = innermost;
	frames->count = MIN(count, RAW_STACK_MAX_DEPTH);
	frames->truncated = count > frames->count;
	frames->has_second = false;
	return target_read(image->target, innermost, frames->bytes,
			   frames->count * layout->frame.size);
}

static struct ruby_frame parse(const struct ruby_frames *frames, const uint8_t *bytes, size_t level)
{
	const typeof(frames->image->layout->frame) *layout = &frames->image->layout->frame;
	const uint8_t *frame = bytes + (frames->count - 1 - level) * layout->size;

	return (struct ruby_frame){ .code = field_u64(frame, layout->code),
				    .next = field_u64(frame, layout->next),
				    .environment = field_u64(frame, layout->environment) };
}

struct ruby_frame ruby_frames_at(const struct ruby_frames *frames, size_t level)
{
	return parse(frames, frames->bytes, level);
}

/* How many of the frames that were copied are in use now. */
static size_t count_in_use(const struct ruby_frames *frames)
{
	const struct ruby_layout *layout = frames->image->layout;
	uint64_t innermost;

	if (target_read_u64(frames->image->target, frames->context + layout->context.frame,
			    &innermost) < 0)
		return 0;

	uint64_t left = (innermost - MIN(innermost, frames->address)) / layout->frame.size;
	return frames->count - MIN(left, frames->count);
}

static void copy_again(struct ruby_frames *frames)
{
	size_t before = count_in_use(frames);
	int r = target_read(frames->image->target, frames->address, frames->second,
			    frames->count * frames->image->layout->frame.size);
	size_t after = r < 0 ? 0 : count_in_use(frames);

	frames->has_second = true;
	frames->second_count = MIN(before, after);
}

bool ruby_frames_stand(struct ruby_frames *frames, size_t level)
{
	if (!frames->has_second)
		copy_again(frames);
	if (level >= frames->second_count)
		return false;

	/* Frames of C have no place of their own, so the search goes on to one that has. */
	for (size_t at = level + 1; at-- > 0;) {
		struct ruby_frame first = ruby_frames_at(frames, at);
		struct ruby_frame second = parse(frames, frames->second, at);

		if (first.code != second.code || first.environment != second.environment ||
		    (at < level && first.next != second.next))
			return false;
		if (at < level && first.next)
			break;
	}
	return true;
}
