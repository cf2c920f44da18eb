/* Writes CPython's objects into a replica, by one version's layout. Each gives the address. */
#pragma once

#include "../support/replica.h"
#include "runtime/python/layout.h"

#define WORD sizeof(uint64_t)
#define MAX_TYPES 24

struct heap {
	struct replica *replica;
	const struct python_layout *layout;
	const char *type_names[MAX_TYPES];
	uint64_t types[MAX_TYPES];
};

uint64_t new_object(struct heap *heap, const char *type_name, size_t size);
uint64_t new_bytes(struct heap *heap, const void *data, size_t len);
uint64_t new_string(struct heap *heap, const char *text);
uint64_t new_tuple(struct heap *heap, const uint64_t *items, size_t count);
uint64_t new_set(struct heap *heap, uint64_t member);

/* An object whose first field is `content`, as a cell's or a weak reference's is. */
uint64_t new_holder(struct heap *heap, const char *type_name, uint64_t content);

struct entry {
	uint64_t hash, key, value;
};
uint64_t new_dict(struct heap *heap, const struct entry *entries, size_t count);

/* An instance with one attribute. */
uint64_t new_instance(struct heap *heap, const char *name, uint64_t value);

/* A list that holds one of each kind of value that a dump can show. */
uint64_t new_assortment(struct heap *heap);
