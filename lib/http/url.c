#include "http/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>
#include <strings.h>

#include "base/cleanup.h"

static bool is_unreserved(char c)
{
	return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ||
	       strchr("._~-", c);
}

void http_escape(struct buffer *out, const char *text, const char *keep)
{
	for (; *text; text++) {
		if (is_unreserved(*text) || strchr(keep, *text))
			buffer_append(out, text, 1);
		else
			buffer_printf(out, "%%%02X", (unsigned char)*text);
	}
}

void http_unescape(char *text, char plus)
{
	char *out = text;

	for (; *text; text++) {
		bool is_escape = *text == '%' && isxdigit((unsigned char)text[1]) &&
				 isxdigit((unsigned char)text[2]);
		long byte = is_escape ? strtol((char[]){ text[1], text[2], '\0' }, NULL, 16) : 0;

		*out++ = (char)(byte ?: *text == '+' ? plus : *text);
		text += byte ? strlen("XX") : 0;
	}
	*out = '\0';
}

static void parser_release(CURLU **parser)
{
	curl_url_cleanup(*parser);
}
#define auto_parser __attribute__((cleanup(parser_release)))

/* Returns a copy from malloc, or NULL if the part is absent. */
static char *copy_part(CURLU *parser, CURLUPart part)
{
	char *text = NULL;

	if (curl_url_get(parser, part, &text, 0) != CURLUE_OK)
		return NULL;
	char *copy = strdup(text);
	curl_free(text);
	return copy;
}

int http_url_parse(const char *text, struct http_url *ret, struct error *err)
{
	bool secure = strncasecmp(text, "https://", strlen("https://")) == 0;
	if (!secure && strncasecmp(text, "http://", strlen("http://")) != 0)
		return error_set(err, -EINVAL, "the URL must start with http:// or https://");

	auto_parser CURLU *parser = curl_url();
	if (!parser)
		return error_no_memory(err);
	CURLUcode code = curl_url_set(parser, CURLUPART_URL, text, CURLU_PATH_AS_IS);
	if (code != CURLUE_OK)
		return error_set(err, -EINVAL, "malformed URL: %s", curl_url_strerror(code));

	auto_free char *port = copy_part(parser, CURLUPART_PORT);
	struct http_url url = {
		.secure = secure,
		.host = copy_part(parser, CURLUPART_HOST),
		.path = copy_part(parser, CURLUPART_PATH),
		.query = copy_part(parser, CURLUPART_QUERY),
	};
	struct buffer origin = { 0 };

	if (url.host)
		buffer_printf(&origin, "%s://%s", secure ? "https" : "http", url.host);
	if (port)
		buffer_printf(&origin, ":%s", port);
	url.origin = origin.data;
	if (!url.host || !url.path || origin.failed) {
		http_url_deinit(&url);
		return error_no_memory(err);
	}
	*ret = url;
	return 0;
}

void http_url_deinit(struct http_url *url)
{
	free(url->host);
	free(url->origin);
	free(url->path);
	free(url->query);
	*url = (struct http_url){ 0 };
}
