#include "store/catalog.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "store/layout.h"

#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

/* Copies what comes before the next slash, and returns what follows it, or NULL. */
static const char *take_folder(const char *text, enum layout_level level,
			       char out[CATALOG_NAME_SIZE])
{
	size_t len = strcspn(text, "/");

	if (len == 0 || len >= CATALOG_NAME_SIZE || text[len] != '/')
		return NULL;
	text_copy(out, len + 1, text);
	return layout_is_folder(level, out) ? text + len + 1 : NULL;
}

static bool parse_time(const char *date, const char *stem, uint64_t *ret_s)
{
	struct tm utc = { 0 };

	if (!strptime(date, "%Y-%m-%d", &utc) || !strptime(stem, "%H%M%SZ", &utc))
		return false;
	time_t seconds = timegm(&utc);
	*ret_s = (uint64_t)seconds;
	return seconds >= 0;
}

static bool is_known_suffix(const char *suffix)
{
	struct layout_file file;

	for (size_t i = 0; layout_file_at(i, &file); i++)
		if (strcmp(suffix, file.suffix) == 0)
			return true;
	return false;
}

bool catalog_parse(const char *text, struct catalog_key *ret)
{
	char date[CATALOG_NAME_SIZE], stem[LAYOUT_STEM_SIZE];
	char *const folders[] = { ret->namespace, ret->workload, date, ret->pod, ret->container };

	for (enum layout_level level = 0; text && level < LAYOUT_DEPTH; level++)
		text = take_folder(text, level, folders[level]);
	ret->suffix = text ? layout_split(text, stem) : NULL;
	if (!ret->suffix)
		return false;
	text_copy(ret->id, sizeof(ret->id), stem + strlen("101500Z-"));
	return is_known_suffix(ret->suffix) && parse_time(date, stem, &ret->time_s);
}

static bool allows(const char *wanted, const char *name)
{
	return !wanted || strcmp(wanted, name) == 0;
}

static bool overlaps(const struct catalog_filter *filter, uint64_t first_s, uint64_t last_s)
{
	return last_s >= filter->since_s && (!filter->until_s || first_s <= filter->until_s);
}

bool catalog_matches(const struct catalog_filter *filter, const struct catalog_key *key)
{
	return text_equal(filter->namespace, key->namespace) &&
	       allows(filter->workload, key->workload) && allows(filter->pod, key->pod) &&
	       allows(filter->container, key->container) && allows(filter->id, key->id) &&
	       overlaps(filter, key->time_s, key->time_s) &&
	       strcmp(key->suffix, CATALOG_PROFILE) == 0;
}

static bool may_hold_match(const struct catalog_filter *filter, enum layout_level level,
			   const char *name)
{
	const char *const wanted[] = { filter->namespace, filter->workload, NULL, filter->pod,
				       filter->container };
	uint64_t day_s;

	if (!layout_is_folder(level, name))
		return false;
	if (level != LAYOUT_DATE)
		return allows(wanted[level], name);
	return parse_time(name, "000000Z", &day_s) &&
	       overlaps(filter, day_s, day_s + SECONDS_PER_DAY - 1);
}

struct search {
	const struct catalog_filter *filter;
	struct buffer *out;
	char key[PATH_MAX];
};

static int list_file(struct search *search, int folder_fd, const char *name, struct error *err)
{
	struct catalog_key key;
	struct stat status;

	if (!catalog_parse(search->key, &key) || !catalog_matches(search->filter, &key) ||
	    fstatat(folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return 0;
	buffer_printf(search->out, "%s %" PRIu64 "\n", search->key, (uint64_t)status.st_size);
	if (search->out->len > CATALOG_MAX_LISTING)
		return error_set(err, -E2BIG,
				 "too many profiles match; name a workload, or a shorter time");
	return buffer_check(search->out, err);
}

/* The folder's entries are at `level`. Retention may remove it at any moment. */
static int list_folder(struct search *search, int parent_fd, const char *name,
		       enum layout_level level, struct error *err)
{
	int flags = level == LAYOUT_NAMESPACE ? 0 : O_NOFOLLOW;
	size_t len = strlen(search->key);
	int r = 0;

	auto_dir DIR *folder = file_open_dir(parent_fd, name, flags);
	if (!folder && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!folder)
		return error_sys(err, -errno, "read %s", name);

	for (const struct dirent *entry; r == 0 && (entry = readdir(folder));) {
		snprintf(search->key + len, sizeof(search->key) - len, "%s%s", len ? "/" : "",
			 entry->d_name);
		if (level == LAYOUT_DEPTH)
			r = list_file(search, dirfd(folder), entry->d_name, err);
		else if (may_hold_match(search->filter, level, entry->d_name))
			r = list_folder(search, dirfd(folder), entry->d_name, level + 1, err);
	}
	search->key[len] = '\0';
	return r;
}

int catalog_list(const char *output, const struct catalog_filter *filter, struct buffer *out,
		 struct error *err)
{
	struct search search = { .filter = filter, .out = out };

	return list_folder(&search, AT_FDCWD, output, LAYOUT_NAMESPACE, err);
}

int catalog_open(const char *output, const char *key, uint64_t *ret_size, struct error *err)
{
	char name[CATALOG_NAME_SIZE];
	const char *rest = key;
	struct stat status;

	auto_close int fd = open(output, OPEN_FLAGS & ~O_NOFOLLOW);
	for (enum layout_level level = 0; fd >= 0 && level <= LAYOUT_DEPTH; level++) {
		auto_close int parent_fd = fd_take(&fd);

		if (level < LAYOUT_DEPTH && !(rest = take_folder(rest, level, name)))
			return error_set(err, -EINVAL, "%s names no stored file", key);
		fd = openat(parent_fd, level < LAYOUT_DEPTH ? name : rest, OPEN_FLAGS);
	}
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_sys(err, -errno, "read %s", key);
	if (!S_ISREG(status.st_mode))
		return error_set(err, -EINVAL, "%s is not a regular file", key);
	*ret_size = (uint64_t)status.st_size;
	return fd_take(&fd);
}
