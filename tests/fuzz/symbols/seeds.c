#include "seeds.h"

#include "../support/fuzz.h"
#include "base/buffer.h"

/* As Go 1.20 writes it, for one function with one inlined call. */
struct go_seed {
	uint64_t header[9];
	char names[16];
	uint32_t units[2];
	char files[8];
	uint8_t values[24];
	uint32_t list[4];
	uint32_t function[18];
	uint32_t call[4];
	uint64_t module[41];
};

#define AT(member) offsetof(struct go_seed, member)

static void seed_go_table(void)
{
	const struct go_seed table = {
		.header = { 0x08010000fffffff1, 1, 1, SEED_CODE, AT(names), AT(units), AT(files),
			    AT(values), AT(list) },
		.names = "\0main.a\0main.b",
		.files = "/a.go",
		/* At 1, the value 0 throughout; at 3, 7; at 7, -1 and then 0. */
		.values = { 0, 2, 64, 16, 64, 0, 0, 0, 16, 2, 48 },
		.list = { 0, AT(function) - AT(list), 64 },
		.function = { 0, 1, 0, 0, 3, 1, 3, 3, 0, 5, 4 << 24, 0, 0, 7, ~0U, ~0U, ~0U, 0 },
		.call = { 0, 8, 4, 2 },
		.module = { SEED_TABLE, SEED_TABLE + AT(names), [22] = SEED_CODE,
			    [40] = SEED_TABLE + AT(call) },
	};
	char seed[1 + sizeof(table)] = "g";

	memcpy(seed + 1, &table, sizeof(table));
	fuzz_seed(seed, sizeof(seed));
}

static void seed_lines(uint16_t version, const char *names, uint32_t names_len)
{
	static const uint8_t settings[] = {
		1, 1, 1, 251, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1
	};
	/* Sets the address to SEED_CODE, adds three rows, and ends the sequence. */
	static const uint8_t program[] = {
		0, 3, 2, 0, 0x10, 1, 0x4b, 3, 5, 8, 0x2f, 2, 64, 0, 1, 1
	};
	uint32_t header_len = sizeof(settings) + names_len;
	uint32_t len = (version == 5 ? 8 : 6) + header_len + sizeof(program);
	auto_buffer struct buffer seed = { 0 };

	buffer_puts(&seed, "l");
	buffer_append(&seed, &len, sizeof(len));
	buffer_append(&seed, &version, sizeof(version));
	buffer_append(&seed, "\10", version == 5 ? 2 : 0);
	buffer_append(&seed, &header_len, sizeof(header_len));
	buffer_append(&seed, settings, sizeof(settings));
	buffer_append(&seed, names, names_len);
	buffer_append(&seed, program, sizeof(program));
	fuzz_seed(seed.data, seed.len);
}

void fuzz_make_seeds(void)
{
	static const char names_4[] = "src\0\0a.c\0\1\0\0";
	static const char names_5[] = "\1\1\10\1/src\0\2\1\10\2\17\2a.c\0\0b.h\0";

	seed_go_table();
	seed_lines(4, names_4, sizeof(names_4));
	seed_lines(5, names_5, sizeof(names_5));
}
