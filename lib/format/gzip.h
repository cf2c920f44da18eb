/* Compressing what is written to a stream. */
#pragma once

#include <stdio.h>

/* Returns a stream that gzips into `out`, or NULL if memory ran out. Closing it ends the gzip data
 * and leaves `out` open. A failed write shows on `out` alone. */
FILE *gzip_open(FILE *out);
