#include "request.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "base/text.h"
#include "scope.h"

#define NAMED_PREFIX ANNOTATION_PROFILE "."
#define BRIEF_MESSAGE_SIZE 160

const char *const request_state_names[] = { "queued", "running", "done", "failed" };
static const char *const upload_state_names[UPLOAD_STATE_COUNT] = { "", "pending", "done",
								    "rejected", "deleted" };

bool request_is_key(const char *key)
{
	const char *id = text_after(key, NAMED_PREFIX);

	return id ? *id && strlen(key) < REQUEST_KEY_SIZE : strcmp(key, ANNOTATION_PROFILE) == 0;
}

struct request *request_new(const struct pod *pod, const char *key, const char *value,
			    uint64_t wall_ns)
{
	struct request *request = malloc(sizeof(*request));
	if (!request)
		return NULL;

	*request = (struct request){
		.key = strdup(key),
		.value = strdup(value),
		.pod_uid = strdup(pod->uid),
		.namespace = strdup(pod->namespace),
		.workload = strdup(pod->workload),
		.pod = strdup(pod->name),
		.options = OPTIONS_DEFAULTS,
		.requested_wall_ns = wall_ns,
		.message.text = "accepted",
	};
	snprintf(request->name, sizeof(request->name), "%012" PRIx64, random_seed() >> 16);
	if (request->key && request->value && request->pod_uid && request->namespace &&
	    request->workload && request->pod)
		return request;
	request_free(request);
	return NULL;
}

void request_free(struct request *request)
{
	if (!request)
		return;
	for (size_t i = 0; i < request->task_count; i++)
		saved_profile_deinit(&request->tasks[i].profile);
	free(request->tasks);
	free(request->key);
	free(request->value);
	free(request->pod_uid);
	free(request->namespace);
	free(request->workload);
	free(request->pod);
	free(request);
}

struct task *request_add_task(struct request *request, const char *container)
{
	struct task *tasks = reallocarray(request->tasks, request->task_count + 1, sizeof(*tasks));
	if (!tasks)
		return NULL;
	request->tasks = tasks;

	struct task *task = &tasks[request->task_count++];
	*task = (struct task){ .state = REQUEST_QUEUED };
	text_copy(task->container, sizeof(task->container), container);
	return task;
}

bool request_is_named(const struct request *request)
{
	return text_after(request->key, NAMED_PREFIX);
}

const char *request_id(const struct request *request)
{
	return text_after(request->key, NAMED_PREFIX) ?: request->name;
}

char *request_result_key(const struct request *request, char out[REQUEST_KEY_SIZE])
{
	snprintf(out, REQUEST_KEY_SIZE, ANNOTATION_RESULT "%s",
		 request->key + strlen(ANNOTATION_PROFILE));
	return out;
}

bool request_awaits_upload(const struct request *request)
{
	for (size_t i = 0; i < request->task_count; i++)
		if (request->tasks[i].profile.upload == UPLOAD_PENDING)
			return true;
	return false;
}

void request_refuse(struct request *request, const struct error *why, uint64_t wall_ns)
{
	request->task_count = 0;
	request->state = REQUEST_FAILED;
	request->message = *why;
	request->finished_wall_ns = wall_ns;
}

/* One success makes the request done, but only once nothing is left to wait for. */
static enum request_state combine_states(const size_t count[REQUEST_STATE_COUNT])
{
	if (count[REQUEST_RUNNING] > 0 || (count[REQUEST_QUEUED] > 0 && count[REQUEST_DONE] > 0))
		return REQUEST_RUNNING;
	if (count[REQUEST_QUEUED] > 0)
		return REQUEST_QUEUED;
	return count[REQUEST_DONE] > 0 ? REQUEST_DONE : REQUEST_FAILED;
}

void request_judge(struct request *request, uint64_t wall_ns)
{
	auto_buffer struct buffer message = { 0 };
	size_t count[REQUEST_STATE_COUNT] = { 0 };

	if (state_is_final(request->state))
		return;
	for (size_t i = 0; i < request->task_count; i++)
		count[request->tasks[i].state]++;
	request->state = combine_states(count);
	if (state_is_final(request->state))
		request->finished_wall_ns = wall_ns;

	for (size_t i = 0; i < request->task_count; i++) {
		const struct task *task = &request->tasks[i];

		if (!task->message.text[0])
			continue;
		buffer_puts(&message, message.len > 0 ? " | " : "");
		if (request->task_count > 1)
			buffer_printf(&message, "%s: ", task->container);
		buffer_puts(&message, task->message.text);
	}
	if (message.len > 0)
		text_clean(request->message.text, ERROR_TEXT_SIZE, message.data, message.len);
}

