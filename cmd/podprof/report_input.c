#include "report_input.h"

#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "format/caption.h"
#include "format/read.h"
#include "store/bucket.h"
#include "store/direct.h"
#include "store/selection.h"

/* By how much a store's clock may be behind a node's. S3 refuses requests past this. */
#define MAX_SKEW_NS (15 * NS_PER_MINUTE)

struct search {
	struct merge *merge;
	const char *prefix;
	bool is_partial; /* the prefix may end within a name */
	size_t too_old;
	struct selection selection;
};

static int refuse_size(const char *name, struct error *err)
{
	return error_set(err, -EFBIG, "%.300s: it is larger than %zu MiB; split it", name,
			 READ_MAX_INPUT / MIB);
}

/* An empty file may be a recording with no samples, or what a failed copy left. */
static int read_content(struct merge *merge, const char *name, const struct buffer *content,
			struct error *err)
{
	size_t seen = merge->merged + merge->passed_over;

	int r = read_profile(merge, name, buffer_text(content), content->len, err);
	if (r == 0 && merge->merged + merge->passed_over == seen)
		say("%s is empty", name);
	return r;
}

static int read_descriptor(struct merge *merge, int fd, const char *name, struct error *err)
{
	auto_buffer struct buffer content = { 0 };
	struct stat status;

	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size > READ_MAX_INPUT)
		return refuse_size(name, err);

	int r = file_read_fd(fd, READ_MAX_INPUT, &content, err);
	if (r < 0)
		return r == -EFBIG ? refuse_size(name, err) : error_wrap(err, r, "%.300s", name);
	return read_content(merge, name, &content, err);
}

static int read_file(struct merge *merge, const char *path, struct error *err)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_sys(err, -errno, "open %.300s", path)
		      : read_descriptor(merge, fd, path, err);
}

static int settle(struct selection *selection, const char *place, struct error *err)
{
	char count[CAPTION_SIZE];

	int r = selection_settle(selection, err);
	if (r == 0 && selection->count == 0)
		return error_set(err, -ENOENT,
				 "%.300s holds no file named as a profile is, such as .pb.gz or "
				 ".folded; check the path, or name the files",
				 place);
	if (selection->doubtful > 0)
		say("left out %s named .txt or .prof in %s; name any that is a profile",
		    caption_count(selection->doubtful, "file", count), place);
	return r;
}

static void walk_release(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

/* A link to a file is followed, and one to a folder is not. Hidden folders are passed over. */
static int find_files(struct selection *selection, const char *folder, struct error *err)
{
	char *const roots[] = { (char *)folder, NULL };
	__attribute__((cleanup(walk_release))) FTS *walk =
		fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	int r = walk ? 0 : error_sys(err, -errno, "open %.300s", folder);
	struct stat status;

	for (FTSENT *entry; r == 0 && (entry = fts_read(walk));) {
		if (entry->fts_level > 0 && entry->fts_name[0] == '.')
			fts_set(walk, entry, FTS_SKIP);
		else if (entry->fts_errno != 0 && entry->fts_errno != ENOENT)
			r = error_sys(err, -entry->fts_errno, "open %.300s", entry->fts_path);
		else if (stat(entry->fts_path, &status) == 0 && S_ISREG(status.st_mode))
			r = selection_offer(selection, entry->fts_path, err);
	}
	return r;
}

static int read_folder(struct merge *merge, const char *folder, struct error *err)
{
	auto_selection struct selection selection = { 0 };

	int r = find_files(&selection, folder, err);
	if (r == 0)
		r = settle(&selection, folder, err);
	for (size_t i = 0; r == 0 && i < selection.count; i++) {
		r = read_file(merge, selection.paths[i], err);
		/* The agent's retention has just removed it. */
		r = r == -ENOENT ? 0 : r;
	}
	return r;
}

static int read_object(struct merge *merge, struct bucket *bucket, const char *key,
		       struct error *err)
{
	auto_buffer struct buffer content = { 0 };
	auto_buffer struct buffer url = { 0 };

	bucket_url(bucket, key, &url);
	int r = bucket_get(bucket, key, READ_MAX_INPUT, &content, err);
	return r < 0 ? r : read_content(merge, buffer_text(&url), &content, err);
}

/* "shop/web" is a folder, as on the node, so it does not take in "shop/web-canary". */
static int on_object(void *context, const struct listed_object *object, struct error *err)
{
	struct search *search = context;
	const char *rest = text_after(object->key, search->prefix);
	uint64_t stored_ns = object->modified_wall_ns;

	if (!rest || !(search->is_partial || *rest == '/' || *rest == '\0'))
		return 0;
	if (stored_ns > 0 && stored_ns + MAX_SKEW_NS < search->merge->since_wall_ns) {
		search->too_old += read_wants_name(object->key);
		return 0;
	}
	return selection_offer(&search->selection, object->key, err);
}

static void search_deinit(struct search *search)
{
	selection_deinit(&search->selection);
}

static int read_prefix(struct merge *merge, struct bucket *bucket, const char *url,
		       struct error *err)
{
	const char *path = bucket_path(bucket);
	bool has_star = text_ends_with(path, "*");
	auto_free char *prefix = strndup(path, strlen(path) - has_star);
	__attribute__((cleanup(search_deinit))) struct search search = {
		.merge = merge,
		.prefix = prefix,
		.is_partial = has_star || *path == '\0' || text_ends_with(path, "/"),
	};

	int r = prefix ? bucket_list(bucket, prefix, on_object, &search, err)
		       : error_no_memory(err);
	merge->passed_over += search.too_old;
	if (r == 0 && (search.selection.count > 0 || search.too_old == 0))
		r = settle(&search.selection, url, err);
	for (size_t i = 0; r == 0 && i < search.selection.count; i++)
		r = read_object(merge, bucket, search.selection.paths[i], err);
	return r;
}

static int read_url(struct merge *merge, const char *url, const struct store_settings *store,
		    struct error *err)
{
	auto_bucket struct bucket *bucket = NULL;

	int r = bucket_open(store, url, &bucket, err);
	if (r < 0)
		return r;
	/* One file takes no right to list. */
	if (read_wants_name(bucket_path(bucket)))
		return read_object(merge, bucket, bucket_path(bucket), err);
	return read_prefix(merge, bucket, url, err);
}

int report_read_input(struct merge *merge, const char *input, const struct store_settings *store,
		      struct error *err)
{
	struct stat status;

	if (text_equal(input, "-"))
		return read_descriptor(merge, STDIN_FILENO, "standard input", err);
	if (store_is_url(input))
		return read_url(merge, input, store, err);
	if (stat(input, &status) == 0 && S_ISDIR(status.st_mode))
		return read_folder(merge, input, err);
	return read_file(merge, input, err);
}
