#include "objects.h"

#include "base/text.h"

#define INSTANCE_DICT 32 /* past the largest header */
#define COMPACT_ASCII 0x19U
#define KEYS_SLOTS 8

static uint64_t type_flags(const char *name)
{
	static const char *const flagged[] = { "long", "list", "tuple", "bytes", "str", "dict" };

	for (size_t i = 0; i < ARRAY_LEN(flagged); i++)
		if (text_equal(name, flagged[i]))
			return UINT64_C(1) << (24 + i);
	return 0;
}

static uint64_t find_type(struct heap *heap, const char *name)
{
	const struct python_layout *layout = heap->layout;
	size_t i = 0;

	while (heap->type_names[i] && !text_equal(heap->type_names[i], name))
		i++;
	if (heap->type_names[i])
		return heap->types[i];

	uint64_t type = replica_new(heap->replica, layout->type.dict_offset + WORD);
	replica_put_word(heap->replica, type, layout->type.name,
			 replica_new_text(heap->replica, name));
	replica_put_word(heap->replica, type, layout->type.flags, type_flags(name));
	if (text_equal(name, "instance"))
		replica_put_word(heap->replica, type, layout->type.dict_offset, INSTANCE_DICT);
	heap->type_names[i] = name;
	heap->types[i] = type;
	return type;
}

uint64_t new_object(struct heap *heap, const char *type_name, size_t size)
{
	uint64_t type = find_type(heap, type_name);
	uint64_t object = replica_new(heap->replica, MAX(size, heap->layout->object.size));

	replica_put_word(heap->replica, object, heap->layout->object.type, type);
	return object;
}

static uint64_t new_sized(struct heap *heap, const char *type_name, size_t count, uint32_t offset,
			  const void *data, size_t len)
{
	uint64_t object = new_object(heap, type_name, offset + len + 1);

	replica_put_word(heap->replica, object, heap->layout->object.item_count, count);
	replica_put_bytes(heap->replica, object + offset, data, len);
	return object;
}

uint64_t new_bytes(struct heap *heap, const void *data, size_t len)
{
	return new_sized(heap, "bytes", len, heap->layout->bytes.data, data, len);
}

uint64_t new_string(struct heap *heap, const char *text)
{
	const struct python_layout *layout = heap->layout;
	size_t len = strlen(text);

	if (!field_exists(layout->string.length))
		return new_bytes(heap, text, len);

	uint64_t string = new_sized(heap, "str", len, layout->string.ascii_data, text, len);
	replica_put(heap->replica, string, layout->string.state,
		    COMPACT_ASCII << layout->string.width_shift, sizeof(uint32_t));
	return string;
}

uint64_t new_tuple(struct heap *heap, const uint64_t *items, size_t count)
{
	return new_sized(heap, "tuple", count, heap->layout->tuple.items, items, count * WORD);
}

uint64_t new_set(struct heap *heap, uint64_t member)
{
	const struct python_layout *layout = heap->layout;
	uint64_t set = new_object(heap, "set", layout->set.table + WORD);
	uint64_t table[4] = { 1, 1 };

	table[layout->set.key / WORD] = member;
	replica_put_word(heap->replica, set, layout->set.used, 1);
	replica_put_word(heap->replica, set, layout->set.mask, 1);
	replica_put_word(heap->replica, set, layout->set.table,
			 replica_new_bytes(heap->replica, table, sizeof(table)));
	return set;
}

uint64_t new_holder(struct heap *heap, const char *type_name, uint64_t content)
{
	uint64_t holder = new_object(heap, type_name, heap->layout->object.size + WORD);

	replica_put_word(heap->replica, holder, heap->layout->object.size, content);
	return holder;
}

static uint64_t new_keys(struct heap *heap, const struct entry *entries, size_t count)
{
	const struct python_layout *layout = heap->layout;
	size_t first = layout->keys.indices + KEYS_SLOTS;
	uint64_t keys = replica_new(heap->replica, first + count * sizeof(*entries));

	replica_put_word(heap->replica, keys, layout->keys.slots, KEYS_SLOTS);
	replica_put(heap->replica, keys, layout->keys.log2_index_bytes, __builtin_ctz(KEYS_SLOTS),
		    1);
	replica_put(heap->replica, keys, layout->keys.kind, 0, 1);
	replica_put_word(heap->replica, keys, layout->keys.entry_count, count);
	replica_put_bytes(heap->replica, keys + first, entries, count * sizeof(*entries));
	return keys;
}

uint64_t new_dict(struct heap *heap, const struct entry *entries, size_t count)
{
	const struct python_layout *layout = heap->layout;
	uint64_t dict = new_object(heap, "dict", 8 * WORD);

	if (field_exists(layout->dict.table)) {
		replica_put_word(heap->replica, dict, layout->dict.mask, count - 1);
		replica_put_word(
			heap->replica, dict, layout->dict.table,
			replica_new_bytes(heap->replica, entries, count * sizeof(*entries)));
	} else {
		replica_put_word(heap->replica, dict, layout->dict.keys,
				 new_keys(heap, entries, count));
		replica_put_word(heap->replica, dict, layout->dict.values, 0);
	}
	return dict;
}

uint64_t new_instance(struct heap *heap, const char *name, uint64_t value)
{
	uint64_t dict = new_dict(heap, &(struct entry){ 1, new_string(heap, name), value }, 1);
	uint64_t instance = new_object(heap, "instance", INSTANCE_DICT + WORD);

	replica_put_word(heap->replica, instance, INSTANCE_DICT, dict);
	return instance;
}

static uint64_t new_integer(struct heap *heap, const char *type_name)
{
	const uint32_t digits[] = { 12345, 678 };
	uint64_t integer = new_sized(heap, type_name, ARRAY_LEN(digits),
				     heap->layout->integer.digits, digits, sizeof(digits));

	replica_put_word(heap->replica, integer, heap->layout->integer.tag, ARRAY_LEN(digits) << 3);
	return integer;
}

uint64_t new_assortment(struct heap *heap)
{
	const struct python_layout *layout = heap->layout;
	uint64_t text = new_string(heap, "it's\n");
	uint64_t number = new_integer(heap, "long");
	uint64_t items[9] = { text, number };

	items[2] = new_integer(heap, "bool");
	items[3] = new_holder(heap, "float", UINT64_C(0x400921fb54442d18));
	items[4] = new_object(heap, "NoneType", 0);
	items[5] = new_bytes(heap, "\xff\\", 2);
	items[6] = new_tuple(heap, &number, 1);
	items[7] = new_set(heap, text);
	items[8] = new_dict(heap, &(struct entry){ 1, text, number }, 1);

	uint64_t array = replica_new_bytes(heap->replica, items, sizeof(items));
	return new_sized(heap, "list", ARRAY_LEN(items), layout->list.items, &array, WORD);
}
