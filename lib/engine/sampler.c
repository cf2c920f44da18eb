#include "engine/sampler.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "engine/locals.h"

#define CAPTURE_TRIES 4
#define HOLD_NS (100 * NS_PER_MS)
#define MAX_HELD 1024
/* A thread mostly gets its name as it starts, so a young one is asked more often. */
#define FIRST_RENAME_NS (5 * NS_PER_MS)
#define LAST_RENAME_NS (5 * NS_PER_SECOND)

/* Only samples of time can be held back, and only where no others would overtake them. */
static int capture(struct sampler *sampler, const struct sampled_process *process,
		   const struct thread *thread)
{
	struct runtime *runtime = process->runtime;
	bool may_assume = sampler->config->mode != PROFILE_MEMORY &&
			  !sampler->config->value_limit && !process->is_fed;

	for (int tries = 1;; tries++) {
		int r = runtime->ops->capture(runtime, thread, may_assume && tries == 1,
					      &sampler->raw);

		if (r == 0 || r == -ENOENT || r == -ENXIO || r == -ESRCH || r == -ENOMEM)
			return r;
		/* Code that is new at each try, as while modules are imported, is no sign of a
		 * fault. */
		if (tries == CAPTURE_TRIES)
			return r == -ESTALE ? 0 : r;
		sampler->counters.retries++;
	}
}

bool sampler_label_is_due(const struct sampler *sampler, const struct thread_label *label)
{
	return !label->has_number || sampler->now_ns >= label->rename_ns;
}

int sampler_label(struct sampler *sampler, const struct sampled_process *process,
		  struct thread_label *label, struct thread_facts thread)
{
	struct runtime *runtime = process->runtime;
	char name[THREAD_NAME_SIZE];
	bool is_named = thread.has_frames && runtime->ops->name_thread &&
			runtime->ops->name_thread(runtime, name);

	label->rename_delay_ns =
		MIN(MAX(2 * label->rename_delay_ns, FIRST_RENAME_NS), LAST_RENAME_NS);
	label->rename_ns = sampler->now_ns + (is_named ? LAST_RENAME_NS : label->rename_delay_ns);
	if (label->has_number && label->is_named && !is_named)
		return 0;

	label->has_number = true;
	label->is_named = is_named;
	return names_add_thread(&sampler->names, process->pid, thread.inner_tid,
				is_named ? name : thread.name, process->target.command,
				&label->number);
}

bool sampler_futex_is_lock(struct runtime *runtime, struct futex_verdict *last, uint64_t address)
{
	if (address != last->address && runtime->ops->lock_owns_futex)
		*last = (struct futex_verdict){ address,
						runtime->ops->lock_owns_futex(runtime, address) };
	return last->is_lock;
}

int sampler_update(struct sampler *sampler, struct sampled_process *process,
		   struct sampled_thread *thread)
{
	if (thread->captured_ns >= thread->kernel.active_ns)
		return 0;

	int r = capture(sampler, process, &thread->kernel);
	if (r == 0) {
		thread->lock = sampler->raw.lock;
		r = names_add_stack(&sampler->names, process->runtime, &process->memo,
				    &sampler->raw, &thread->stack);
		if (r == 0 && sampler->config->value_limit)
			locals_send(sampler, process, thread);
	} else if (r == -ENOENT || r == -ENXIO) {
		/* A lone thread that the runtime does not know: the runtime has ended, or
		 * this is the child of a vfork, whose descriptor shows its parent's memory. */
		r = r == -ENXIO && process->thread_count == 1 ? -ESRCH : 0;
		thread->lock = LOCK_UNKNOWN;
		thread->stack = NAMED_STACK_NONE;
	}
	if (r < 0)
		return r;
	thread->captured_ns = sampler->now_ns;
	if (!sampler_label_is_due(sampler, &thread->label))
		return 0;
	return sampler_label(sampler, process, &thread->label,
			     (struct thread_facts){ thread->kernel.inner_tid, thread->kernel.name,
						    thread->stack.number != PROFILE_NO_STACK });
}

int sampler_count_drop(struct sampler *sampler, int result)
{
	if (result == 0 || result == -ENOMEM || result == -ESRCH)
		return result;
	if (result == -EAGAIN)
		sampler->counters.dropped[DROP_TORN]++;
	else
		sampler->counters.dropped[result == -EFAULT ? DROP_UNREADABLE : DROP_INVALID]++;
	return 0;
}

static void send_sample(const struct sampler *sampler, const struct engine_sample *sample)
{
	sampler->output->sample(sampler->output->context, &sampler->names.profile, sample);
}

int sampler_emit(struct sampler *sampler, struct sampled_process *process, struct named_stack stack,
		 struct engine_sample sample)
{
	sample.time_ns = sampler->now_ns - MIN(sampler->now_ns, sampler->window_start_ns);
	sample.stack = stack.number;
	sampler->counters.truncated += stack.truncated;
	sampler->counters.overflowed += stack.overflowed;
	if (!process->runtime || !process->runtime->has_assumed) {
		send_sample(sampler, &sample);
		return 0;
	}

	if (array_reserve(&process->held, &process->held_capacity, process->held_count + 1) < 0)
		return -ENOMEM;
	process->held[process->held_count++] = sample;
	return 0;
}

bool sampler_release_is_due(const struct sampler *sampler, const struct sampled_process *process)
{
	return process->held_count >= MAX_HELD || sampler->now_ns >= process->released_ns + HOLD_NS;
}

void sampler_release(struct sampler *sampler, struct sampled_process *process)
{
	struct runtime *runtime = process->runtime;

	if (!runtime || !runtime->has_assumed || runtime->ops->confirm(runtime)) {
		for (size_t i = 0; i < process->held_count; i++)
			send_sample(sampler, &process->held[i]);
	} else {
		sampler->counters.dropped[DROP_TORN] += process->held_count;
		for (size_t i = 0; i < process->thread_count; i++)
			process->threads[i].captured_ns = 0;
	}
	process->held_count = 0;
	process->released_ns = sampler->now_ns;
}
