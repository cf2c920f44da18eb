#include "base/choice.h"

#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"

/* Two swapped letters count as two edits. */
#define MAX_EDITS 2

static const char *find_likely(const char *word, const char *const *names, size_t count)
{
	size_t len = strlen(word);
	size_t fewest = MIN(MAX_EDITS, len / 2) + 1;
	const char *likely = NULL;

	for (size_t i = 0; i < count; i++) {
		bool abbreviates = len > MAX_EDITS && strncasecmp(names[i], word, len) == 0;
		size_t edits = abbreviates ? 1 : text_distance(word, names[i]);

		if (edits < fewest) {
			fewest = edits;
			likely = names[i];
		}
	}
	return likely;
}

int choice_find(const char *noun, const char *word, const char *const *names, size_t count,
		struct error *err)
{
	auto_buffer struct buffer advice = { 0 };

	for (size_t i = 0; i < count; i++)
		if (strcasecmp(word, names[i]) == 0)
			return (int)i;

	const char *likely = find_likely(word, names, count);
	if (likely)
		buffer_printf(&advice, " (did you mean %s?)", likely);
	buffer_printf(&advice, "; the %ss are %s", noun, names[0]);
	for (size_t i = 1; i < count; i++)
		buffer_printf(&advice, "%s%s", i + 1 < count ? ", " : " and ", names[i]);
	return error_set(err, -EINVAL, "unknown %s \"%.64s\"%s", noun, word, buffer_text(&advice));
}
