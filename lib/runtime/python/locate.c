#include "runtime/python/locate.h"

#include "base/cleanup.h"
#include "runtime/python/version.h"
#include "target/binary.h"

#define MAX_DATA_SEARCHED (8 * MIB)
#define MAX_POINTERS_TRIED 20000
#define LOWEST_ADDRESS 0x10000

enum symbol {
	SYMBOL_ANY_CPYTHON,
	SYMBOL_VERSION,        /* from 3.11 */
	SYMBOL_RUNTIME,        /* from 3.7 */
	SYMBOL_CURRENT_THREAD, /* before that */
	SYMBOL_HEAD,           /* these two are static, so only an unstripped file has them */
	SYMBOL_COLLECTING,
	SYMBOL_TRACE_REFS,
	SYMBOL_PYPY,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[SYMBOL_ANY_CPYTHON] = "Py_GetVersion",
	[SYMBOL_VERSION] = "Py_Version",
	[SYMBOL_RUNTIME] = "_PyRuntime",
	[SYMBOL_CURRENT_THREAD] = "_PyThreadState_Current",
	[SYMBOL_HEAD] = "interp_head",
	[SYMBOL_COLLECTING] = "collecting",
	[SYMBOL_TRACE_REFS] = "_Py_ForgetReference",
	[SYMBOL_PYPY] = "pypy_main_startup",
};

struct search {
	struct python_image *image;
	/* A program that links to one of these owns the live copy, and its library a dead one. */
	uint64_t copied_runtime;
	uint64_t copied_current_thread;
	int verdict; /* the most telling failure so far */
	struct error *err;
};

/* One file that may be CPython. */
struct candidate {
	uint64_t symbols[SYMBOL_COUNT];
	char *data; /* a copy of its data segment, made only if symbols are not enough */
	size_t data_len;
};

static void candidate_release(struct candidate *candidate)
{
	free(candidate->data);
}

static void copy_data(struct candidate *candidate, const struct python_image *image)
{
	size_t size = MIN(image->data_size, MAX_DATA_SEARCHED);

	if (candidate->data)
		return;
	candidate->data = calloc(1, size + sizeof(uint64_t));
	if (candidate->data &&
	    target_read(image->target, image->data_start, candidate->data, size) == 0)
		candidate->data_len = size;
}

/* An interpreter and its first thread point at each other. */
static bool is_interpreter(const struct python_image *image, uint64_t address)
{
	const struct python_layout *layout = &image->layout;
	uint64_t link;

	return target_read_u64(image->target, address + layout->interpreter.threads, &link) == 0 &&
	       link &&
	       target_read_u64(image->target, link + layout->thread.interpreter, &link) == 0 &&
	       link == address;
}

/* The newest interpreter may have no thread, but the oldest always has. */
static bool leads_to_interpreter(const struct python_image *image, uint64_t pointer)
{
	uint64_t address = 0;

	for (int i = 0; i < 64 && target_read_u64(image->target, pointer, &address) == 0 && address;
	     i++) {
		if (is_interpreter(image, address))
			return true;
		pointer = address + image->layout.interpreter.next;
	}
	return false;
}

static bool take_runtime(struct python_image *image, uint64_t runtime)
{
	const struct python_layout *layout = &image->layout;

	if (!runtime || !leads_to_interpreter(image, runtime + layout->runtime.interpreters))
		return false;
	image->heads[0] = runtime + layout->runtime.interpreters;
	if (field_exists(layout->runtime.gil))
		image->gil = runtime + layout->runtime.gil;
	if (field_exists(layout->runtime.collecting))
		image->collecting = runtime + layout->runtime.collecting;
	return true;
}

static bool could_be_pointer(uint64_t word)
{
	return word >= LOWEST_ADDRESS && word % sizeof(uint64_t) == 0 && word >> 52 == 0;
}

/* _PyRuntime holds the newest interpreter and then the main one, which are mostly the same. */
static bool search_for_runtime(struct python_image *image, const struct candidate *candidate)
{
	for (int same = true, tried = 0; same >= false; same--) {
		for (size_t at = 0; at + 8 < candidate->data_len && tried < MAX_POINTERS_TRIED;
		     at += 8) {
			uint64_t newest = field_u64(candidate->data, at);
			uint64_t main = field_u64(candidate->data, at + 8);
			uint64_t runtime =
				image->data_start + at - image->layout.runtime.interpreters;

			/* A second interpreter is on the heap. */
			if (!could_be_pointer(newest) || !could_be_pointer(main) ||
			    (newest == main) != same ||
			    (!same && newest < image->data_start + image->data_size))
				continue;
			tried++;
			if (is_interpreter(image, main) && take_runtime(image, runtime))
				return true;
		}
	}
	return false;
}

/* Before 3.7 an interpreter is on the heap, and so outside the file's own segments. */
static bool search_for_heads(struct python_image *image, const struct candidate *candidate,
			     uint64_t file_start)
{
	size_t found = 0;

	for (size_t at = 0, tried = 0; at < candidate->data_len && tried < MAX_POINTERS_TRIED;
	     at += 8) {
		uint64_t word = field_u64(candidate->data, at);

		if (!could_be_pointer(word) ||
		    (word >= file_start && word < image->data_start + image->data_size))
			continue;
		tried++;
		if (found < PYTHON_MAX_HEADS && is_interpreter(image, word))
			image->heads[found++] = image->data_start + at;
	}
	return found > 0;
}

