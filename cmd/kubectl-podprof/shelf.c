#include "shelf.h"

#include <inttypes.h>
#include <string.h>

#include "../podprof/commands.h"
#include "base/text.h"
#include "fleet.h"
#include "http/url.h"
#include "request/download.h"
#include "store/aws.h"
#include "tunnel.h"

struct search {
	struct shelf *shelf;
	const struct shelf_query *query;
	size_t visited;
};

/* The agent's CA and keys are files in its pod, so those stay the user's to give. */
static int open_agents_bucket(struct shelf *shelf, const char *url, struct error *err)
{
	const struct json *agent = shelf->fleet.items[0];
	struct store_settings *settings = &shelf->settings;
	const char *addressing =
		fleet_setting(agent, "--upload-addressing", "PODPROF_UPLOAD_ADDRESSING");

	if (!settings->endpoint && !aws_endpoint("S3"))
		settings->endpoint =
			fleet_setting(agent, "--upload-endpoint", "PODPROF_UPLOAD_ENDPOINT");
	if (!settings->region)
		settings->region = fleet_setting(agent, "--upload-region", "PODPROF_UPLOAD_REGION");
	if (addressing && settings->addressing == STORE_ADDRESSING_AUTO &&
	    store_settings_set(settings, "upload-addressing", addressing, err) < 0)
		return -EINVAL;
	shelf->is_guess = true;
	return bucket_open(settings, url, &shelf->bucket, err);
}

static void turn_to_nodes(struct shelf *shelf, const struct error *why)
{
	say("reading the nodes, since the agents' bucket cannot be read: %s", why->text);
	bucket_free(shelf->bucket);
	shelf->bucket = NULL;
}

int shelf_open(struct shelf *shelf, const struct invocation *invocation, bool prefers_nodes,
	       struct error *err)
{
	const char *from = invocation->from;
	struct error why;
	int r = 0;

	*shelf = (struct shelf){ invocation, .settings = invocation->store };
	if (from && !text_is_word(from, SHELF_NODES))
		r = bucket_open(&shelf->settings, from, &shelf->bucket, err);
	if (r < 0 || (shelf->bucket && !prefers_nodes))
		return r;
	r = fleet_find(invocation, &shelf->fleet, err);
	if (r < 0 || from || (prefers_nodes && fleet_download_port(shelf->fleet.items[0])))
		return r;

	const char *url = fleet_setting(shelf->fleet.items[0], "--upload", "PODPROF_UPLOAD");
	if (url && bucket_is_url(url) && open_agents_bucket(shelf, url, &why) < 0)
		turn_to_nodes(shelf, &why);
	return 0;
}

void shelf_deinit(struct shelf *shelf)
{
	bucket_free(shelf->bucket);
	object_list_deinit(&shelf->fleet);
}

/* The filter is applied here too: a listing is no more than its source's word. */
static int offer(struct search *search, struct stored *stored, struct error *err)
{
	if (!catalog_parse(stored->key, &stored->parts) ||
	    !catalog_matches(&search->query->filter, &stored->parts))
		return 0;
	stored->shelf = search->shelf;
	search->visited++;
	return search->query->visit(search->query->context, stored, err);
}

/* Appends what precedes every key in the bucket: "" or "PREFIX/". */
static void write_prefix(const struct bucket *bucket, struct buffer *out)
{
	const char *path = bucket_path(bucket);
	size_t len = strlen(path);

	while (len > 0 && path[len - 1] == '/')
		len--;
	buffer_printf(out, "%.*s%s", (int)len, path, len ? "/" : "");
}

static int on_object(void *context, const struct listed_object *object, struct error *err)
{
	struct search *search = context;
	auto_buffer struct buffer prefix = { 0 };
	auto_buffer struct buffer place = { 0 };

	write_prefix(search->shelf->bucket, &prefix);
	bucket_url(search->shelf->bucket, buffer_text(&prefix), &place);
	struct stored stored = { .key = text_after(object->key, buffer_text(&prefix)) ?: "",
				 .bytes = object->size,
				 .place = buffer_text(&place) };
	return offer(search, &stored, err);
}

