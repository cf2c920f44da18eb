#include "runtime/python/object.h"

#include "base/cleanup.h"
#include "base/text.h"

/* Longer than any real name or path. What claims to be longer is not a string. */
#define MAX_STRING_LENGTH MIB

/* The bit fields of PyASCIIObject.state. */
#define STATE_WIDTH(state) ((state) >> 2 & 7U)
#define STATE_COMPACT 0x20
#define STATE_ASCII 0x40

static void encode_characters(const uint8_t *characters, size_t count, size_t width,
			      char out[PROFILE_MAX_STRING + 1])
{
	size_t len = 0;

	for (size_t i = 0; i < count && len + UTF8_MAX_BYTES <= PROFILE_MAX_STRING; i++) {
		uint32_t character = 0;

		memcpy(&character, characters + i * width, width);
		len += utf8_encode(character ?: UNICODE_REPLACEMENT, out + len);
	}
	out[len] = '\0';
}

int python_read_string(const struct target *target, const struct python_layout *layout,
		       uint64_t address, char out[PROFILE_MAX_STRING + 1])
{
	uint8_t header[PYTHON_MAX_STRUCT];
	uint8_t characters[PROFILE_MAX_STRING * sizeof(uint32_t)];

	int r = target_read(target, address, header, layout->string.ascii_data);
	if (r < 0)
		return r;

	uint64_t length = field_u64(header, layout->string.length);
	unsigned state = field_u8(header, layout->string.state);
	size_t width = STATE_WIDTH(state);
	if (length > MAX_STRING_LENGTH || (width != 1 && width != 2 && width != 4))
		return -EINVAL;

	/* An instance of a subclass keeps a pointer where a plain string keeps its characters. */
	uint64_t data = address + layout->string.compact_data;
	if (!(state & STATE_COMPACT))
		r = target_read_u64(target, data, &data);
	else if (state & STATE_ASCII)
		data = address + layout->string.ascii_data;

	length = MIN(length, PROFILE_MAX_STRING);
	if (r == 0)
		r = target_read(target, data, characters, length * width);
	if (r == 0)
		encode_characters(characters, length, width, out);
	return r;
}

int python_read_bytes(const struct target *target, const struct python_layout *layout,
		      uint64_t address, size_t limit, uint8_t **ret, size_t *ret_len)
{
	uint64_t len;

	int r = target_read_u64(target, address + layout->object.item_count, &len);
	if (r < 0)
		return r;
	if (len > limit)
		return -EINVAL;

	auto_free uint8_t *data = malloc(len + 1);
	if (!data)
		return -ENOMEM;
	r = target_read(target, address + layout->bytes.data, data, len);
	if (r < 0)
		return r;
	*ret = pointer_take(&data);
	*ret_len = len;
	return 0;
}

bool python_type_is(const struct target *target, const struct python_layout *layout,
		    uint64_t address, const char *name)
{
	char found[32];
	size_t size = strlen(name) + 1;

	return size <= sizeof(found) &&
	       target_read_u64(target, address + layout->type.name, &address) == 0 &&
	       target_read(target, address, found, size) == 0 && memcmp(found, name, size) == 0;
}
