#include "installation.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json_writer.h"
#include "base/text.h"

#define RECORD_VERSION 1
#define RECORD_MAX_SIZE (64 * KIB)
#define DELETED_MARK " (deleted)"

int installation_read(const char *folder, struct installation *ret, struct error *err)
{
	auto_buffer struct buffer text = { 0 };
	char path[PATH_MAX + sizeof("/" INSTALLATION_FILE)];
	struct json *record;

	snprintf(path, sizeof(path), "%s/" INSTALLATION_FILE, folder);
	int r = file_read_trusted(AT_FDCWD, path, 0, RECORD_MAX_SIZE, &text, err);
	if (r < 0)
		return r;
	r = json_parse(buffer_text(&text), text.len, &record, err);
	if (r < 0)
		return error_wrap(err, r, "%s", path);

	*ret = (struct installation){
		.settings = json_string(json_get(record, "settings")),
		.real_runtime = json_string(json_get(record, "real_runtime")),
		.previous_default = json_string(json_get(record, "previous_default")),
		.state_dir = json_string(json_get(record, "state_dir")),
		.config = json_string(json_get(record, "config")),
		.uninstalled_in_boot = json_string(json_get(record, "uninstalled_in_boot")),
		.restart_pending = json_is_true(json_get(record, "restart_pending")),
		.record = record,
	};
	return 0;
}

int installation_format(const struct installation *installation, struct buffer *out,
			struct error *err)
{
	struct json_writer writer;

	json_writer_init(&writer, out, JSON_INDENTED);
	json_begin_object(&writer, NULL);
	json_put_u64(&writer, "version", RECORD_VERSION);
	json_put_optional(&writer, "settings", installation->settings);
	json_put_optional(&writer, "real_runtime", installation->real_runtime);
	json_put_optional(&writer, "previous_default", installation->previous_default);
	json_put_optional(&writer, "state_dir", installation->state_dir);
	json_put_optional(&writer, "config", installation->config);
	json_put_optional(&writer, "uninstalled_in_boot", installation->uninstalled_in_boot);
	json_put_bool(&writer, "restart_pending", installation->restart_pending);
	json_end_object(&writer);
	return json_writer_finish(&writer, err);
}

bool installation_own_path(char out[PATH_MAX])
{
	ssize_t len = readlink("/proc/self/exe", out, PATH_MAX);

	if (len <= 0 || len >= PATH_MAX)
		return false;
	out[len] = '\0';
	if (text_ends_with(out, DELETED_MARK))
		out[(size_t)len - strlen(DELETED_MARK)] = '\0';
	return true;
}

void installation_read_own(struct installation *ret)
{
	struct installation own;
	char path[PATH_MAX];

	if (installation_own_path(path) && installation_read(dirname(path), &own, NULL) == 0)
		*ret = own;
}

void installation_deinit(struct installation *installation)
{
	json_free(installation->record);
	*installation = (struct installation){ 0 };
}
