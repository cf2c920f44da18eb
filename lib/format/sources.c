#include "format/sources.h"

#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "format/hot.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Past this many files, or half of the limit, those that are no longer hot are given up. */
#define MAX_SPARE_FILES 256

static struct source *find(const struct sources *sources, const char *path)
{
	for (size_t i = 0; i < sources->count; i++)
		if (strcmp(sources->files[i].path, path) == 0)
			return &sources->files[i];
	return NULL;
}

const struct source *sources_find(const struct sources *sources, const char *path)
{
	return find(sources, path);
}

/* An interpreter counts "\r" and "\r\n" as line ends too. */
static char *copy_with_plain_line_ends(const char *text)
{
	char *copy = strdup(text_after(text, BYTE_ORDER_MARK) ?: text);
	char *to = copy;

	for (const char *from = copy; copy && *from; from++)
		if (from[0] != '\r' || from[1] != '\n')
			*to++ = (char)(*from == '\r' ? '\n' : *from);
	if (copy)
		*to = '\0';
	return copy;
}

static int read_source(struct sources *sources, struct source *source, int fd,
		       uint64_t loaded_wall_ns)
{
	auto_buffer struct buffer bytes = { 0 };
	struct stat status;

	int r = fstat(fd, &status) < 0 ? -errno
				       : file_read_fd(fd, SOURCES_MAX_FILE_SIZE, &bytes, NULL);
	if (r < 0)
		return r;
	if (strlen(buffer_text(&bytes)) < bytes.len)
		return -EILSEQ;
	if (sources->size + bytes.len > sources->limit)
		return -ENOBUFS;
	source->text = copy_with_plain_line_ends(buffer_text(&bytes));
	if (!source->text)
		return -ENOMEM;
	source->has_changed = status.st_mtime > (time_t)(loaded_wall_ns / NS_PER_SECOND);
	sources->size += strlen(source->text);
	return 0;
}

static int fetch(struct sources *sources, const char *path, const struct profile_thread *thread,
		 const struct source_finder *finder)
{
	struct source *source = find(sources, path);
	uint64_t loaded_wall_ns = UINT64_MAX;

	if (source && source->error != -ESRCH)
		return 0;
	if (!source) {
		if (array_reserve(&sources->files, &sources->capacity, sources->count + 1) < 0)
			return -ENOMEM;
		source = &sources->files[sources->count];
		*source = (struct source){ .path = strdup(path) };
		if (!source->path)
			return -ENOMEM;
		sources->count++;
	}

	/* "<string>", "<frozen os>" and so on. */
	auto_close int fd = path[0] == '<' && text_ends_with(path, ">")
				    ? -ENODATA
				    : finder->open(finder->context, thread, path, &loaded_wall_ns);
	source->error = fd < 0 ? fd : read_source(sources, source, fd, loaded_wall_ns);
	return 0;
}

static void drop_unwanted(struct sources *sources)
{
	size_t kept = 0;

	for (size_t i = 0; i < sources->count; i++) {
		struct source *source = &sources->files[i];

		if (source->is_wanted) {
			source->is_wanted = false;
			sources->files[kept++] = *source;
			continue;
		}
		sources->size -= source->text ? strlen(source->text) : 0;
		free(source->path);
		free(source->text);
	}
	sources->count = kept;
}

static const char *path_of(const struct profile *profile, const struct hot_function *function)
{
	return profile_string(profile, profile_frame(profile, function->frame)->file);
}

static void make_room(struct sources *sources, const struct profile *profile, const struct hot *hot)
{
	for (size_t i = 0; i < hot->count; i++) {
		struct source *source = find(sources, path_of(profile, &hot->functions[i]));

		if (source)
			source->is_wanted = true;
	}
	drop_unwanted(sources);
}

int sources_update(struct sources *sources, const struct profile *profile,
		   const struct source_finder *finder)
{
	auto_hot struct hot hot = { 0 };

	int r = hot_find(&hot, profile);
	if (r == 0 && (sources->count > MAX_SPARE_FILES || sources->size > sources->limit / 2))
		make_room(sources, profile, &hot);
	for (size_t i = 0; r == 0 && i < hot.count; i++)
		r = fetch(sources, path_of(profile, &hot.functions[i]),
			  profile_thread(profile, hot.functions[i].thread), finder);
	return r;
}

const char *source_caveat(const struct source *source)
{
	static const struct {
		int error;
		const char *text;
	} reasons[] = {
		{ -ENODATA, "No source: this code was not loaded from a file." },
		{ -ENOENT, "No source: the file is not there." },
		{ -ENOTDIR, "No source: the file is not there." },
		{ -EACCES, "No source: the target, or podprof, may not read the file." },
		{ -EBADF, "No source: it is not a regular file." },
		{ -ESRCH, "No source: the process ended before the file could be read." },
		{ -EFBIG, "No source: the file is larger than 1 MiB." },
		{ -EILSEQ, "No source: the file is not text." },
		{ -ENOBUFS, "No source: other files took the memory that there is for it." },
		{ -ENOSYS, "No source: reading it safely takes Linux 5.6." },
	};

	if (source->text)
		return source->has_changed ? "The file has changed since the process started, so "
					     "these may not be the lines that ran."
					   : NULL;
	for (size_t i = 0; i < ARRAY_LEN(reasons); i++)
		if (reasons[i].error == source->error)
			return reasons[i].text;
	return "No source: the file could not be read.";
}

void sources_deinit(struct sources *sources)
{
	drop_unwanted(sources);
	free(sources->files);
	*sources = (struct sources){ .limit = sources->limit };
}
