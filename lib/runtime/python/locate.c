#include "runtime/python/locate.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "target/binary.h"

#define MAX_DATA_SEARCHED (4 * MIB)
#define RELEASE_CANDIDATE 0xc

enum symbol {
	SYMBOL_RUNTIME,
	SYMBOL_VERSION, /* from 3.11 */
	SYMBOL_ANY_CPYTHON,
	SYMBOL_TRACE_REFS, /* a debug build whose objects have a longer header */
	SYMBOL_PYPY,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[SYMBOL_RUNTIME] = "_PyRuntime",        [SYMBOL_VERSION] = "Py_Version",
	[SYMBOL_ANY_CPYTHON] = "Py_GetVersion", [SYMBOL_TRACE_REFS] = "_Py_ForgetReference",
	[SYMBOL_PYPY] = "pypy_main_startup",
};

struct search {
	const struct target *target;
	/* A program that links to _PyRuntime owns the live copy, and its library the version. */
	uint64_t copied_runtime;
	int verdict; /* the most telling failure so far */
	struct error *err;
};

static int refuse(struct error *err, const char *what)
{
	const struct python_layout *oldest = &python_layouts[0];
	const struct python_layout *newest = &python_layouts[python_layout_count - 1];

	return error_set(err, -ENOTSUP, "%s is not supported: podprof reads CPython %u.%u to %u.%u",
			 what, oldest->major, oldest->minor, newest->major, newest->minor);
}

/* The length of the "3.9.2" in "3.9.2 (default, ...", or 0. */
static size_t version_length(const char *text)
{
	size_t len = strspn(text, "0123456789.abrc+");

	return (text[0] == '2' || text[0] == '3') && text[1] == '.' && isdigit(text[2]) &&
			       len >= strlen("3.9.2") && len < 16 &&
			       strncmp(text + len, " (", 2) == 0
		       ? len
		       : 0;
}

/* Before 3.11 no symbol holds the version, but sys.version is built in a static buffer. */
static int refuse_old(const struct target *target, const struct binary *binary, struct error *err)
{
	size_t size = MIN(binary->data_size, MAX_DATA_SEARCHED);
	auto_free char *data = calloc(1, size + 1);
	char name[64] = "CPython before 3.11";

	if (!data || target_read(target, binary->data_start, data, size) < 0)
		size = 0;
	for (size_t at = 0; at < size; at += strlen(data + at) + 1) {
		size_t len = version_length(data + at);

		if (len > 0)
			snprintf(name, sizeof(name), "CPython %.*s", (int)len, data + at);
	}
	return refuse(err, name);
}

static int choose_layout(uint32_t version, bool traces_refs, struct python_location *ret,
			 struct error *err)
{
	unsigned major = version >> 24;
	unsigned minor = version >> 16 & 0xff;
	bool is_early = (version >> 4 & 0xf) < RELEASE_CANDIDATE;
	char name[64];

	ret->micro = version >> 8 & 0xff;
	for (size_t i = 0; i < python_layout_count && !is_early && !traces_refs; i++) {
		ret->layout = &python_layouts[i];
		if (ret->layout->major == major && ret->layout->minor == minor)
			return 0;
	}
	snprintf(name, sizeof(name), "CPython %u.%u.%u%s%s", major, minor, ret->micro,
		 is_early ? " (alpha or beta)" : "", traces_refs ? " with Py_TRACE_REFS" : "");
	return refuse(err, name);
}

static bool is_running(const struct target *target, const struct python_location *location)
{
	uint64_t head = location->runtime + location->layout->runtime.interpreters;

	return location->runtime && target_read_u64(target, head, &head) == 0 && head != 0;
}

static int examine(struct search *search, const struct binary *binary, struct python_location *ret,
		   struct error *err)
{
	uint64_t symbols[SYMBOL_COUNT];
	uint32_t version;

	binary_find_symbols(binary, symbol_names, SYMBOL_COUNT, symbols);
	if (symbols[SYMBOL_PYPY])
		return refuse(err, "PyPy");
	if (!symbols[SYMBOL_ANY_CPYTHON]) {
		search->copied_runtime = search->copied_runtime ?: symbols[SYMBOL_RUNTIME];
		return -ENOENT;
	}
	if (!binary->is_64_bit)
		return refuse(err, "32-bit CPython");
	if (!symbols[SYMBOL_VERSION])
		return refuse_old(search->target, binary, err);

	if (target_read(search->target, symbols[SYMBOL_VERSION], &version, sizeof(version)) < 0)
		return error_set(err, -EAGAIN, "CPython is still being loaded");
	int r = choose_layout(version, symbols[SYMBOL_TRACE_REFS], ret, err);
	if (r < 0)
		return r;

	ret->runtime = symbols[SYMBOL_RUNTIME];
	if (!is_running(search->target, ret))
		ret->runtime = search->copied_runtime;
	if (!is_running(search->target, ret))
		return error_set(err, -EAGAIN, "CPython is loaded, but is not running");
	return 0;
}

static int explain_unopened(int code, const struct mapping *mapping, struct error *err)
{
	if (code == -ESTALE)
		return error_set(err, code,
				 "%s was replaced or deleted after it was loaded; reading the "
				 "loaded copy needs the CHECKPOINT_RESTORE capability",
				 mapping->path);
	if (code == -EACCES)
		return error_set(err, code, "reading %s needs the DAC_READ_SEARCH capability",
				 mapping->path);
	/* It is no ordinary file, or was unmapped a moment ago. */
	return -ENOENT;
}

/* A refusal by name says more than a file that could not be read, which may be of no interest. */
static int rank(int verdict)
{
	return verdict == -EAGAIN ? 3 : verdict == -ENOTSUP ? 2 : verdict != -ENOENT;
}

static bool try_mapping(struct search *search, const struct mapping *mapping,
			struct python_location *ret)
{
	auto_binary struct binary binary = { 0 };
	struct error err = { 0 };

	int r = binary_open(&binary, search->target, mapping);
	r = r < 0 ? explain_unopened(r, mapping, &err) : examine(search, &binary, ret, &err);
	if (r < 0 && rank(r) > rank(search->verdict)) {
		search->verdict = r;
		*search->err = err;
	}
	return r == 0;
}

int python_locate(const struct target *target, struct python_location *ret, struct error *err)
{
	const struct mappings *mappings = &target->mappings;
	struct search search = { .target = target, .err = err };

	search.verdict =
		error_set(err, -ENOENT,
			  "no known runtime: none of its %zu mapped programs and libraries "
			  "has CPython's symbols",
			  mappings->count);

	/* Names only decide the order, to spare opening hundreds of extension modules. */
	for (int likely = true; likely >= false; likely--) {
		for (size_t i = 0; i < mappings->count; i++) {
			const struct mapping *mapping = &mappings->items[i];

			if ((i == 0 || strstr(mapping->path, "libpython")) == likely &&
			    try_mapping(&search, mapping, ret))
				return 0;
		}
	}
	return search.verdict;
}
