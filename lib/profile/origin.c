#include "profile/origin.h"

#include <string.h>

#include "base/text.h"

#define FROZEN "<frozen "

struct folder {
	const char *name;
	enum origin origin;
};

/* Of source that is compiled into a program. They may lie anywhere in a path. */
static const struct folder source_folders[] = {
	{ "/include/c++/", ORIGIN_STANDARD },  { "/usr/include/", ORIGIN_STANDARD },
	{ "/rustc/", ORIGIN_STANDARD },        { "/usr/src/rustc-", ORIGIN_STANDARD },
	{ "/usr/local/go/", ORIGIN_STANDARD }, { "/usr/lib/go", ORIGIN_STANDARD },
	{ "/usr/share/go-", ORIGIN_STANDARD }, { "/golang.org/toolchain@", ORIGIN_STANDARD },
	{ "/pkg/mod/", ORIGIN_PACKAGE },       { "cargo/registry/", ORIGIN_PACKAGE },
};

/* Where the system's libraries are. */
static const char *const system_folders[] = { "/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/" };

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

static const char *name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static enum origin origin_of_binary(const char *path)
{
	enum origin origin = origin_of(path, &(const char *){ NULL });
	const char *name = name_of(path);

	if (origin != ORIGIN_APPLICATION)
		return origin;
	for (size_t i = 0; i < ARRAY_LEN(system_folders); i++)
		if (text_after(path, system_folders[i]) && strstr(name, ".so"))
			return ORIGIN_STANDARD;
	return name[0] == '[' || text_after(name, "python") || text_after(name, "libpython")
		       ? ORIGIN_STANDARD
		       : ORIGIN_APPLICATION;
}

enum origin origin_of_frame(const struct profile *profile, const struct profile_frame *frame,
			    const char **ret_short)
{
	const char *path = profile_string(profile, frame->file);

	if (frame->mapping == PROFILE_NO_MAPPING)
		return origin_of(path, ret_short);

	uint32_t binary = profile_mapping(profile, frame->mapping)->path;
	*ret_short = frame->file == binary ? name_of(path) : path;
	for (size_t i = 0; frame->file != binary && i < ARRAY_LEN(source_folders); i++)
		if (strstr(path, source_folders[i].name))
			return source_folders[i].origin;
	return origin_of_binary(profile_string(profile, binary));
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

bool origin_has_frame(const char *module, const struct profile *profile,
		      const struct profile_frame *frame)
{
	const char *function = profile_string(profile, frame->function);

	if (origin_is_module(module, function, profile_string(profile, frame->file)))
		return true;
	if (frame->mapping == PROFILE_NO_MAPPING)
		return false;

	const char *binary =
		profile_string(profile, profile_mapping(profile, frame->mapping)->path);
	/* Rust writes a trait's method as <crate::Type as Trait>::method. */
	const char *rest = text_after(function + (function[0] == '<'), module);
	return (rest && text_after(rest, "::")) || origin_is_module(module, "", binary) ||
	       starts_with_module(name_of(binary), module, strlen(module));
}
