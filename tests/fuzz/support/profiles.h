/* What becomes of a profile, however it was made. */
#pragma once

#include "format/format.h"

/* Fills an empty profile with a few samples that have every kind of detail. */
void profiles_make_example(struct profile *profile);

/* Returns what `format` writes, to be freed; NULL if it refuses. */
char *profiles_write(const struct profile *profile, const struct format_ops *format,
		     const struct format_view *view, size_t *ret_len);

/* Writes it in the format and view that two bytes choose, and checks what can be read again. */
void profiles_try_format(const struct profile *profile, const uint8_t choice[2]);
