/* Reading binary data that somebody else wrote, never past its end. Numbers are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* Both give nothing unless all that is asked for is there. */
struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size);
struct bytes bytes_from(struct bytes bytes, uint64_t offset);
/* NULL unless a NUL ends it within `bytes`. */
const char *bytes_string(struct bytes bytes, uint64_t offset);
/* A number of at most 8 bytes, or 0 if it is not there. */
uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size);

/* A read past the end gives 0 or "", and is remembered: read freely, then check once. */
struct cursor {
	struct bytes rest;
	bool failed;
};

struct bytes cursor_take(struct cursor *cursor, uint64_t size);
uint64_t cursor_number(struct cursor *cursor, size_t size);
/* LEB128: seven bits in each byte, the lowest first. */
uint64_t cursor_varint(struct cursor *cursor);
int64_t cursor_signed_varint(struct cursor *cursor);
const char *cursor_string(struct cursor *cursor);
