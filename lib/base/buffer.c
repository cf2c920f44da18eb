#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

static bool make_room(struct buffer *buffer, size_t len)
{
	size_t needed;

	if (__builtin_add_overflow(buffer->len + 1, len, &needed) ||
	    array_reserve(&buffer->data, &buffer->capacity, needed) < 0)
		buffer->failed = true;
	return !buffer->failed;
}

void buffer_append(struct buffer *buffer, const void *data, size_t len)
{
	if (!make_room(buffer, len))
		return;
	if (len > 0)
		memcpy(buffer->data + buffer->len, data, len);
	buffer->len += len;
	buffer->data[buffer->len] = '\0';
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	int len = vsnprintf(NULL, 0, format, args);
	va_end(args);
	if (len < 0)
		buffer->failed = true;
	if (len < 0 || !make_room(buffer, (size_t)len))
		return;

	va_start(args, format);
	vsnprintf(buffer->data + buffer->len, (size_t)len + 1, format, args);
	va_end(args);
	buffer->len += (size_t)len;
}

void buffer_clear(struct buffer *buffer)
{
	buffer_consume(buffer, buffer->len);
	buffer->failed = false;
}

void buffer_consume(struct buffer *buffer, size_t len)
{
	if (!buffer->data)
		return;
	len = MIN(len, buffer->len);
	buffer->len -= len;
	memmove(buffer->data, buffer->data + len, buffer->len + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

int buffer_check(const struct buffer *buffer, struct error *err)
{
	return buffer->failed ? error_no_memory(err) : 0;
}
