#include "target.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "commands.h"
#include "engine_client.h"
#include "grant/grant.h"

/* As engines print one. A shorter run of hex digits, such as "db", may well be a name. */
#define SHORT_ID_LEN 12

const char *default_state_dir(void)
{
	return variable_or("PODPROF_STATE_DIR", GRANT_DEFAULT_STATE_DIR);
}

const char *default_cgroup_root(void)
{
	return variable_or("PODPROF_CGROUP_ROOT", CONTAINER_DEFAULT_CGROUP_ROOT);
}

static int parse_pid(const char *text, pid_t *ret, struct error *err)
{
	char *end;
	long long pid = strtoll(text, &end, text_after(text, "0x") ? 16 : 10);

	if (end == text || !text_is_word(end, "") || pid <= 0 || pid > INT_MAX)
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

static bool is_surely_an_id(const char *text)
{
	size_t digits = strspn(text, "0123456789abcdefABCDEF");

	return digits >= SHORT_ID_LEN && text[digits] == '\0';
}

static int find_item(const struct inventory *inventory, const char *text,
		     struct inventory_item *ret, struct error *err)
{
	const struct inventory_item *item;

	int r = inventory_find(inventory, text, &item, err);
	if (r < 0)
		return r;
	*ret = *item;
	ret->pids = (struct pid_list){ 0 };
	return 0;
}

static int find_answer(const struct inventory *inventory, const struct engine_answer *answer,
		       struct inventory_item *ret, struct error *err)
{
	if (find_item(inventory, answer->id, ret, NULL) < 0)
		return error_set(err, -ENOENT,
				 "%s runs %s as container %.12s, but none of its processes is in "
				 "sight; run podprof on the engine's own machine, or as `%s run "
				 "--pid=container:%s --cap-add SYS_PTRACE IMAGE top -s -p 1`",
				 answer->client, answer->name, answer->id, answer->client,
				 answer->name);
	if (!*ret->name)
		text_copy(ret->name, sizeof(ret->name), answer->name);
	return 0;
}

/* As with the engines themselves, a name comes before the start of an ID. */
static int find_container(const struct inventory *inventory, const char *text,
			  struct inventory_item *ret, struct error *err)
{
	struct engine_answer answer;
	struct error trouble = { 0 };

	if (!inventory_knows(inventory, text) && !is_surely_an_id(text)) {
		int r = engine_client_find(text, &answer, &trouble);
		if (r == 0)
			return find_answer(inventory, &answer, ret, err);
		if (r != -ENOENT)
			return error_set(err, -ENOENT, "%s", trouble.text);
	}

	int r = find_item(inventory, text, ret, err);
	return r == -ENOENT && trouble.text[0] ? error_advise(err, r, "%s", trouble.text) : r;
}

static int aim_at_container(struct target_choice *choice, struct job_spec *spec, struct error *err)
{
	auto_inventory struct inventory inventory = { 0 };
	struct inventory_item *found = &choice->found;

	int r = inventory_take(&inventory, choice->state_dir ?: default_state_dir(), err);
	if (r < 0)
		return r;
	r = find_container(&inventory, choice->container, found, err);
	if (r < 0)
		return r;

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
