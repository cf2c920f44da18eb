/* The store for the command line: calls that block, with no queue behind them.
 * The destination is `settings->upload`. No error holds a secret. */
#pragma once

#include "base/buffer.h"
#include "store/settings.h"

/* Whether the value of -o is a URL rather than a file's name. */
bool store_is_url(const char *text);

/* Tries the destination for real, by putting a small object called .podprof-check in its folder
 * (Pyroscope gets an empty profile). Appends "DESTINATION, with credentials from SOURCE" to
 * `report`. Returns 0, -EINVAL if the settings are wrong, or another negative errno. */
must_check int store_check(const struct store_settings *settings, struct buffer *report,
			   struct error *err);
