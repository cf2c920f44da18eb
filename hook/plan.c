#include "plan.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

void plan_deinit(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		buffer_deinit(&plan->changes[i].before);
		buffer_deinit(&plan->changes[i].after);
	}
	free(plan->changes);
	*plan = (struct plan){ 0 };
}

static int read_present(struct change *change, struct error *err)
{
	char target[PATH_MAX];
	struct stat info;

	change->existed = lstat(change->path, &info) == 0;
	if (!change->existed || change->kind == CHANGE_REMOVAL)
		return 0;
	if (change->kind != CHANGE_LINK)
		return file_read(AT_FDCWD, change->path, PLAN_MAX_FILE_SIZE, &change->before, err);

	ssize_t len = readlink(change->path, target, sizeof(target));
	buffer_append(&change->before, target, (size_t)MAX(len, 0));
	return 0;
}

static bool is_needed(const struct change *change)
{
	if (change->kind == CHANGE_REMOVAL)
		return change->existed;
	if (change->kind == CHANGE_PROGRAM && access(change->path, X_OK) < 0)
		return true;
	return !change->existed || change->before.len != change->after.len ||
	       memcmp(buffer_text(&change->before), buffer_text(&change->after),
		      change->after.len) != 0;
}

void plan_add(struct plan *plan, enum change_kind kind, const struct buffer *content,
	      const char *path_format, ...)
{
	struct change change = { .kind = kind };
	va_list args;

	if (plan->failure < 0)
		return;
	va_start(args, path_format);
	int len = vsnprintf(change.path, PATH_MAX, path_format, args);
	va_end(args);
	if (content)
		buffer_append(&change.after, buffer_text(content), content->len);

	if (len >= PATH_MAX)
		plan->failure = error_sys(&plan->err, -ENAMETOOLONG, "write %.80s", change.path);
	else if (change.after.failed || (content && content->failed) ||
		 array_reserve(&plan->changes, &plan->capacity, plan->count + 1) < 0)
		plan->failure = error_no_memory(&plan->err);
	else
		plan->failure = read_present(&change, &plan->err);

	if (plan->failure == 0 && is_needed(&change)) {
		plan->changes[plan->count++] = change;
		return;
	}
	buffer_deinit(&change.before);
	buffer_deinit(&change.after);
}

void plan_back_up(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		/* A copy, since adding may move the array. */
		struct change change = plan->changes[i];

		if (change.kind == CHANGE_SETTINGS && change.existed)
			plan_add(plan, CHANGE_BACKUP, &change.before, "%s" PLAN_BACKUP_SUFFIX,
				 change.path);
	}
}

bool plan_has(const struct plan *plan, enum change_kind kind)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->changes[i].kind == kind)
			return true;
	return false;
}

static int make_link(const struct change *change, struct error *err)
{
	char draft[PATH_MAX + sizeof(FILE_DRAFT_SUFFIX)];

	snprintf(draft, sizeof(draft), "%s" FILE_DRAFT_SUFFIX, change->path);
	unlink(draft);
	if (symlink(buffer_text(&change->after), draft) < 0 || rename(draft, change->path) < 0)
		return error_sys(err, -errno, "link %s", change->path);
	return 0;
}

static int check_can_execute(const char *folder, struct error *err)
{
	struct statvfs info;

	if (statvfs(folder, &info) == 0 && info.f_flag & ST_NOEXEC)
		return error_set(err, -EACCES, "%s is mounted noexec; choose another --prefix",
				 folder);
	return 0;
}

static int apply(const struct change *change, struct error *err)
{
	/* A runtime's settings may hold a registry's password, so their backup is private. */
	static const mode_t modes[] = {
		[CHANGE_PROGRAM] = 0755,
		[CHANGE_OWN_FILE] = 0644,
		[CHANGE_BACKUP] = 0600,
		[CHANGE_SETTINGS] = 0644,
	};
	const struct buffer *content = &change->after;
	char copy[PATH_MAX];

	if (change->kind == CHANGE_REMOVAL)
		return remove(change->path) < 0 ? error_sys(err, -errno, "remove %s", change->path)
						: 0;

	text_copy(copy, sizeof(copy), change->path);
	const char *folder = dirname(copy);
	int r = file_make_dirs(folder, 0755, err);
	if (r == 0 && change->kind == CHANGE_PROGRAM)
		r = check_can_execute(folder, err);
	if (r < 0)
		return r;
	if (change->kind == CHANGE_LINK)
		return make_link(change, err);
	if (change->kind == CHANGE_SETTINGS && change->existed)
		return file_rewrite(change->path, content->data, content->len, FILE_DURABLE, err);
	return file_replace(change->path, content->data, content->len, modes[change->kind],
			    FILE_DURABLE, err);
}

static bool has_line(const char *text, const char *line, size_t len)
{
	for (const char *at = text; (at = memmem(at, strlen(at), line, len)); at++)
		if ((at == text || at[-1] == '\n') && (at[len] == '\n' || at[len] == '\0'))
			return true;
	return false;
}

static void print_lines_not_in(char sign, const struct buffer *text, const struct buffer *other)
{
	for (const char *line = buffer_text(text); *line;) {
		size_t len = strcspn(line, "\n");

		if (len > 0 && !has_line(buffer_text(other), line, len))
			printf("  %c %.*s\n", sign, (int)len, line);
		line += len + (line[len] == '\n');
	}
}

static void describe(const struct change *change, bool dry_run)
{
	bool removes = change->kind == CHANGE_REMOVAL;

	if (dry_run)
		printf("would %s %s\n", removes ? "remove" : "write", change->path);
	else
		printf("%s %s\n", removes ? "removed" : "wrote", change->path);
	if (dry_run && change->kind == CHANGE_SETTINGS) {
		print_lines_not_in('-', &change->before, &change->after);
		print_lines_not_in('+', &change->after, &change->before);
	}
}

int plan_apply(const struct plan *plan, bool dry_run, struct error *err)
{
	if (plan->failure < 0)
		return error_set(err, plan->failure, "%s", plan->err.text);

	for (enum change_kind kind = CHANGE_PROGRAM; kind <= CHANGE_REMOVAL; kind++) {
		for (size_t i = 0; i < plan->count; i++) {
			const struct change *change = &plan->changes[i];

			if (change->kind != kind)
				continue;
			int r = dry_run ? 0 : apply(change, err);
			if (r < 0)
				return r;
			describe(change, dry_run);
		}
	}
	return 0;
}