void saved_profile_write(const struct saved_profile *profile, struct json_writer *writer)
{
	json_put_optional(writer, "path", profile->path);
	json_put_optional(writer, "flamegraph", profile->flamegraph);
	json_put_optional(writer, "file", profile->file);
	json_put_optional(writer, "url", profile->url);
	json_put_optional(writer, "upload", upload_state_names[profile->upload]);
	if (profile->samples > 0)
		json_put_u64(writer, "samples", profile->samples);
	if (profile->partial)
		json_put_bool(writer, "partial", true);
}

static char *copy_member(const struct json *object, const char *key)
{
	const char *text = json_string(json_get(object, key));

	return text ? strdup(text) : NULL;
}

void saved_profile_read(struct saved_profile *profile, const struct json *object)
{
	*profile = (struct saved_profile){
		.path = copy_member(object, "path"),
		.flamegraph = copy_member(object, "flamegraph"),
		.file = copy_member(object, "file"),
		.url = copy_member(object, "url"),
		.samples = json_u64(json_get(object, "samples"), 0),
		.partial = json_is_true(json_get(object, "partial")),
	};
	for (enum upload_state state = 0; state < UPLOAD_STATE_COUNT; state++)
		if (text_equal(json_string(json_get(object, "upload")), upload_state_names[state]))
			profile->upload = state;
}

void saved_profile_deinit(struct saved_profile *profile)
{
	free(profile->path);
	free(profile->flamegraph);
	free(profile->file);
	free(profile->url);
	*profile = (struct saved_profile){ 0 };
}

/* How much of a result is written. */
struct extent {
	size_t tasks;
	bool brief;
};

static void write_message(struct json_writer *writer, const char *message, bool brief)
{
	char cut[BRIEF_MESSAGE_SIZE + sizeof("...")];

	if (brief && strlen(message) >= BRIEF_MESSAGE_SIZE) {
		size_t len = text_clean(cut, BRIEF_MESSAGE_SIZE, message, strlen(message));

		text_copy(cut + len, sizeof("..."), "...");
		message = cut;
	}
	json_put_optional(writer, "message", message);
}

static void write_tasks(const struct request *request, struct extent extent,
			struct json_writer *writer)
{
	json_begin_array(writer, "profiles");
	for (size_t i = 0; i < extent.tasks; i++) {
		struct saved_profile profile = request->tasks[i].profile;

		if (!profile.path)
			continue;
		if (extent.brief)
			profile.flamegraph = profile.file = NULL;
		json_begin_object(writer, NULL);
		json_put_string(writer, "container", request->tasks[i].container);
		saved_profile_write(&profile, writer);
		json_end_object(writer);
	}
	json_end_array(writer);

	json_begin_array(writer, "containers");
	for (size_t i = 0; i < extent.tasks; i++) {
		json_begin_object(writer, NULL);
		json_put_string(writer, "name", request->tasks[i].container);
		json_put_string(writer, "state", request_state_names[request->tasks[i].state]);
		write_message(writer, request->tasks[i].message.text, extent.brief);
		json_end_object(writer);
	}
	json_end_array(writer);
}

static int write_result(const struct request *request, const char *node, struct extent extent,
			struct buffer *out, struct error *err)
{
	struct json_writer writer;
	char time[TIMESTAMP_SIZE];

	json_writer_init(&writer, out, JSON_COMPACT);
	json_begin_object(&writer, NULL);
	json_put_u64(&writer, "version", RESULT_VERSION);
	json_put_string(&writer, "id", request_id(request));
	json_put_string(&writer, "state", request_state_names[request->state]);
	write_message(&writer, request->message.text, extent.brief);
	json_put_string(&writer, "node", node);
	json_put_string(&writer, "requested", timestamp_format(request->requested_wall_ns, time));
	if (state_is_final(request->state))
		json_put_string(&writer, "finished",
				timestamp_format(request->finished_wall_ns, time));
	write_tasks(request, extent, &writer);
	if (extent.tasks < request->task_count)
		json_put_u64(&writer, "omitted", request->task_count - extent.tasks);
	json_end_object(&writer);
	return json_writer_finish(&writer, err);
}

int request_write_result(const struct request *request, const char *node, struct buffer *out,
			 struct error *err)
{
	auto_buffer struct buffer text = { 0 };
	struct extent extent = { .tasks = request->task_count };

	for (;;) {
		int r = write_result(request, node, extent, &text, err);
		if (r < 0)
			return r;
		if (text.len <= POD_MAX_ANNOTATION_SIZE || extent.tasks == 0)
			break;
		extent.tasks -= extent.brief;
		extent.brief = true;
		buffer_clear(&text);
	}
	buffer_append(out, text.data, text.len);
	return buffer_check(out, err);
}
