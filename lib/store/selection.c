#include "store/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "format/read.h"
#include "store/layout.h"

static bool is_doubtful(const char *path)
{
	return text_ends_with(path, ".txt") || text_ends_with(path, ".prof");
}

int selection_offer(struct selection *selection, const char *path, struct error *err)
{
	if (!read_wants_name(path) && (!is_doubtful(path) || *basename(path) == '.'))
		return 0;
	if (array_reserve(&selection->paths, &selection->capacity, selection->count + 1) < 0 ||
	    !(selection->paths[selection->count] = strdup(path)))
		return error_no_memory(err);
	selection->count++;
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* `selection` is sorted. */
static bool is_other_view(const struct selection *selection, const char *path)
{
	const char *extension = text_ends_with(path, format_raw.extension) ? format_raw.extension
									   : format_text.extension;
	char profile[PATH_MAX];
	const char *key = profile;

	if (!text_ends_with(path, extension))
		return false;
	snprintf(profile, sizeof(profile), "%.*s" LAYOUT_PROFILE,
		 (int)(strlen(path) - strlen(extension)), path);
	return bsearch(&key, selection->paths, selection->count, sizeof(key), compare_paths);
}

int selection_settle(struct selection *selection, struct error *err)
{
	auto_free bool *is_view = calloc(selection->count + 1, sizeof(*is_view));
	bool has_better = false;
	size_t kept = 0;

	if (!is_view)
		return error_no_memory(err);
	if (selection->count > 0)
		qsort(selection->paths, selection->count, sizeof(char *), compare_paths);
	for (size_t i = 0; i < selection->count; i++) {
		is_view[i] = is_other_view(selection, selection->paths[i]);
		has_better |= !is_doubtful(selection->paths[i]);
	}
	for (size_t i = 0; i < selection->count; i++) {
		char *path = selection->paths[i];

		if (is_view[i] || (has_better && is_doubtful(path))) {
			selection->doubtful += !is_view[i];
			free(path);
		} else {
			selection->paths[kept++] = path;
		}
	}
	selection->count = kept;
	return 0;
}

void selection_deinit(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		free(selection->paths[i]);
	free(selection->paths);
}
