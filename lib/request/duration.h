/* Durations as people type them: Go's syntax (1m30s, 250ms), days, bare seconds, "30 s". */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define DURATION_TEXT_SIZE 32

/* Returns 0, -EINVAL or -ERANGE. The error quotes the text and gives an example. */
must_check int duration_parse(const char *text, uint64_t *ret_ns, struct error *err);

/* Text such as "1m30s" that parses back to `ns`. Returns `out`. */
char *duration_format(uint64_t ns, char out[DURATION_TEXT_SIZE]);
