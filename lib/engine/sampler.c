#include "engine/sampler.h"

#include "base/clock.h"
#include "base/text.h"

#define CAPTURE_TRIES 4

#define MARK_TRUNCATED "[truncated]"
#define MARK_NO_FRAMES "[no interpreter frames]"
#define MARK_OVERFLOW "[too many distinct stacks]"

/* How far samples may run ahead of the kernel's count, or behind it, before that is forgotten. It
 * must cover chance, and the scheduler tick by which the count lags. */
#define SLACK_TICKS 32
#define MIN_SLACK_NS (50 * NS_PER_MS)

/* A thread on a CPU counts. One that was put off its CPU may have been displaced by this very
 * profiler, and then counts too; or by other work or a CPU limit, and then does not. The kernel's
 * own count settles it: such a thread is sampled while samples fall short of that count. */
static bool is_using_cpu(struct sampled_thread *thread, uint64_t weight_ns)
{
	int64_t slack_ns = (int64_t)MAX(SLACK_TICKS * weight_ns, MIN_SLACK_NS);
	uint64_t run_ns = thread->kernel.schedstat.run_ns;
	enum thread_state state = thread->kernel.state;

	thread->unsampled_ns += (int64_t)(run_ns - thread->counted_run_ns);
	thread->unsampled_ns = MAX(-slack_ns, MIN(thread->unsampled_ns, slack_ns));
	thread->counted_run_ns = run_ns;

	if (state == THREAD_PREEMPTED || state == THREAD_RUNNABLE)
		return thread->unsampled_ns >= (int64_t)weight_ns / 2;
	return state == THREAD_ON_CPU;
}

static int add_mark(struct profile *names, const char *mark, uint32_t *ret_stack)
{
	struct profile_frame frame = { 0 };
	uint32_t number;

	int r = profile_add_string(names, mark, strlen(mark), &frame.function);
	if (r == 0)
		r = profile_add_frame(names, frame, &number);
	return r < 0 ? r : profile_add_stack(names, PROFILE_NO_STACK, number, ret_stack);
}

static bool is_full(const struct sampler *sampler)
{
	return profile_memory(&sampler->names) > sampler->config->names_limit;
}

static int name_stack(struct sampler *sampler, struct runtime *runtime,
		      struct sampled_thread *thread)
{
	const struct raw_stack *raw = &sampler->raw;
	struct profile *names = &sampler->names;
	int r = 0;

	thread->stack = PROFILE_NO_STACK;
	thread->truncated = raw->truncated;
	thread->overflowed = is_full(sampler);
	if (thread->overflowed)
		return add_mark(names, MARK_OVERFLOW, &thread->stack);
	if (raw->truncated)
		r = add_mark(names, MARK_TRUNCATED, &thread->stack);

	for (size_t i = 0; r == 0 && i < raw->depth; i++) {
		uint32_t frame;

		r = runtime->ops->name(runtime, raw->frames[i], names, &frame);
		if (r == 0)
			r = profile_add_stack(names, thread->stack, frame, &thread->stack);
	}
	return r;
}

static int capture(struct sampler *sampler, struct runtime *runtime, const struct thread *thread)
{
	for (int tries = 1;; tries++) {
		int r = runtime->ops->capture(runtime, thread, &sampler->raw);

		if ((r != -EAGAIN && r != -EFAULT && r != -EINVAL) || tries == CAPTURE_TRIES)
			return r;
		sampler->counters.retries++;
	}
}

/* Leaves PROFILE_NO_STACK in a thread that runs none of the runtime's code. */
static int update_stack(struct sampler *sampler, struct runtime *runtime,
			struct sampled_thread *thread, uint64_t now_ns)
{
	if (thread->captured_ns >= thread->kernel.active_ns)
		return 0;

	int r = capture(sampler, runtime, &thread->kernel);
	if (r == 0) {
		r = name_stack(sampler, runtime, thread);
	} else if (r == -ENOENT) {
		thread->stack = PROFILE_NO_STACK;
		thread->truncated = thread->overflowed = false;
		r = 0;
	}
	if (r == 0)
		thread->captured_ns = now_ns;
	return r;
}

