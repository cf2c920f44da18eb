#include "selector.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define WORD_SIZE 320 /* a label's longest key */

/* Skips `token` and the space around it, if it comes next. */
static bool skip(const char **cursor, const char *token)
{
	const char *rest = text_after(*cursor + strspn(*cursor, " "), token);

	if (rest)
		*cursor = rest + strspn(rest, " ");
	return rest;
}

static void read_word(const char **cursor, char word[WORD_SIZE])
{
	size_t len = 0;

	skip(cursor, "");
	while (len < WORD_SIZE - 1 && **cursor &&
	       (isalnum((unsigned char)**cursor) || strchr("-_./", **cursor)))
		word[len++] = *(*cursor)++;
	word[len] = '\0';
}

static bool read_value(const char **cursor, const char *label)
{
	char value[WORD_SIZE];

	read_word(cursor, value);
	return text_equal(value, label);
}

/* This and the next return 1 for a match, 0 for none, or -EINVAL. */
static int read_set(const char **cursor, const char *label)
{
	bool found = false;

	if (!skip(cursor, "("))
		return -EINVAL;
	do
		found |= read_value(cursor, label);
	while (skip(cursor, ","));
	return skip(cursor, ")") ? found : -EINVAL;
}

static int read_requirement(const char **cursor, const struct pod *pod)
{
	bool absent = skip(cursor, "!");
	char key[WORD_SIZE];

	read_word(cursor, key);
	if (!key[0])
		return -EINVAL;

	const char *label = pod ? pod_label(pod, key) : NULL;
	if (absent)
		return !label;
	if (skip(cursor, "!="))
		return !read_value(cursor, label);
	if (skip(cursor, "==") || skip(cursor, "="))
		return read_value(cursor, label);
	if (skip(cursor, "in"))
		return read_set(cursor, label);
	if (!skip(cursor, "notin"))
		return label != NULL;

	int found = read_set(cursor, label);
	return found < 0 ? found : !found;
}

static int evaluate(const char *selector, const struct pod *pod, struct error *err)
{
	int matches = 1;

	skip(&selector, "");
	while (*selector) {
		const char *start = selector;
		int r = read_requirement(&selector, pod);

		if (r < 0 || (!skip(&selector, ",") && selector[strspn(selector, " ")]))
			return error_set(err, -EINVAL,
					 "\"%.64s\" is not a label selector; write one like "
					 "app=web,tier!=db",
					 start);
		skip(&selector, "");
		matches &= r;
	}
	return matches;
}

int selector_check(const char *selector, struct error *err)
{
	return evaluate(selector, NULL, err) < 0 ? -EINVAL : 0;
}

bool selector_matches(const char *selector, const struct pod *pod)
{
	return evaluate(selector, pod, NULL) == 1;
}
