#include "run.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "launch.h"
#include "metrics.h"

/* Leaves room in a value of the log for one more process. */
#define AUDIT_LIST_FULL (LOG_MAX_VALUE - 2 * PROC_NAME_SIZE)

#define log_run(run)                                                        \
	log_pod((run)->pod), log_text("container", (run)->order.container), \
		log_text("id", (run)->order.id)

const char *const job_kind_names[] = { "requested", "triggered", "scheduled", "spare", "standing" };

static void changed(const struct run *run)
{
	if (run->tracker)
		tracker_wake(run->tracker);
}

bool run_missed(const struct run *run)
{
	return !run->sampled && (run->result == -ENOENT || run->result == -ESRCH);
}

static const char *outcome_name(const struct run *run)
{
	if (run->state != RUN_ENDED)
		return "running";
	if (run->result == 0)
		return "done";
	if (run->result == -ECANCELED || run_missed(run))
		return "cancelled";
	if (run->result == -EPERM)
		return "refused";
	return run->result == -ENOEXEC ? "no-runtime" : "failed";
}

/* One line as the job ends; more if it stands for long, or reads too many processes for one. */
static void audit(struct run *run)
{
	auto_buffer struct buffer options = { 0 };
	const char *none = run->opened.data ? "nothing more" : "nothing";
	char since[TIMESTAMP_SIZE];

	options_format(&run->order.options, &options);
	log_audit("audit", log_run(run),
		  log_text("pod_uid", run->agent->kube ? run->pod->uid : NULL),
		  log_text("container_id", run->order.container_id),
		  log_text("asked_by", run->order.key), log_text("asked_for", run->order.value),
		  log_text("options", buffer_text(&options)),
		  log_text("since", timestamp_format(run->launched_wall_ns, since)),
		  log_text("read", run->opened.len ? run->opened.data : none),
		  log_text("outcome", outcome_name(run)), log_cause(&run->error));
	buffer_clear(&run->opened);
}

static void run_free(struct run *run)
{
	saved_profile_deinit(&run->profile);
	buffer_deinit(&run->opened);
	pod_unref(run->pod);
	free(run);
}

static void end(struct run *run, int result)
{
	run->state = RUN_ENDED;
	run->result = result;
	run->ended_ns = clock_monotonic_ns();
	run->process = NULL;
	queue_leave(&run->agent->queue, &run->ticket);
	metric_add(METRIC_JOBS, outcome_name(run), 1);
	if (run->launched_wall_ns)
		audit(run);
	else if (result != -ECANCELED)
		log_debug("job refused", log_run(run), log_cause(&run->error));

	if (run->tracker)
		tracker_wake(run->tracker);
	else
		run_free(run);
}

void run_expect_upload(const struct agent *agent, struct saved_profile *profile)
{
	auto_buffer struct buffer url = { 0 };

	if (!profile->path || !store_destination(agent->store))
		return;
	store_url(agent->store, profile->path, &url);
	profile->url = strdup(buffer_text(&url));
	profile->upload = UPLOAD_PENDING;
}

static void note_saved(struct run *run, const struct json *report)
{
	struct saved_profile *profile = &run->profile;

	saved_profile_deinit(profile);
	saved_profile_read(profile, report);
	if (!profile->path)
		return;
	run->windows++;
	text_copy(run->note.text, ERROR_TEXT_SIZE, json_string(json_get(report, "note")) ?: "");
	run_expect_upload(run->agent, profile);
	store_saved(run->agent->store, profile->path);
	metric_add(METRIC_PROFILES_SAVED, NULL, 1);
	log_info("profile saved", log_run(run), log_text("path", profile->path),
		 log_text("flamegraph", profile->flamegraph),
		 log_number("samples", profile->samples), log_text("cause", run->cause.text),
		 log_text("note", run->note.text));
	if (run->order.kind == JOB_STANDING && !run->order.trigger && !profile->partial &&
	    run->opened.len > 0)
		audit(run);
}

