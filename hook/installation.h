/* What `install` did for one runtime: the file install.json, beside that runtime's own copy of the
 * program. The wrapper takes its settings from it, since all its arguments are the runtime's. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/json.h"

#define INSTALLATION_FILE "install.json"

/* What is not known is NULL. */
struct installation {
	const char *settings;         /* the runtime's file or folder that was changed */
	const char *real_runtime;     /* what the wrapper executes */
	const char *previous_default; /* Docker's default runtime before */
	const char *state_dir;
	const char *config;
	/* Set once uninstalled. Until the next boot, containers may still refer to the program. */
	const char *uninstalled_in_boot;
	bool restart_pending;
	struct json *record; /* owns the strings that were read */
};

/* Returns -ENOENT if nothing is installed in the folder. */
must_check int installation_read(const char *folder, struct installation *ret, struct error *err);

/* The record beside the running program. Leaves `ret` as it was if there is none. */
void installation_read_own(struct installation *ret);

void installation_deinit(struct installation *installation);
#define auto_installation __attribute__((cleanup(installation_deinit)))

must_check int installation_format(const struct installation *installation, struct buffer *out,
				   struct error *err);

/* Where the running program is, or was until an upgrade replaced it. */
bool installation_own_path(char out[PATH_MAX]);
