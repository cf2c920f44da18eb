/* CPython, as a runtime. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "runtime/python/stack.h"

/* Finds the state that a known thread gains on entering another interpreter. */
#define RELIST_NS NS_PER_SECOND

struct python {
	struct runtime runtime;
	const struct target *target;
	struct python_location location;
	struct python_codes codes;
	struct python_threads threads;
	uint64_t listed_ns;
	struct python_thread captured;
};

static int probe(const struct target *target, struct runtime **ret, struct error *err)
{
	struct python_location location;

	int r = python_locate(target, &location, err);
	if (r < 0)
		return r;

	struct python *python = calloc(1, sizeof(*python));
	if (!python)
		return error_no_memory(err);
	python->runtime.ops = &runtime_python;
	snprintf(python->runtime.name, sizeof(python->runtime.name), "CPython %u.%u.%u",
		 location.layout->major, location.layout->minor, location.micro);
	python->target = target;
	python->location = location;
	python_codes_init(&python->codes, target, location.layout);
	*ret = &python->runtime;
	return 0;
}

static int capture_state(struct python *python, const struct python_thread *listed,
			 struct raw_stack *ret)
{
	/* Too large for the stack, and one serves every process. */
	static struct python_chain chain;
	const struct python_layout *layout = python->location.layout;
	struct python_thread *state = &python->captured;

	*state = *listed;
	int r = python_thread_read(state, python->target, layout);
	if (r == -ESRCH)
		return r;
	if (r < 0 || state->native_id != listed->native_id || state->pthread != listed->pthread)
		return -ENOENT; /* it has been freed */

	r = python_chain_copy(&chain, python->target, layout, state);
	return r < 0 ? r : python_stack_build(&chain, &python->codes, clock_monotonic_ns(), ret);
}

static int capture_listed(struct python *python, const struct thread *thread, struct raw_stack *ret)
{
	int r = -ENOENT;

	for (size_t i = 0; i < python->threads.count && r == -ENOENT; i++)
		if (python_thread_belongs(&python->threads.items[i], python->target, thread))
			r = capture_state(python, &python->threads.items[i], ret);
	return r;
}

static int capture(struct runtime *runtime, const struct thread *thread, struct raw_stack *ret)
{
	struct python *python = (struct python *)runtime;
	int r = -ENOENT;

	if (thread->active_ns < python->listed_ns + RELIST_NS)
		r = capture_listed(python, thread, ret);

	/* A thread that has not run since the last listing cannot have changed its state. */
	if (r == 0 || r == -ESRCH || r == -EAGAIN || thread->active_ns <= python->listed_ns)
		return r;
	python->listed_ns = thread->active_ns;
	r = python_threads_list(&python->threads, python->target, &python->location);
	return r < 0 ? r : capture_listed(python, thread, ret);
}

static bool holds_lock(struct runtime *runtime)
{
	const struct python *python = (struct python *)runtime;

	return python_thread_holds_gil(&python->captured, python->target, &python->location);
}

static int name(struct runtime *runtime, struct raw_frame frame, struct profile *profile,
		uint32_t *ret)
{
	struct python *python = (struct python *)runtime;

	return python_codes_name(&python->codes, frame.code, frame.position, profile, ret);
}

static size_t memory(const struct runtime *runtime)
{
	return python_codes_memory(&((const struct python *)runtime)->codes);
}

static void forget(struct runtime *runtime)
{
	python_codes_clear(&((struct python *)runtime)->codes);
}

static void python_free(struct runtime *runtime)
{
	forget(runtime);
	free(((struct python *)runtime)->threads.items);
	free(runtime);
}

const struct runtime_ops runtime_python = {
	.probe = probe,
	.capture = capture,
	.holds_lock = holds_lock,
	.name = name,
	.memory = memory,
	.forget = forget,
	.free = python_free,
};