static void note_opened(struct run *run, const struct json *report)
{
	buffer_printf(&run->opened, "%s%" PRIu64 ":%.*s", run->opened.len ? "," : "",
		      json_u64(json_get(report, "pid"), 0), PROC_NAME_SIZE,
		      json_string(json_get(report, "name")) ?: "");
	if (run->opened.len >= AUDIT_LIST_FULL)
		audit(run);
}

static void on_report(void *context, const char *event, const struct json *report)
{
	struct run *run = context;

	if (strcmp(event, "opened") == 0) {
		note_opened(run, report);
		return;
	}
	if (strcmp(event, "saved") == 0) {
		note_saved(run, report);
	} else if (strcmp(event, "started") == 0) {
		run->state = RUN_SAMPLING;
		run->sampled = true;
		run->late_ns = json_u64(json_get(report, "late_ns"), 0);
		/* If the agent is killed, this line is all that the audit has. */
		log_audit("job started", log_run(run), log_text("asked_by", run->order.key),
			  log_text("read", run->opened.data));
	}
	changed(run);
}

static void dispatch(struct agent *agent);

static void on_ended(void *context, int code, const char *message)
{
	struct run *run = context;
	struct agent *agent = run->agent;

	text_copy(run->error.text, ERROR_TEXT_SIZE, message);
	if (code < 0 && run->sampled)
		store_rescan(agent->store);
	end(run, code);
	dispatch(agent);
}

static void launch(struct run *run)
{
	static const struct job_process_handler handler = { on_report, on_ended };
	auto_buffer struct buffer spec = { 0 };

	int r = launch_prepare(run, &spec, &run->error);
	if (r == 0)
		r = job_process_start(&run->agent->processes, &spec, run->order.recall_ns, &handler,
				      run, &run->process, &run->error);
	if (r < 0) {
		end(run, r);
		return;
	}
	run->state = RUN_STARTING;
	run->since_ns = clock_monotonic_ns();
	run->launched_wall_ns = clock_wall_ns();
	changed(run);
}

static void dispatch(struct agent *agent)
{
	struct ticket *ticket;

	while (!agent->stopping && (ticket = queue_admit(&agent->queue)))
		launch(ticket->owner);
	if ((ticket = queue_obstacle(&agent->queue)))
		run_stop(ticket->owner);
}

struct run *run_new(struct tracker *tracker, const struct run_order *order)
{
	struct run_order copy = *order;
	const char **strings[] = { &copy.container, &copy.container_id, &copy.id, &copy.key,
				   &copy.value };
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_LEN(strings); i++)
		size += strlen(*strings[i]) + 1;
	struct run *run = calloc(1, sizeof(*run) + size);
	if (!run)
		return NULL;

	char *next = run->strings;
	for (size_t i = 0; i < ARRAY_LEN(strings); i++) {
		const char *original = *strings[i];

		*strings[i] = next;
		next = stpcpy(next, original) + 1;
	}
	run->agent = tracker->agent;
	run->tracker = tracker;
	run->pod = pod_ref(tracker->pod);
	text_copy(run->cause.text, ERROR_TEXT_SIZE, pointer_take(&copy.cause) ?: "");
	run->since_ns = clock_monotonic_ns();
	run->order = copy;
	run->ticket = (struct ticket){ copy.kind, run->pod->namespace, .owner = run };
	queue_join(&run->agent->queue, &run->ticket);
	dispatch(run->agent);
	return run;
}

void run_stop(struct run *run)
{
	if (run->stopped || run->state == RUN_ENDED)
		return;
	run->stopped = true;
	if (run->process)
		job_process_stop(run->process);
	else
		end(run, error_set(&run->error, -ECANCELED, "stopped before sampling began"));
}

void run_keep(struct run *run, const char *cause)
{
	text_copy(run->cause.text, ERROR_TEXT_SIZE, cause);
	if (job_process_tell(run->process, cause) < 0)
		log_error("cannot tell a flight recorder to save", log_run(run));
	run_stop(run);
}

void run_release(struct run *run)
{
	if (!run)
		return;
	run->tracker = NULL;
	if (run->state == RUN_ENDED)
		run_free(run);
	else
		run_stop(run);
}