static int number_thread(struct sampler *sampler, const struct sampled_process *process,
			 struct sampled_thread *thread)
{
	struct profile_thread row = { .pid = process->pid, .tid = thread->kernel.inner_tid };
	const char *name = thread->kernel.name;
	const char *command = process->target.command;
	int r = 0;

	if (thread->has_number && strcmp(thread->numbered_name, name) == 0)
		return 0;
	if (is_full(sampler)) {
		row = (struct profile_thread){ 0 };
	} else {
		r = profile_add_string(&sampler->names, name, strlen(name), &row.name);
		if (r == 0)
			r = profile_add_string(&sampler->names, command, strlen(command),
					       &row.command);
	}
	if (r == 0)
		r = profile_add_thread(&sampler->names, row, &thread->number);
	thread->has_number = r == 0;
	text_copy(thread->numbered_name, sizeof(thread->numbered_name), name);
	return r;
}

static int emit(struct sampler *sampler, const struct sampled_process *process,
		struct sampled_thread *thread, const struct tick *tick)
{
	struct engine_sample sample = {
		.time_ns = tick->now_ns - tick->window_start_ns,
		.weight = tick->weight_ns,
		.stack = thread->stack,
		.state = thread->kernel.state,
	};

	int r = number_thread(sampler, process, thread);
	if (r == 0 && sample.stack == PROFILE_NO_STACK)
		r = add_mark(&sampler->names, MARK_NO_FRAMES, &sample.stack);
	if (r < 0)
		return r;

	sample.thread = thread->number;
	sampler->counters.truncated += thread->truncated;
	sampler->counters.overflowed += thread->overflowed;
	sampler->output->sample(sampler->output->context, &sampler->names, &sample);
	thread->unsampled_ns -= (int64_t)tick->weight_ns;
	return 0;
}

static int sample_thread(struct sampler *sampler, struct sampled_process *process,
			 struct sampled_thread *thread, const struct tick *tick)
{
	struct runtime *runtime = process->runtime;
	bool by_cpu = sampler->config->mode == PROFILE_CPU;
	bool is_busy = is_using_cpu(thread, tick->weight_ns);

	if (thread->kernel.state == THREAD_EXITED || (by_cpu && !is_busy))
		return 0;

	/* Only a fresh capture can be asked about the lock. */
	bool is_in_doubt = by_cpu && thread->kernel.state == THREAD_RUNNABLE;
	if (is_in_doubt)
		thread->captured_ns = 0;
	int r = update_stack(sampler, runtime, thread, tick->now_ns);
	if (r < 0)
		return r;

	if (thread->stack == PROFILE_NO_STACK) {
		/* A lone thread that is not the runtime's: the runtime is starting or has ended, or
		 * this is the child of a vfork, whose descriptor shows its parent's memory. */
		if (process->thread_count == 1)
			return -ESRCH;
		if (!is_busy || is_in_doubt)
			return 0;
	} else if (is_in_doubt && !runtime->ops->holds_lock(runtime)) {
		return 0; /* a thread that has just been woken cannot have taken it yet */
	}
	return emit(sampler, process, thread, tick);
}

int sampler_visit(struct sampler *sampler, struct sampled_process *process, const struct tick *tick)
{
	process_refresh(process, tick->now_ns);

	for (size_t i = 0; i < process->thread_count; i++) {
		int r = sample_thread(sampler, process, &process->threads[i], tick);

		if (r == -ENOMEM)
			return r;
		if (r == -ESRCH)
			process_detach(process, tick->now_ns);
		else if (r == -EAGAIN)
			sampler->counters.dropped[DROP_TORN]++;
		else if (r < 0)
			sampler->counters.dropped[r == -EFAULT ? DROP_UNREADABLE : DROP_INVALID]++;
	}
	return 0;
}
