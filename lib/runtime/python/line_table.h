/* CPython's map from instructions to source lines: co_linetable, in the form it has from 3.11. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the code unit at `position`, or 0 if it has none. `table` may hold anything. */
uint32_t python_line_at(const uint8_t *table, size_t len, int32_t first_line, uint64_t position);
