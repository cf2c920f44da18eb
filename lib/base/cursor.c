#include "base/cursor.h"

#include <string.h>

#define VARINT_MAX_BITS 70

struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size)
{
	if (!bytes.data || offset > bytes.size || size > bytes.size - offset)
		return (struct bytes){ 0 };
	return (struct bytes){ bytes.data + offset, size };
}

struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return bytes_slice(bytes, offset, bytes.size - offset);
}

const char *bytes_string(struct bytes bytes, uint64_t offset)
{
	struct bytes rest = bytes_from(bytes, offset);

	return rest.size > 0 && memchr(rest.data, '\0', rest.size) ? (const char *)rest.data : NULL;
}

uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size)
{
	struct bytes field = bytes_slice(bytes, offset, size);
	uint64_t number = 0;

	while (field.size > 0)
		number = number << 8 | field.data[--field.size];
	return number;
}

struct bytes cursor_take(struct cursor *cursor, uint64_t size)
{
	struct bytes taken = bytes_slice(cursor->rest, 0, size);

	cursor->failed |= size > cursor->rest.size;
	cursor->rest = bytes_from(cursor->rest, size);
	return taken;
}

uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	return bytes_number(cursor_take(cursor, size), 0, size);
}

static uint64_t read_varint(struct cursor *cursor, unsigned *ret_bits)
{
	uint64_t number = 0;

	for (*ret_bits = 0; *ret_bits < VARINT_MAX_BITS && cursor->rest.size > 0;) {
		uint8_t byte = *cursor->rest.data++;

		cursor->rest.size--;
		number |= (uint64_t)(byte & 0x7f) << *ret_bits;
		*ret_bits += 7;
		if (byte < 0x80)
			return number;
	}
	*cursor = (struct cursor){ .failed = true };
	return 0;
}

uint64_t cursor_varint(struct cursor *cursor)
{
	return read_varint(cursor, &(unsigned){ 0 });
}

int64_t cursor_signed_varint(struct cursor *cursor)
{
	unsigned bits;
	uint64_t number = read_varint(cursor, &bits);

	if (bits > 0 && bits < 64 && number >> (bits - 1))
		number |= UINT64_MAX << bits;
	return (int64_t)number;
}

const char *cursor_string(struct cursor *cursor)
{
	const char *text = bytes_string(cursor->rest, 0);

	cursor_take(cursor, text ? strlen(text) + 1 : UINT64_MAX);
	return text ?: "";
}
