#include "base/variables.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/choice.h"
#include "base/cleanup.h"
#include "base/text.h"

#define PREFIX_LEN (sizeof(VARIABLE_PREFIX) - 1)

void variables_unwrap(const char *prefix)
{
	for (size_t i = 0; environ && environ[i]; i++) {
		auto_free char *name = text_after(environ[i], prefix) ? strdup(environ[i]) : NULL;
		char *value = name;

		strsep(&value, "=");
		if (value)
			setenv(name, text_unwrap(value), 1);
	}
}

/* The prefix is left out, since it would make a short name seem near to any other. */
static const char *find_meant(const char *name, const char *const *names, size_t count)
{
	auto_free const char **endings = calloc(count, sizeof(*endings));

	if (!endings || strncasecmp(name, VARIABLE_PREFIX, PREFIX_LEN) != 0)
		return NULL;
	for (size_t i = 0; i < count; i++)
		endings[i] = names[i] + PREFIX_LEN;

	const char *ending = choice_likely(name + PREFIX_LEN, endings, count);
	return ending && strcmp(ending - PREFIX_LEN, name) != 0 ? ending - PREFIX_LEN : NULL;
}

void variables_point_out_typos(const char *const *names, size_t count,
			       void (*warn)(const char *message))
{
	char name[64], message[256];

	for (size_t i = 0; environ && environ[i]; i++) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(environ[i], "="), environ[i]);
		const char *meant = find_meant(name, names, count);

		if (!meant)
			continue;
		snprintf(message, sizeof(message), "%s does nothing; did you mean %s?", name,
			 meant);
		warn(message);
	}
}
