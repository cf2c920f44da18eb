/* The TZif file format (RFC 8536), from version 2 on. */
#pragma once

#include <stddef.h>

#include "request/zone.h"

/* `data` is followed by a NUL. Returns false for a damaged file, or one that counts leap seconds
 * or gives its rules by day of the year. Writes *ret only on success. */
must_check bool zone_file_parse(const char *data, size_t len, struct zone *ret);
