/* Building URLs and taking them apart. */
#pragma once

#include "base/buffer.h"

/* Appends `text` with every byte but A-Za-z0-9._~- and those in `keep` as %XX, in capitals.
 * `keep` is "/" for a path, and "" for one segment or a value in a query or form. */
void http_escape(struct buffer *out, const char *text, const char *keep);

/* Decodes %XX in place; %00 stays as it is. A + becomes `plus`: ' ' in a form, '+' in a path. */
void http_unescape(char *text, char plus);

struct http_url {
	bool secure;  /* https */
	char *host;   /* an IPv6 address keeps its brackets */
	char *origin; /* scheme://host[:port], with no user or password: safe to show */
	char *path;   /* starts with a slash; still escaped */
	char *query;  /* without the question mark, or NULL; may be a secret */
};

/* Returns -EINVAL unless it is an http or https URL. The error does not repeat it. */
must_check int http_url_parse(const char *text, struct http_url *ret, struct error *err);

/* Takes a zeroed struct. */
void http_url_deinit(struct http_url *url);
#define auto_http_url __attribute__((cleanup(http_url_deinit)))
