#include "engine/locals.h"

#include "base/clock.h"
#include "base/text.h"

/* What keeping a variable takes, besides its text. */
#define OVERHEAD_BYTES 16

struct sending {
	struct sampler *sampler;
	struct engine_variable record;
};

static bool has_room(const struct sampler *sampler)
{
	return sampler->variable_bytes < ENGINE_VARIABLES_MAX_BYTES &&
	       clock_cpu_ns() < ENGINE_VARIABLES_MAX_CPU_SECONDS * NS_PER_SECOND;
}

static void send_record(struct sending *sending, enum variable_kind kind, const char *name,
			const char *value)
{
	const struct engine_output *output = sending->sampler->output;
	struct engine_variable *record = &sending->record;

	record->kind = kind;
	text_clean(record->name, sizeof(record->name), name, strlen(name));
	text_copy(record->value, sizeof(record->value), value);
	output->variable(output->context, record);
}

static bool send_variable(void *context, const struct variable *variable)
{
	struct sending *sending = context;
	struct sampler *sampler = sending->sampler;

	/* A cut stack has a mark for its root. */
	sending->record.depth = sampler->is_woven
					? sampler->depths[variable->frame]
					: (uint32_t)variable->frame + 1 + sampler->raw.truncated;
	send_record(sending, variable->is_argument ? VARIABLE_ARGUMENT : VARIABLE_LOCAL,
		    variable->name, variable->value);
	sampler->variable_bytes +=
		OVERHEAD_BYTES + strlen(sending->record.name) + strlen(variable->value);
	return has_room(sampler);
}

void locals_send(struct sampler *sampler, const struct sampled_process *process,
		 const struct sampled_thread *thread)
{
	struct runtime *runtime = process->runtime;
	struct sending sending = {
		.sampler = sampler,
		.record = { .pid = (uint32_t)process->pid,
			    .tid = (uint32_t)thread->kernel.inner_tid,
			    .stack = thread->stack.number },
	};
	const struct variable_visitor visitor = {
		.context = &sending,
		.value_limit = sampler->config->value_limit,
		.visit = send_variable,
	};

	if (!runtime->ops->visit_variables) {
		sampler->counters.variables_unsupported++;
		return;
	}
	send_record(&sending, VARIABLES_BEGIN, "", "");
	if (thread->stack.overflowed || !has_room(sampler) ||
	    !runtime->ops->visit_variables(runtime, &sampler->raw, &visitor))
		send_record(&sending, VARIABLES_CUT, "", "");
}
