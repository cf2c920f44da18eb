/* An ELF file that a target has mapped. The file is the tenant's, so none of it is trusted. */
#pragma once

#include "target/target.h"

#define BINARY_MAX_TABLE (16 * MIB) /* a larger symbol or string table is passed over */

struct binary {
	int fd;
	struct Elf *elf;
	bool is_64_bit;
	bool is_program; /* and no library */
	bool has_sections;
	uint64_t start;      /* of its first segment, in the target */
	uint64_t bias;       /* from an address in the file to the same one in the target */
	uint64_t data_start; /* the last writable segment, in the target */
	uint64_t data_size;
};

/* Returns -ENOEXEC if the file is not ELF, or the provider's error. */
must_check int binary_open(struct binary *binary, const struct target *target,
			   const struct mapping *mapping);
/* Also takes a zeroed binary, and one that failed to open. */
void binary_close(struct binary *binary);
#define auto_binary __attribute__((cleanup(binary_close)))

/* Sets each of `addresses` to where the file defines that name in the target, or to 0. */
void binary_find_symbols(const struct binary *binary, const char *const *names, size_t count,
			 uint64_t *addresses);
