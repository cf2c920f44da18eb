#include "target.h"

#include <stdlib.h>

#include "base/text.h"
#include "commands.h"

static int parse_pid(const char *text, pid_t *ret, struct error *err)
{
	char *end;
	long long pid = strtoll(text, &end, text_after(text, "0x") ? 16 : 10);

	if (end == text || *end != '\0' || pid <= 0 || pid > INT_MAX)
		return error_set(err, -EINVAL,
				 "\"%s\" is not a PID; give one number, such as -p 1234", text);
	*ret = (pid_t)pid;
	return 0;
}

int target_take_option(struct target_choice *choice, int option, const char *value,
		       struct error *err)
{
	if ((option == 'p' || option == OPTION_CONTAINER) && target_is_chosen(choice))
		return error_set(err, -EINVAL, "give one target only");
	if (option == 'p')
		return parse_pid(value, &choice->pid, err);

	if (option == 's')
		choice->subprocesses = true;
	else if (option == OPTION_CONTAINER)
		choice->container = value;
	else if (option == OPTION_CGROUP_ROOT)
		choice->cgroup_root = value;
	else
		choice->state_dir = value;
	return 0;
}

int target_take_command(struct target_choice *choice, char **words, struct error *err)
{
	if (!words[0])
		return 0;
	if (target_is_chosen(choice))
		return error_set(err, -EINVAL, "\"%s\" is no option, and there is a target already",
				 words[0]);
	choice->command = words;
	return 0;
}

bool target_is_chosen(const struct target_choice *choice)
{
	return choice->pid || choice->container || choice->command;
}

static const char *if_known(const char *name)
{
	return *name ? name : NULL;
}

static int aim_at_container(struct target_choice *choice, struct job_spec *spec, struct error *err)
{
	auto_inventory struct inventory inventory = { 0 };
	struct inventory_item *found = &choice->found;
	const struct inventory_item *item;

	int r = inventory_take(&inventory, choice->state_dir ?: default_state_dir(), err);
	if (r < 0)
		return r;
	r = inventory_find(&inventory, choice->container, &item, err);
	if (r < 0)
		return r;

	*found = *item;
	found->pids = (struct pid_list){ 0 };
	spec->container = (struct container_ref){ .id = found->id,
						  .init_pid = found->granted_pid,
						  .init_start_ticks = found->granted_start_ticks,
						  .cgroup_root = spec->container.cgroup_root };
	spec->subject.namespace = if_known(found->namespace);
	spec->subject.pod = if_known(found->pod);
	spec->subject.pod_uid = if_known(found->pod_uid);
	spec->subject.container = if_known(found->name);
	return 0;
}

int target_aim(struct target_choice *choice, struct job_spec *spec, struct error *err)
{
	spec->pid = choice->pid;
	spec->subprocesses = choice->subprocesses;
	spec->container.cgroup_root = choice->cgroup_root ?: default_cgroup_root();
	spec->subject.origin = "command";
	if (choice->command)
		spec->patience_ns = UINT64_MAX;
	return choice->container ? aim_at_container(choice, spec, err) : 0;
}
