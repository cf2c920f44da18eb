/* pyroscope+http://HOST:4040: Pyroscope's /ingest, which takes the pprof file with labels. */
#include <ctype.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "http/url.h"
#include "store/destination.h"
#include "store/secret.h"

#define SCHEME "pyroscope+"

/* By default the server takes 30, and it adds some of its own. */
#define MAX_LABELS 22
#define LABEL_SIZE 256

enum {
	USERNAME,
	PASSWORD,
	TOKEN,
	SECRET_COUNT
};

static const char *const secret_names[SECRET_COUNT] = {
	"PYROSCOPE_BASIC_AUTH_USER",
	"PYROSCOPE_BASIC_AUTH_PASSWORD",
	"PYROSCOPE_AUTH_TOKEN",
};

struct labels {
	struct buffer *out;
	char names[MAX_LABELS][LABEL_SIZE];
	size_t count;
};

static bool pyroscope_matches(const char *url)
{
	return text_after(url, "pyroscope");
}

static int pyroscope_open(struct destination *destination, const char *text, struct error *err)
{
	const char *path = destination->settings->credentials;
	const char *rest = text_after(text, SCHEME);
	auto_http_url struct http_url url = { 0 };

	if (!rest || strpbrk(rest, "@?") || http_url_parse(rest, &url, NULL) < 0)
		return error_set(err, -EINVAL,
				 "a Pyroscope URL is pyroscope+http://HOST:4040 or "
				 "pyroscope+https://HOST; a login goes in %s and %s",
				 secret_names[USERNAME], secret_names[PASSWORD]);
	buffer_puts(&destination->shown, url.origin);
	destination_put_path(&destination->shown, url.path);

	const char *shown = buffer_text(&destination->shown);
	buffer_printf(&destination->address, "%s%s", shown,
		      text_ends_with(shown, "/ingest") ? "" : "/ingest");
	buffer_puts(&destination->source, path ? path : "the PYROSCOPE_* variables, if any");
	return 0;
}

static void put_basic(struct buffer *out, const struct buffer *secrets)
{
	auto_buffer struct buffer pair = { 0 };

	buffer_printf(&pair, "%s:%s", buffer_text(&secrets[USERNAME]),
		      buffer_text(&secrets[PASSWORD]));
	auto_free unsigned char *encoded = malloc(2 * pair.len + 4);
	if (!encoded || pair.failed) {
		out->failed = true;
		return;
	}
	EVP_EncodeBlock(encoded, (unsigned char *)pair.data, (int)pair.len);
	buffer_printf(out, "Authorization: Basic %s", encoded);
}

/* Appends the header, if there is anything to log in with. */
static int put_authorization(const struct destination *destination, struct buffer *out,
			     struct error *err)
{
	struct buffer secrets[SECRET_COUNT] = { 0 };

	int r = secret_read(destination->settings->credentials, "default", secret_names, secrets,
			    SECRET_COUNT, err);
	if (secrets[USERNAME].len > 0 || secrets[PASSWORD].len > 0)
		put_basic(out, secrets);
	else if (secrets[TOKEN].len > 0)
		buffer_printf(out, "Authorization: Bearer %s", secrets[TOKEN].data);
	for (size_t i = 0; i < SECRET_COUNT; i++)
		buffer_deinit(&secrets[i]);
	return r < 0 ? r : buffer_check(out, err);
}

/* The syntax has no escapes, so whatever is not plainly harmless becomes an underscore. */
static char *make_plain(const char *text, const char *keep, char out[LABEL_SIZE])
{
	text_copy(out, LABEL_SIZE, text);
	for (char *c = out; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr(keep, *c))
			*c = '_';
	return out;
}

