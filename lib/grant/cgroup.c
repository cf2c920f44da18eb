#include "grant/cgroup.h"

#include <string.h>

#include "base/text.h"

static bool is_at_or_below(const char *path, const char *ancestor)
{
	const char *rest = text_after(path, ancestor);

	return rest && (*rest == '\0' || *rest == '/');
}

static const char *skip_parents(const char *path)
{
	while (is_at_or_below(path, "/.."))
		path += strlen("/..");
	return path;
}

bool grant_cgroup_holds(const char *recorded, const char *seen, bool same_namespace)
{
	if (text_equal(recorded, "/") || (same_namespace && is_at_or_below(seen, recorded)))
		return true;
	if (same_namespace)
		return false;

	/* No name at all: a hierarchy that the runtime does not manage, and the reader shares. */
	seen = skip_parents(seen);
	if (seen[0] == '\0' || text_equal(seen, "/"))
		return true;
	for (const char *tail = strchr(recorded, '/'); tail; tail = strchr(tail + 1, '/'))
		if (is_at_or_below(seen, tail))
			return true;
	return false;
}
