/* cmocka, and tests whose cases are the rows of a table. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/macros.h"

/* Runs `check` on each row of `rows` as a test of its own, with the row as its state.
 * A row's first member is its name. Returns the number that failed. */
#define run_rows(rows, check) unit_run_rows(#rows, rows, ARRAY_LEN(rows), sizeof((rows)[0]), check)

int unit_run_rows(const char *group, const void *rows, size_t count, size_t row_size,
		  CMUnitTestFunction check);

void assert_contains(const char *text, const char *part);
