#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>

static void write_hex(const uint8_t *id, ssize_t len, char out[MODULE_BUILD_ID_SIZE])
{
	out[0] = '\0';
	for (ssize_t i = 0; i < len && len <= MODULE_BUILD_ID_SIZE / 2; i++)
		snprintf(out + 2 * i, sizeof("ff"), "%02x", id[i]);
}

void debug_file_read_build_id(const struct image *image, char out[MODULE_BUILD_ID_SIZE])
{
	const void *id = NULL;
	ssize_t len = dwelf_elf_gnu_build_id(image->elf, &id);

	write_hex(id, len, out);
}
