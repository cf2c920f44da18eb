#include "container/mountinfo.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"

int mountinfo_open(struct mountinfo *info, int proc_fd)
{
	auto_close int fd = openat(proc_fd, "mountinfo", O_RDONLY | O_CLOEXEC);

	info->file = fd < 0 ? NULL : fdopen(fd, "r");
	if (!info->file)
		return -errno;
	fd_take(&fd);
	return 0;
}

void mountinfo_deinit(struct mountinfo *info)
{
	file_release(&info->file);
	free(info->line);
	*info = (struct mountinfo){ 0 };
}

/* mountinfo writes spaces and the like as \ooo. */
static char *unescape(char *text)
{
	char *out = text;

	for (const char *at = text; *at; at++) {
		if (at[0] == '\\' && strspn(at + 1, "01234567") >= 3) {
			*out++ = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
			at += 3;
		} else {
			*out++ = *at;
		}
	}
	*out = '\0';
	return text;
}

/* ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, struct mount *ret)
{
	char *tail = strstr(line, " - ");
	char *fields[5];

	if (!tail)
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return false;
	ret->device = fields[2];
	ret->root = unescape(fields[3]);
	ret->point = unescape(fields[4]);
	ret->type = strsep(&tail, " ");
	strsep(&tail, " ");
	ret->options = strsep(&tail, "\n");
	return ret->options != NULL;
}

bool mountinfo_next(struct mountinfo *info, struct mount *ret)
{
	while (getline(&info->line, &info->capacity, info->file) > 0)
		if (parse_mount(info->line, ret))
			return true;
	return false;
}
