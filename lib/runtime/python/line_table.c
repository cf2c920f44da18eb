#include "runtime/python/line_table.h"

#include <stdbool.h>

/* An entry starts with the byte 1FFFFLLL: a form, and how many code units it covers less one.
 * Its other bytes have the top bit clear. */
#define ENTRY_START 0x80

enum form {
	FORM_SAME_LINE = 10, /* those below it stay on the line too */
	FORM_TWO_LINES_ON = 12,
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LOCATION = 15,
};

/* Six bits a byte, lowest first; the lowest bit of the whole is the sign. */
static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
	uint64_t value = 0;
	bool more = true;

	for (unsigned shift = 0; more && at < end && shift <= 30; shift += 6, at++) {
		value |= (uint64_t)(*at & 0x3f) << shift;
		more = *at & 0x40;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

uint32_t python_line_at(const uint8_t *table, size_t len, int32_t first_line, uint64_t position)
{
	int64_t line = first_line;
	uint64_t covered = 0;

	for (size_t i = 0; i < len; i++) {
		unsigned form = table[i] >> 3 & 0xf;

		if (!(table[i] & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_signed(table + i + 1, table + len);
		else if (form > FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
			line += form - FORM_SAME_LINE;

		covered += (table[i] & 7U) + 1;
		if (covered > position)
			return form == FORM_NO_LOCATION || line < 0 || line > INT32_MAX ? 0 : line;
	}
	return 0;
}
