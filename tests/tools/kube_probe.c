/* Drives lib/kube: takes JSON commands from standard input, one a line, until it ends, and prints
 * a JSON line for each callback.
 *
 * usage: kube_probe SERVER TOKEN_FILE CA_FILE NODE    (an empty word means the default) */
#include <string.h>

#include "base/cleanup.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "kube/events.h"
#include "kube/patch.h"
#include "kube/watch.h"

#define MAX_CHANGES 8
#define FIRST_RETRY_NS (5 * NS_PER_MS)

struct probe {
	const char *node;
	struct loop *loop;
	struct http_client *http;
	struct kube_client *client;
	struct kube_watch *watch;
	struct kube_events *events;
	struct loop_watcher input;
	struct buffer commands;
	struct json_writer writer;
	struct buffer line;
};

static struct json_writer *begin_line(struct probe *probe, const char *kind)
{
	buffer_clear(&probe->line);
	json_writer_init(&probe->writer, &probe->line, JSON_COMPACT);
	json_begin_object(&probe->writer, NULL);
	json_put_string(&probe->writer, "kind", kind);
	return &probe->writer;
}

static void end_line(struct probe *probe)
{
	json_end_object(&probe->writer);
	if (json_writer_finish(&probe->writer, NULL) == 0)
		puts(probe->line.data);
}

static void put_pod(struct json_writer *writer, const struct pod *pod)
{
	json_put_string(writer, "name", pod->name);
	json_put_string(writer, "uid", pod->uid);
	json_put_string(writer, "version", pod->resource_version);
	json_put_bool(writer, "deleting", pod->deleting);
	json_begin_object(writer, "annotations");
	for (size_t i = 0; i < pod->annotation_count; i++)
		json_put_string(writer, pod->annotations[i].key, pod->annotations[i].value);
	json_end_object(writer);
	json_begin_object(writer, "running");
	for (size_t i = 0; i < pod->container_count; i++)
		if (pod->containers[i].running)
			json_put_string(writer, pod->containers[i].name, pod->containers[i].id);
	json_end_object(writer);
}

static void on_changed(void *probe, const struct pod *pod, const struct pod *previous)
{
	put_pod(begin_line(probe, previous ? "changed" : "added"), pod);
	end_line(probe);
}

static void on_deleted(void *probe, const struct pod *pod)
{
	put_pod(begin_line(probe, "deleted"), pod);
	end_line(probe);
}

static void on_synced(void *probe)
{
	begin_line(probe, "synced");
	end_line(probe);
}

static void on_trouble(void *probe, const struct error *err)
{
	json_put_string(begin_line(probe, "trouble"), "error", err->text);
	end_line(probe);
}

static void on_patched(void *probe, const struct kube_patch_result *result)
{
	static const char *const outcomes[] = {
		[KUBE_DONE] = "done",         [KUBE_CONFLICT] = "conflict",
		[KUBE_GONE] = "gone",         [KUBE_FORBIDDEN] = "forbidden",
		[KUBE_REJECTED] = "rejected", [KUBE_TRY_LATER] = "try later",
	};
	struct json_writer *writer = begin_line(probe, "patched");

	json_put_string(writer, "outcome", outcomes[result->outcome]);
	json_put_string(writer, "error", result->error.text);
	json_put_u64(writer, "retry_after", result->retry_after_ns / NS_PER_SECOND);
	if (result->pod)
		put_pod(writer, result->pod);
	end_line(probe);
}

static const char *get_text(const struct json *command, const char *key)
{
	return json_string(json_get(command, key));
}

static int start_watch(struct probe *probe, const struct json *command, struct error *err)
{
	static const struct kube_watch_handler handler = { on_changed, on_deleted, on_synced,
							   on_trouble };
	const struct kube_watch_config config = {
		.node = probe->node,
		.handler = &handler,
		.context = probe,
		.silence_timeout_ns = json_u64(json_get(command, "silence_ms"), 0) * NS_PER_MS,
		.first_retry_ns = FIRST_RETRY_NS,
	};

	return kube_watch_new(probe->client, &config, &probe->watch, err);
}