static bool find_globals(struct search *search, struct candidate *candidate, uint64_t file_start)
{
	struct python_image *image = search->image;
	const uint64_t *symbols = candidate->symbols;

	if (field_exists(image->layout.runtime.interpreters)) {
		if (symbols[SYMBOL_RUNTIME])
			return take_runtime(image, symbols[SYMBOL_RUNTIME]) ||
			       take_runtime(image, search->copied_runtime);
		copy_data(candidate, image);
		return search_for_runtime(image, candidate);
	}

	image->current_thread = search->copied_current_thread ?: symbols[SYMBOL_CURRENT_THREAD];
	image->collecting = symbols[SYMBOL_COLLECTING];
	image->heads[0] = symbols[SYMBOL_HEAD];
	if (symbols[SYMBOL_HEAD])
		return leads_to_interpreter(image, symbols[SYMBOL_HEAD]);
	copy_data(candidate, image);
	return search_for_heads(image, candidate, file_start);
}

static struct python_build identify(const struct python_image *image, struct candidate *candidate)
{
	uint64_t *symbols = candidate->symbols;
	struct python_build build = { .traces_refs = symbols[SYMBOL_TRACE_REFS] };

	if (!symbols[SYMBOL_VERSION] || !symbols[SYMBOL_RUNTIME] ||
	    target_read(image->target, symbols[SYMBOL_VERSION], &build.version, sizeof(uint32_t))) {
		copy_data(candidate, image);
		build.version = python_version_in(candidate->data, candidate->data_len);
	}

	ssize_t marked =
		candidate->data_len ? python_runtime_in(candidate->data, candidate->data_len) : -1;
	if (marked >= 0 && !symbols[SYMBOL_RUNTIME])
		symbols[SYMBOL_RUNTIME] = image->data_start + (size_t)marked;
	build.runtime = symbols[SYMBOL_RUNTIME];
	return build;
}

/* A file with no symbols to go by is searched only if CPython could have been linked into it:
 * a program, or a library that has lost its section headers. */
static int examine(struct search *search, const struct binary *binary, struct error *err)
{
	__attribute__((cleanup(candidate_release))) struct candidate candidate = { 0 };
	const uint64_t *symbols = candidate.symbols;
	struct python_image *image = search->image;

	binary_find_symbols(binary, symbol_names, SYMBOL_COUNT, candidate.symbols);
	bool has_symbols = symbols[SYMBOL_ANY_CPYTHON];
	if (symbols[SYMBOL_PYPY])
		return python_refuse("PyPy", err);
	if (!binary->is_64_bit)
		return has_symbols ? python_refuse("32-bit CPython", err) : -ENOENT;
	if (!has_symbols && (symbols[SYMBOL_RUNTIME] || symbols[SYMBOL_CURRENT_THREAD])) {
		search->copied_runtime = symbols[SYMBOL_RUNTIME];
		search->copied_current_thread = symbols[SYMBOL_CURRENT_THREAD];
		return -ENOENT;
	}
	if (!has_symbols && !binary->is_program && binary->has_sections)
		return -ENOENT;

	*image = (struct python_image){ .target = image->target,
					.data_start = binary->data_start,
					.data_size = binary->data_size };
	struct python_build build = identify(image, &candidate);
	if (!has_symbols && !build.version && !build.runtime)
		return -ENOENT;

	int r = python_choose_layout(image, build, err);
	if (r == 0 && !find_globals(search, &candidate, binary->start))
		return error_set(err, -EAGAIN, "CPython is loaded, but is not running");
	return r;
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

static bool try_mapping(struct search *search, const struct mapping *mapping)
{
	auto_binary struct binary binary = { 0 };
	struct error err = { 0 };

	int r = binary_open(&binary, search->image->target, mapping);
	r = r < 0 ? explain_unopened(r, mapping, &err) : examine(search, &binary, &err);
	if (r < 0 && rank(r) > rank(search->verdict)) {
		search->verdict = r;
		*search->err = err;
	}
	return r == 0;
}

int python_locate(const struct target *target, struct python_image *ret, struct error *err)
{
	const struct mappings *mappings = &target->mappings;
	struct search search = { .image = ret, .err = err };

	ret->target = target;
	search.verdict = error_set(err, -ENOENT,
				   "no known runtime: CPython is neither in the symbols of its %zu "
				   "mapped files nor in its program's data",
				   mappings->count);

	/* Names only decide the order, to spare opening hundreds of extension modules. */
	for (int likely = true; likely >= false; likely--) {
		for (size_t i = 0; i < mappings->count; i++) {
			const struct mapping *mapping = &mappings->items[i];

			if ((i == 0 || strstr(mapping->path, "libpython")) == likely &&
			    try_mapping(&search, mapping))
				return 0;
		}
	}
	return search.verdict;
}
