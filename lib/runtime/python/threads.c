#include "runtime/python/threads.h"

#include "base/array.h"

#define MAX_INTERPRETERS 1024

int python_thread_read(struct python_thread *state, const struct target *target,
		       const struct python_layout *layout)
{
	uint8_t copy[PYTHON_MAX_STRUCT];

	int r = target_read(target, state->address, copy, layout->thread.size);
	if (r < 0)
		return r;
	state->next = field_u64(copy, layout->thread.next);
	state->cframe = field_u64(copy, layout->thread.cframe);
	state->pthread = field_u64(copy, layout->thread.pthread);
	state->native_id = field_u64(copy, layout->thread.native_id);
	state->chunk = field_u64(copy, layout->thread.chunk);
	state->top = field_u64(copy, layout->thread.top);
	state->limit = field_u64(copy, layout->thread.limit);
	return 0;
}

static int list_interpreter(struct python_threads *threads, const struct target *target,
			    const struct python_layout *layout, uint64_t interpreter)
{
	struct python_thread state = { .interpreter = interpreter };

	int r = target_read_u64(target, interpreter + layout->interpreter.threads, &state.address);
	while (r == 0 && state.address && threads->count < PYTHON_MAX_THREAD_STATES) {
		r = python_thread_read(&state, target, layout);
		if (r == 0)
			r = array_reserve(&threads->items, &threads->capacity, threads->count + 1);
		if (r == 0)
			threads->items[threads->count++] = state;
		state.address = state.next;
	}
	return r;
}

int python_threads_list(struct python_threads *threads, const struct target *target,
			const struct python_location *location)
{
	const struct python_layout *layout = location->layout;
	uint64_t interpreter;

	threads->count = 0;
	int r = target_read_u64(target, location->runtime + layout->runtime.interpreters,
				&interpreter);
	for (int i = 0; r == 0 && interpreter && i < MAX_INTERPRETERS; i++) {
		r = list_interpreter(threads, target, layout, interpreter);
		if (r == 0)
			r = target_read_u64(target, interpreter + layout->interpreter.next,
					    &interpreter);
	}
	return r == -EFAULT ? 0 : r;
}

/* The C library keeps a thread's ID in its descriptor, and puts it right after a fork. */
static bool descriptor_has_tid(const struct target *target, uint64_t pthread, pid_t tid)
{
#if defined(__aarch64__)
	static const size_t offsets[] = { 208 /* glibc */, 32 /* musl */ };
#else
	static const size_t offsets[] = { 720 /* glibc */, 48 /* musl */ };
#endif
	for (size_t i = 0; i < ARRAY_LEN(offsets); i++) {
		pid_t found;

		if (target_read(target, pthread + offsets[i], &found, sizeof(found)) == 0 &&
		    found == tid)
			return true;
	}
	return false;
}

bool python_thread_belongs(const struct python_thread *state, const struct target *target,
			   const struct thread *thread)
{
	if (state->native_id == (uint64_t)thread->inner_tid)
		return true;
	/* A child of fork may still carry its parent's ID. Its one thread is the main one. */
	return thread->is_main && !state->next &&
	       descriptor_has_tid(target, state->pthread, thread->inner_tid);
}

bool python_thread_holds_gil(const struct python_thread *state, const struct target *target,
			     const struct python_location *location)
{
	const struct python_layout *layout = location->layout;
	uint64_t gil = location->runtime + layout->runtime.gil;
	uint8_t copy[PYTHON_MAX_STRUCT];

	if (layout->runtime.gil == FIELD_ABSENT &&
	    target_read_u64(target, state->interpreter + layout->interpreter.gil_pointer, &gil) < 0)
		return false;
	return target_read(target, gil, copy, layout->gil.locked + sizeof(int32_t)) == 0 &&
	       field_i32(copy, layout->gil.locked) == 1 &&
	       field_u64(copy, layout->gil.holder) == state->address;
}
