/* A copy of the control frames of one fiber. They lie side by side, so one read takes them all. */
#pragma once

#include "runtime/ruby/image.h"
#include "runtime/runtime.h"

struct ruby_frame {
	uint64_t code; /* 0 for a function in C */
	uint64_t next; /* instruction */
	uint64_t environment;
};

struct ruby_frames {
	const struct ruby_image *image;
	uint64_t context;
	uint64_t address; /* of the innermost */
	size_t count;
	bool truncated;
	uint8_t bytes[RAW_STACK_MAX_DEPTH * RUBY_MAX_FRAME_SIZE];

	/* A second copy, made only if it is asked about. */
	bool has_second;
	size_t second_count; /* of the frames that were in use both before and after it */
	uint8_t second[RAW_STACK_MAX_DEPTH * RUBY_MAX_FRAME_SIZE];
};

/* Returns -ENOENT if `context` has no frames or is not the thread's, -EINVAL, or as target_read
 * does. */
must_check int ruby_frames_copy(struct ruby_frames *frames, const struct ruby_image *image,
				uint64_t thread, uint64_t context);

/* Level 0 is the outermost. */
struct ruby_frame ruby_frames_at(const struct ruby_frames *frames, size_t level);

/* Whether a frame is still there, with its caller at the same place. */
bool ruby_frames_stand(struct ruby_frames *frames, size_t level);
