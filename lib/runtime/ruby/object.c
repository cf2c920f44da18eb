#include "runtime/ruby/object.h"

/* Names are kept in an array of arrays, each beside its symbol. */
#define SYMBOLS_BY_SERIAL 16
#define SYMBOLS_PER_ARRAY 512
/* An operator's ID is its serial number. Any other is far larger, and has a scope below that. */
#define FIRST_SCOPED_ID 1024
#define SCOPE_BITS 4

uint64_t ruby_flags(const struct ruby_image *image, uint64_t object)
{
	return ruby_may_be_pointer(object) ? ruby_word(image, object) : 0;
}

static uint64_t bits_under(uint64_t flags, uint32_t mask)
{
	return (flags & mask) >> __builtin_ctz(mask);
}

int ruby_read_string(const struct ruby_image *image, uint64_t string, char out[RUBY_TEXT_SIZE])
{
	const typeof(image->layout->string) *layout = &image->layout->string;
	uint64_t flags = ruby_flags(image, string);
	bool is_embedded = !(flags & layout->heap_flag);

	out[0] = '\0';
	if ((flags & RUBY_TYPE_MASK) != RUBY_STRING)
		return -EINVAL;

	uint64_t len = is_embedded && layout->length_mask
			       ? bits_under(flags, layout->length_mask)
			       : ruby_word(image, string + layout->length);
	uint64_t bytes = is_embedded ? string + layout->embedded
				     : ruby_word(image, string + layout->pointer);
	if (len > INT32_MAX)
		return -EINVAL;
	len = MIN(len, RUBY_TEXT_SIZE - 1);
	out[len] = '\0';
	return ruby_read(image, bytes, out, len);
}

uint64_t ruby_array_item(const struct ruby_image *image, uint64_t array, uint64_t index)
{
	const typeof(image->layout->array) *layout = &image->layout->array;
	uint64_t flags = ruby_flags(image, array);
	bool is_embedded = flags & layout->embed_flag;

	if ((flags & RUBY_TYPE_MASK) != RUBY_ARRAY)
		return 0;

	uint64_t len = is_embedded ? bits_under(flags, layout->length_mask)
				   : ruby_word(image, array + layout->length);
	uint64_t items =
		is_embedded ? array + layout->embedded : ruby_word(image, array + layout->pointer);
	return index < len ? ruby_word(image, items + index * sizeof(uint64_t)) : 0;
}

int ruby_read_name(const struct ruby_image *image, uint64_t id, char out[RUBY_TEXT_SIZE])
{
	uint64_t serial = id < FIRST_SCOPED_ID ? id : id >> SCOPE_BITS;
	uint64_t arrays = ruby_word(image, image->symbols + SYMBOLS_BY_SERIAL);
	uint64_t array = ruby_array_item(image, arrays, serial / SYMBOLS_PER_ARRAY);

	return ruby_read_string(image,
				ruby_array_item(image, array, serial % SYMBOLS_PER_ARRAY * 2), out);
}

void ruby_read_prefix(const struct ruby_image *image, uint64_t owner, char out[RUBY_TEXT_SIZE])
{
	const struct ruby_layout *layout = image->layout;

	out[0] = '\0';
	if (layout->class.path == RUBY_ABSENT)
		return;

	bool is_singleton = ruby_is(image, owner, RUBY_CLASS) &&
			    ruby_flags(image, owner) & layout->value.singleton_flag;
	if (is_singleton)
		owner = ruby_word(image, owner + layout->class.attached);
	if (!ruby_is(image, owner, RUBY_CLASS) && !ruby_is(image, owner, RUBY_MODULE))
		return;

	/* A class within a nameless one has that one's address for a name. */
	if (ruby_read_string(image, ruby_word(image, owner + layout->class.path), out) < 0 ||
	    out[0] == '#')
		out[0] = '\0';
	size_t len = strnlen(out, RUBY_TEXT_SIZE - 2);
	if (len > 0)
		memcpy(out + len, is_singleton ? "." : "#", 2);
}