/* The first label of a name wins, and a NULL value only takes the name. */
static void add_label(struct labels *labels, const char *key, const char *value)
{
	char plain[LABEL_SIZE];

	/* Names that start with two underscores are the server's. */
	if (labels->count == MAX_LABELS || !isalpha((unsigned char)*key))
		return;
	const char *name = make_plain(key, "", labels->names[labels->count]);
	for (size_t i = 0; i < labels->count; i++)
		if (text_equal(labels->names[i], name))
			return;
	labels->count++;
	if (value && *value)
		buffer_printf(labels->out, "%s%s=%s",
			      text_ends_with(buffer_text(labels->out), "{") ? "" : ",", name,
			      make_plain(value, ".-/:", plain));
}

/* WORKLOAD{namespace=shop,...}. A pod's own labels come last, and cannot pose as another pod's. */
static void put_series(struct buffer *out, const struct ticket *ticket)
{
	const struct job_subject *subject = &ticket->subject;
	const char *const names[] = { subject->workload, subject->pod, subject->container,
				      "podprof" };
	struct labels labels = { .out = out };
	char plain[LABEL_SIZE];

	for (size_t i = 0; i < ARRAY_LEN(names) && out->len == 0; i++)
		if (names[i])
			buffer_puts(out, make_plain(names[i], ".-", plain));
	buffer_puts(out, "{");
	add_label(&labels, "service_name", NULL);
	add_label(&labels, "namespace", subject->namespace);
	add_label(&labels, "pod", subject->pod);
	add_label(&labels, "container", subject->container);
	add_label(&labels, "node", subject->node);
	json_foreach(label, ticket->labels)
		if (label->key)
			add_label(&labels, label->key, json_string(label));
	buffer_puts(out, "}");
}

static int put_url(struct buffer *out, const struct delivery *delivery, struct error *err)
{
	const struct ticket *ticket = delivery->ticket;
	uint64_t start_ns = ticket->start_wall_ns ? ticket->start_wall_ns : clock_wall_ns();
	auto_buffer struct buffer series = { 0 };

	put_series(&series, ticket);
	buffer_printf(out, "%s?name=", delivery->destination->address.data);
	http_escape(out, buffer_text(&series), "");
	buffer_printf(out, "&from=%" PRIu64 "&until=%" PRIu64 "&format=pprof&spyName=podprof",
		      start_ns / NS_PER_SECOND,
		      howmany(start_ns + ticket->duration_ns, NS_PER_SECOND));
	return out->failed || series.failed ? error_no_memory(err) : 0;
}

static int pyroscope_start(struct delivery *delivery, struct error *err)
{
	const char *tenant = delivery->destination->settings->tenant;
	auto_buffer struct buffer authorization = { 0 };
	auto_buffer struct buffer scope = { 0 };
	auto_buffer struct buffer url = { 0 };
	const char *headers[4] = { "Content-Type: application/octet-stream" };
	size_t count = 1;

	if (tenant)
		buffer_printf(&scope, "X-Scope-OrgID: %s", tenant);
	int r = buffer_check(&scope, err);
	if (r == 0)
		r = put_authorization(delivery->destination, &authorization, err);
	if (r == 0)
		r = put_url(&url, delivery, err);
	if (r < 0)
		return r;

	if (scope.len > 0)
		headers[count++] = scope.data;
	headers[count] = authorization.data;
	return delivery_send(delivery, (struct http_request){ .url = url.data, .headers = headers },
			     err);
}

/* The reply is free text, which a gateway may fill with the request's headers, so none is shown. */
static void pyroscope_explain(struct destination *destination, const struct http_response *response,
			      struct outcome *outcome)
{
	const char *remedy = NULL;

	(void)destination;
	if (response->status == 401 || response->status == 403)
		remedy = "check the login and --upload-tenant";
	else if (response->status == 404)
		remedy = "check the URL, to which /ingest is added";
	else if (outcome->verdict == VERDICT_REJECTED)
		remedy =
			"see Pyroscope's log: by default it refuses a profile that is over an hour "
			"old or 4 MiB unpacked";
	if (remedy)
		(void)error_advise(&outcome->error, -EIO, "%s", remedy);
}

const struct destination_ops destination_pyroscope = {
	.matches = pyroscope_matches,
	.open = pyroscope_open,
	.start = pyroscope_start,
	.explain = pyroscope_explain,
};
