#include "profile/origin.h"

#include <string.h>

#include "base/text.h"

#define FROZEN "<frozen "

/* Returns what follows "pythonX.Y/", or the free-threaded "pythonX.Yt/", or NULL. */
static const char *after_python_folder(const char *path)
{
	const char *version = text_after(path, "python");
	size_t len = version ? strspn(version, "0123456789.") : 0;

	if (len < strlen("3.9"))
		return NULL;
	return text_after(version + len, "/") ?: text_after(version + len, "t/");
}

/* The innermost library folder counts, since site-packages lies inside the standard library's. */
enum origin origin_of(const char *path, const char **ret_short)
{
	enum origin kind = text_after(path, FROZEN) ? ORIGIN_STANDARD : ORIGIN_APPLICATION;

	*ret_short = path;
	for (const char *at = path; *at != '\0'; at++) {
		if (at != path && at[-1] != '/')
			continue;

		const char *package =
			text_after(at, "site-packages/") ?: text_after(at, "dist-packages/");
		const char *library = text_after(at, "lib/") ?: text_after(at, "lib64/");
		const char *rest = library ? after_python_folder(library) : package;

		if (rest && *rest != '\0') {
			*ret_short = rest;
			kind = package ? ORIGIN_PACKAGE : ORIGIN_STANDARD;
		}
	}
	return kind;
}

/* Whether `path` starts with the whole of `module`, in which a dot may stand for a slash. */
static bool starts_with_module(const char *path, const char *module, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (path[i] != module[i] && !(module[i] == '.' && path[i] == '/'))
			return false;
	return path[len] == '\0' || strchr("/.>", path[len]);
}

bool origin_is_module(const char *module, const char *function, const char *path)
{
	const char *imported;
	enum origin origin = origin_of(path, &imported);

	module = text_after(module, "./") ?: module;
	size_t len = strlen(module);
	while (len > 0 && module[len - 1] == '/')
		len--;

	if (module[0] == '/')
		return strncmp(path, module, len) == 0 && (path[len] == '\0' || path[len] == '/') &&
		       len + 1 >= (size_t)(imported - path);
	if (origin != ORIGIN_APPLICATION)
		return starts_with_module(text_after(imported, FROZEN) ?: imported, module, len);
	for (const char *at = path; *at != '\0'; at++)
		if ((at == path || at[-1] == '/') && starts_with_module(at, module, len))
			return true;
	return text_ends_with(path, ".go") && starts_with_module(function, module, len);
}
