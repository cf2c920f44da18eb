#include "engine/names.h"

static bool is_full(const struct names *names)
{
	return profile_memory(&names->profile) > names->limit;
}

static int add_text(struct names *names, const char *text, uint32_t *ret)
{
	return profile_add_string(&names->profile, text, strlen(text), ret);
}

static int push_mark(struct names *names, const char *mark, uint32_t *stack)
{
	struct profile_frame frame = { 0 };
	uint32_t number = 0;

	int r = add_text(names, mark, &frame.function);
	if (r == 0)
		r = profile_add_frame(&names->profile, frame, &number);
	return r < 0 ? r : profile_add_stack(&names->profile, *stack, number, stack);
}

int names_add_mark(struct names *names, const char *mark, struct named_stack *ret)
{
	*ret = NAMED_STACK_NONE;
	return push_mark(names, mark, &ret->number);
}

int names_add_stack(struct names *names, struct runtime *runtime, const char *root,
		    const struct raw_stack *raw, struct named_stack *ret)
{
	int r = 0;

	*ret = NAMED_STACK_NONE;
	ret->overflowed = is_full(names);
	if (ret->overflowed)
		return push_mark(names, MARK_OVERFLOW, &ret->number);

	ret->truncated = raw->truncated;
	if (root || raw->truncated)
		r = push_mark(names, root ?: MARK_TRUNCATED, &ret->number);
	for (size_t i = 0; r == 0 && i < raw->depth; i++) {
		uint32_t frame;

		r = runtime->ops->name(runtime, raw->frames[i], &names->profile, &frame);
		if (r == 0)
			r = profile_add_stack(&names->profile, ret->number, frame, &ret->number);
	}
	return r == 0 && raw->is_collecting ? push_mark(names, MARK_COLLECTING, &ret->number) : r;
}

int names_add_thread(struct names *names, pid_t pid, pid_t tid, const char *name,
		     const char *command, uint32_t *ret)
{
	struct profile_thread row = { 0 };
	int r = 0;

	if (!is_full(names)) {
		row = (struct profile_thread){ .pid = pid, .tid = tid };
		r = add_text(names, name, &row.name) ?: add_text(names, command, &row.command);
	}
	return r < 0 ? r : profile_add_thread(&names->profile, row, ret);
}
