#include "engine/process.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "engine/feed.h"

#define FIRST_PROBE_DELAY_NS (2 * NS_PER_MS)
#define LAST_PROBE_DELAY_NS NS_PER_SECOND
#define BARREN_PROBES 18 /* about six seconds */
#define BARREN_STRIDE 6

static void release(struct sampled_process *process)
{
	for (size_t i = 0; i < process->thread_count; i++)
		thread_close(&process->threads[i].kernel);
	process->thread_count = 0;
	process->listed_threads = 0;
	process->is_fed = process->has_lost_runtime = false;
	table_deinit(&process->fed_threads);
	process->memo.depth = 0;
	growth_deinit(&process->growth);
	runtime_free(process->runtime);
	process->runtime = NULL;
	target_close(&process->target);
}

void process_free(struct sampled_process *process)
{
	release(process);
	free(process->memo.rows);
	free(process->threads);
	free(process);
}

static void report(struct sampled_process *process, enum process_state state, const char *text)
{
	uint64_t hash = hash_bytes(text, strlen(text), state);

	if (hash != process->reported)
		process->output->process(process->output->context, process->id, state, text);
	process->reported = hash;
}

/* Soon at first, since a program that is starting changes quickly; then ever more rarely. */
static void schedule_probe(struct sampled_process *process, uint64_t now_ns)
{
	uint64_t delay_ns = MAX(process->probe_delay_ns, FIRST_PROBE_DELAY_NS);

	process->probe_ns = now_ns + delay_ns;
	process->probe_delay_ns = MIN(delay_ns + delay_ns / 2, LAST_PROBE_DELAY_NS);
}

static enum process_state state_after(int failure)
{
	switch (failure) {
	case -ESRCH:
		return PROCESS_GONE;
	case -ENOENT:
		return PROCESS_SKIPPED;
	case -EACCES:
	case -ESTALE:
		return PROCESS_DENIED;
	default:
		return PROCESS_REFUSED;
	}
}

static void look_for_runtime(struct sampled_process *process)
{
	uint64_t fingerprint = mappings_fingerprint(&process->target.mappings);
	struct error err = { 0 };

	/* The same files seldom give another answer. But a runtime with no symbols is known by what
	 * it writes as it starts, so a young process is searched again a few times. */
	process->barren_probes =
		fingerprint == process->barren_fingerprint ? process->barren_probes + 1 : 0;
	if (process->barren_probes > BARREN_PROBES || process->barren_probes % BARREN_STRIDE != 0)
		return;

	int r = runtime_probe(&process->target, &process->runtime, &err);
	if (r == 0) {
		report(process, PROCESS_ATTACHED, process->runtime->name);
	} else if (r == -EAGAIN) {
		report(process, PROCESS_PENDING, err.text);
	} else {
		report(process, state_after(r), err.text);
		process->barren_fingerprint = fingerprint;
	}
}

void process_probe(struct sampled_process *process, uint64_t now_ns)
{
	struct error err = { 0 };

	if (process->target.provider && target_has_ended(&process->target))
		process->probe_delay_ns = 0;
	else if (now_ns < process->probe_ns)
		return;

	schedule_probe(process, now_ns);
	target_close(&process->target);
	int r = target_open(&process->target, process->provider, process->id, &err);
	if (r < 0)
		report(process, state_after(r), err.text);
	else
		look_for_runtime(process);
}

void process_detach(struct sampled_process *process, uint64_t now_ns)
{
	if (target_has_ended(&process->target))
		process->probe_delay_ns = 0;
	if (process->is_fed)
		process->provider->watch(process->id, NULL);
	release(process);
	schedule_probe(process, now_ns);
}

static bool has_thread(const struct sampled_process *process, pid_t tid)
{
	for (size_t i = 0; i < process->thread_count; i++)
		if (process->threads[i].kernel.tid == tid)
			return true;
	return false;
}

static void add_thread(struct sampled_process *process, pid_t tid, uint64_t now_ns)
{
	struct sampled_thread thread = { .stack = NAMED_STACK_NONE, .opened_ns = now_ns };

	if (process->thread_count == ENGINE_MAX_THREADS ||
	    array_reserve(&process->threads, &process->thread_capacity,
			  process->thread_count + 1) ||
	    thread_open(&thread.kernel, &process->target, tid, process->reads_memory, now_ns) < 0)
		return;
	thread.counted_run_ns = thread.kernel.schedstat.run_ns;
	process->threads[process->thread_count++] = thread;
}

static void add_new_threads(struct sampled_process *process, uint64_t now_ns)
{
	auto_pid_list struct pid_list tids = { 0 };

	if (process->provider->list_threads(process->id, &tids) < 0)
		return;
	process->listed_threads = tids.count;
	for (size_t i = 0; i < tids.count; i++)
		if (!has_thread(process, tids.pids[i]))
			add_thread(process, tids.pids[i], now_ns);
}

/* Only a thread that runs can start another, and the status of one that has run is read anyway.
 * So noticing new threads costs nothing while there are none. */
int process_refresh(struct sampled_process *process, uint64_t now_ns)
{
	bool changed = process->thread_count == 0;

	for (size_t i = 0; i < process->thread_count;) {
		struct thread *thread = &process->threads[i].kernel;

		thread->siblings = process->listed_threads;
		if (thread_refresh(thread, now_ns) < 0) {
			thread_close(thread);
			process->threads[i] = process->threads[--process->thread_count];
			changed = true;
			continue;
		}
		changed = changed || (thread->siblings != process->listed_threads &&
				      process->listed_threads < ENGINE_MAX_THREADS);
		i++;
	}
	if (changed)
		add_new_threads(process, now_ns);
	return process->thread_count > 0 ? 0 : -ESRCH;
}

void process_forget_code(struct sampled_process *process)
{
	process->memo.depth = 0;
	if (process->runtime)
		process->runtime->ops->forget(process->runtime);
	if (process->is_fed)
		feed_begin(process);
}

void process_forget_names(struct sampled_process *process)
{
	process_forget_code(process);
	table_clear(&process->fed_threads);
	for (size_t i = 0; i < process->thread_count; i++) {
		process->threads[i].captured_ns = 0;
		process->threads[i].label.has_number = false;
	}
}
