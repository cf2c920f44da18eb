/* kubectl podprof schedule: the standing annotations, on live pods or in a workload's template. */
#include "request/schedule.h"

#include <string.h>

#include "../podprof/commands.h"
#include "annotate.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "request/trigger.h"
#include "verbs.h"

static const char *const shown_keys[] = { KEY_SCHEDULE, KEY_TRIGGER, KEY_OPTIONS };

static const struct json *template_of(const struct selection *selection)
{
	return json_at(selection_workload(selection), "spec", "template");
}

static int look_up(struct invocation *invocation, struct selection *selection, struct error *err)
{
	if (invocation->template && (!selection->type[0] || selection_names_pod(selection)))
		return error_set(err, VERB_MISUSED,
				 "--template takes a workload, such as deploy/web");
	if (invocation_find_namespace(invocation, err) < 0 ||
	    selection_resolve(selection, invocation, err) < 0)
		return -EIO;
	if (!invocation->template)
		return 0;

	const char *kind = object_kind(selection_workload(selection));
	if (!text_equal(kind, "Deployment") && !text_equal(kind, "StatefulSet") &&
	    !text_equal(kind, "DaemonSet"))
		return error_set(
			err, VERB_MISUSED,
			"--template takes a Deployment, StatefulSet or DaemonSet, not a %s", kind);
	return 0;
}

static int change_template(const struct invocation *invocation, const struct selection *selection,
			   const struct annotation_change *changes, size_t count, struct error *err)
{
	auto_buffer struct buffer patch = { 0 };
	bool differs = false;

	for (size_t i = 0; i < count; i++)
		differs |= !text_equal(object_annotation(template_of(selection), changes[i].key),
				       changes[i].value);
	int r = annotate_write_patch("", true, changes, count, &patch, err);
	if (r == 0)
		r = kubectl_run(&invocation->kubectl, invocation->namespace,
				WORDS("patch", selection->type, selection->name, "--type=merge",
				      patch.data),
				NULL, err);
	if (r == -EACCES)
		return error_advise(
			err, r,
			"ask for the ClusterRole podprof-template-editor in the namespace %s",
			invocation->namespace);
	if (r == 0)
		say("%s the template of %s/%s%s", differs ? "changed" : "nothing to change in",
		    selection->type, selection->name, differs ? ", so its pods restart" : "");
	return r;
}

static int change_pods(const struct invocation *invocation, const struct selection *selection,
		       const struct annotation_change *changes, size_t count, struct error *err)
{
	const struct object_list *pods = &selection->pods;
	int r = selection_require_pods(selection, invocation, err);
	if (r < 0)
		return r;
	auto_free struct pod_outcome *outcomes = calloc(pods->count, sizeof(*outcomes));
	if (!outcomes)
		return error_no_memory(err);

	for (size_t i = 0; i < pods->count; i++)
		outcomes[i].pod = pods->items[i];
	annotate_pods(invocation, changes, count, outcomes, pods->count);
	for (size_t i = 0; i < pods->count; i++) {
		say("%s: %s", object_name(pods->items[i]),
		    outcomes[i].result < 0 ? outcomes[i].error.text
		    : changes[0].value     ? "set"
					   : "cleared");
		r = outcomes[i].result < 0 ? VERB_TOLD : r;
	}
	if (template_of(selection) &&
	    (changes[0].value || object_annotation(template_of(selection), KEY_SCHEDULE) ||
	     object_annotation(template_of(selection), KEY_TRIGGER)))
		say("new pods will be as the template has it; --template changes that");
	return r;
}

static int change(struct invocation *invocation, struct selection *selection,
		  const struct annotation_change *changes, size_t count, struct error *err)
{
	int r = look_up(invocation, selection, err);
	if (r < 0)
		return r;
	return (invocation->template ? change_template : change_pods)(invocation, selection,
								      changes, count, err);
}

/* A mistake is found here, and not by an Event an hour later. */
static int check_wishes(struct invocation *invocation, const char *text, struct error *err)
{
	struct schedule schedule;
	struct triggers triggers;

	if (!text && !invocation->trigger)
		return error_set(
			err, -EINVAL,
			"give a schedule, such as @hourly or '*/15 * * * *', or --trigger");
	if (text && schedule_parse(text, &schedule, err) < 0)
		return -EINVAL;
	if (invocation->trigger && triggers_parse(invocation->trigger, &triggers, err) < 0)
		return error_wrap(err, -EINVAL, "--trigger");
	return options_settle(&invocation->options, OPTIONS_MAX_RATE_HZ, err);
}

int verb_schedule_set(struct invocation *invocation, struct selection *selection, struct error *err)
{
	auto_buffer struct buffer schedule = { 0 };
	auto_buffer struct buffer options = { 0 };
	struct annotation_change changes[ARRAY_LEN(shown_keys)];
	size_t count = 0;

	for (char **word = invocation->words; *word; word++)
		buffer_printf(&schedule, "%s%s", schedule.len ? " " : "", *word);
	invocation_write_options(invocation, invocation->options.format, &options);
	if (schedule.failed || options.failed)
		return error_no_memory(err);
	if (check_wishes(invocation, schedule.data, err) < 0)
		return VERB_MISUSED;

	const char *const values[] = { schedule.data, invocation->trigger, options.data };
	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		if (values[i])
			changes[count++] = (struct annotation_change){ shown_keys[i], values[i] };
	return change(invocation, selection, changes, count, err);
}

/* podprof.io/options stays: it holds the defaults of one-off requests too. */
int verb_schedule_clear(struct invocation *invocation, struct selection *selection,
			struct error *err)
{
	static const struct annotation_change changes[] = { { KEY_SCHEDULE, NULL },
							    { KEY_TRIGGER, NULL } };

	return change(invocation, selection, changes, ARRAY_LEN(changes), err);
}

static void show(const char *kind, const char *name, const struct json *object)
{
	char clean[OPTIONS_MAX_TEXT + 1];
	bool any = false;

	printf("%s/%s\n", kind, name);
	for (size_t i = 0; i < ARRAY_LEN(shown_keys); i++) {
		const char *value = object_annotation(object, shown_keys[i]);

		if (!value)
			continue;
		text_clean(clean, sizeof(clean), value, strlen(value));
		printf("  %-9s %s\n", text_after(shown_keys[i], KEY_PREFIX), clean);
		any = true;
	}
	if (!any)
		puts("  none");
}

int verb_schedule_show(struct invocation *invocation, struct selection *selection,
		       struct error *err)
{
	int r = look_up(invocation, selection, err);
	if (r < 0)
		return r;
	if (!template_of(selection) && selection_require_pods(selection, invocation, err) < 0)
		return -ESRCH;

	if (template_of(selection))
		show("template", selection->name, template_of(selection));
	for (size_t i = 0; !invocation->template && i < selection->pods.count; i++)
		show("pod", object_name(selection->pods.items[i]), selection->pods.items[i]);
	return 0;
}