static int start_patch(struct probe *probe, const struct json *command, struct error *err)
{
	struct kube_change changes[MAX_CHANGES];
	struct kube_patch patch = {
		.namespace = get_text(command, "namespace"),
		.name = get_text(command, "name"),
		.uid = get_text(command, "uid"),
		.resource_version = get_text(command, "version"),
		.changes = changes,
		.done = on_patched,
		.context = probe,
	};

	json_foreach(change, json_get(command, "changes"))
		if (patch.change_count < MAX_CHANGES)
			changes[patch.change_count++] =
				(struct kube_change){ change->key, json_string(change) };
	return kube_patch_start(probe->client, &patch, NULL, err);
}

static void post_event(struct probe *probe, const struct json *command)
{
	const struct kube_event event = {
		.namespace = get_text(command, "namespace"),
		.name = get_text(command, "name"),
		.uid = get_text(command, "uid"),
		.warning = json_is_true(json_get(command, "warning")),
		.reason = "Tested",
		.message = get_text(command, "message"),
	};

	kube_events_post(probe->events, &event);
}

static void print_state(struct probe *probe)
{
	const struct kube_stats *stats = kube_client_stats(probe->client);
	struct json_writer *writer = begin_line(probe, "state");

	json_put_u64(writer, "objects_skipped", stats->objects_skipped);
	json_put_u64(writer, "events_dropped", stats->events_dropped);
	json_put_u64(writer, "events_pending", kube_events_pending(probe->events));
	if (probe->watch) {
		json_put_u64(writer, "pods", kube_watch_count(probe->watch));
		json_put_bool(writer, "connected", kube_watch_is_connected(probe->watch));
	}
	end_line(probe);
}

static int obey(struct probe *probe, const char *text, size_t len, struct error *err)
{
	auto_json struct json *command = NULL;

	int r = json_parse(text, len, &command, err);
	if (r < 0)
		return r;

	const char *verb = get_text(command, "do");
	if (text_equal(verb, "watch"))
		return start_watch(probe, command, err);
	if (text_equal(verb, "patch"))
		return start_patch(probe, command, err);
	if (text_equal(verb, "event"))
		post_event(probe, command);
	else
		print_state(probe);
	return 0;
}

static void on_input(void *context, uint32_t events)
{
	struct probe *probe = context;
	char piece[4 * KIB];
	struct error err;

	(void)events;
	ssize_t len = read(STDIN_FILENO, piece, sizeof(piece));
	if (len <= 0) {
		loop_quit(probe->loop);
		return;
	}
	buffer_append(&probe->commands, piece, (size_t)len);
	for (const char *end; (end = strchr(buffer_text(&probe->commands), '\n'));) {
		size_t line_len = (size_t)(end - probe->commands.data) + 1;

		if (obey(probe, probe->commands.data, line_len, &err) < 0)
			on_trouble(probe, &err);
		buffer_consume(&probe->commands, line_len);
	}
}

static int probe_run(struct probe *probe, const struct kube_config *config, struct error *err)
{
	const struct kube_events_config events = { probe->node, on_trouble, probe };

	int r = loop_new(&probe->loop, err);
	if (r == 0)
		r = http_client_new(probe->loop, &probe->http, err);
	if (r == 0)
		r = kube_client_new(probe->loop, probe->http, config, &probe->client, err);
	if (r == 0)
		r = kube_events_new(probe->client, &events, &probe->events, err);
	if (r == 0)
		r = loop_watcher_start(probe->loop, &probe->input, STDIN_FILENO, EPOLLIN, on_input,
				       probe, err);
	return r < 0 ? r : loop_run(probe->loop, err);
}

static void probe_deinit(struct probe *probe)
{
	loop_watcher_stop(&probe->input);
	kube_watch_free(probe->watch);
	kube_events_free(probe->events);
	kube_client_free(probe->client);
	http_client_free(probe->http);
	loop_free(probe->loop);
	buffer_deinit(&probe->commands);
	buffer_deinit(&probe->line);
}

int main(int argc, char **argv)
{
	struct error err;

	if (argc != 5) {
		fputs("usage: kube_probe SERVER TOKEN_FILE CA_FILE NODE\n", stderr);
		return 2;
	}
	struct probe probe = { .node = argv[4] };

	setlinebuf(stdout);
	int r = probe_run(&probe, &(struct kube_config){ argv[1], argv[2], argv[3] }, &err);
	if (r < 0)
		fprintf(stderr, "%s\n", err.text);
	probe_deinit(&probe);
	return r < 0;
}