static int search_bucket(struct search *search, struct error *err)
{
	const struct catalog_filter *filter = &search->query->filter;
	auto_buffer struct buffer prefix = { 0 };

	write_prefix(search->shelf->bucket, &prefix);
	buffer_printf(&prefix, "%s/", filter->namespace);
	if (filter->workload)
		buffer_printf(&prefix, "%s/", filter->workload);
	return buffer_check(&prefix, err)
		       ?: bucket_list(search->shelf->bucket, prefix.data, on_object, search, err);
}

static void write_query(const struct catalog_filter *filter, struct buffer *out)
{
	const char *const pairs[][2] = { { "workload", filter->workload },
					 { "pod", filter->pod },
					 { "id", filter->id } };

	buffer_printf(out, DOWNLOAD_LIST_PATH "?since=%" PRIu64 "&until=%" PRIu64, filter->since_s,
		      filter->until_s);
	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		if (!pairs[i][1])
			continue;
		buffer_printf(out, "&%s=", pairs[i][0]);
		http_escape(out, pairs[i][1], "");
	}
}

static int search_node(void *context, const char *node, struct tunnel *tunnel, struct error *err)
{
	struct search *search = context;
	auto_buffer struct buffer path = { 0 };
	auto_buffer struct buffer listing = { 0 };

	write_query(&search->query->filter, &path);
	int r = tunnel_get(tunnel, buffer_text(&path), &listing, err);
	for (char *rest = listing.data, *line; r == 0 && (line = strsep(&rest, "\n"));) {
		struct stored stored = { .key = strsep(&line, " "),
					 .place = node,
					 .tunnel = tunnel };

		if (line && text_to_u64(line, &stored.bytes) == 0)
			r = offer(search, &stored, err);
	}
	search->shelf->reached += r == 0;
	return r;
}

static void on_missed(void *context, const char *node, const struct error *err)
{
	const struct search *search = context;

	search->shelf->missed++;
	say("left out node %s: %s", node, err->text);
}

int shelf_search(struct shelf *shelf, const struct shelf_query *query, struct error *err)
{
	struct search search = { .shelf = shelf, .query = query };
	const struct tour tour = {
		.invocation = shelf->invocation,
		.fleet = &shelf->fleet,
		.nodes = query->nodes,
		.node_count = query->node_count,
		.proof_pod = query->proof_pod,
		.visit = search_node,
		.missed = on_missed,
		.context = &search,
	};
	int r;

	if (shelf->bucket) {
		r = search_bucket(&search, err);
		if (r == 0 || !shelf->is_guess || search.visited > 0)
			return r;
		turn_to_nodes(shelf, err);
	}
	shelf->reached = shelf->missed = 0;
	r = tour_run(&tour, err);
	return r == 0 && shelf->reached == 0 ? error_set(err, -EIO, "no agent could be read") : r;
}

static int is_that_key(void *context, const struct listed_object *object, struct error *err)
{
	(void)err;
	return text_equal(object->key, context);
}

/* A get of what is missing would be tried again and again, so the bucket is asked first. */
static int read_object(struct bucket *bucket, char *key, struct buffer *out, struct error *err)
{
	int r = text_ends_with(key, CATALOG_PROFILE)
			? 1
			: bucket_list(bucket, key, is_that_key, key, err);

	if (r == 0)
		return error_set(err, -ENOENT, "the bucket has no %s", key);
	return r < 0 ? r : bucket_get(bucket, key, TUNNEL_MAX_FILE, out, err);
}

int stored_read(const struct stored *stored, const char *suffix, struct buffer *out,
		struct error *err)
{
	auto_buffer struct buffer path = { 0 };

	if (stored->tunnel)
		buffer_puts(&path, DOWNLOAD_FILES_PATH);
	else
		write_prefix(stored->shelf->bucket, &path);
	buffer_printf(&path, "%.*s%s", (int)(stored->parts.suffix - stored->key), stored->key,
		      suffix);
	if (path.failed)
		return error_no_memory(err);
	return stored->tunnel ? tunnel_get(stored->tunnel, path.data, out, err)
			      : read_object(stored->shelf->bucket, path.data, out, err);
}
