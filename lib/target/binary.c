#include "target/binary.h"

#include <gelf.h>

#include "base/cleanup.h"

#define MAX_SEGMENTS 256
#define LARGEST_PAGE (64 * KIB)

static bool backs_mapping(const GElf_Phdr *segment, const struct mapping *mapping)
{
	return (segment->p_flags & PF_X) && mapping->offset + LARGEST_PAGE > segment->p_offset &&
	       mapping->offset < segment->p_offset + segment->p_filesz;
}

/* The order of the mappings says nothing reliable about where a file starts; its segments do. */
static int place_segments(struct binary *binary, const struct mapping *mapping)
{
	GElf_Phdr segment;
	bool placed = false;
	bool has_loader = false;

	binary->start = UINT64_MAX;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(binary->elf, i, &segment); i++) {
		has_loader = has_loader || segment.p_type == PT_INTERP;
		if (segment.p_type != PT_LOAD)
			continue;
		binary->start = MIN(binary->start, segment.p_vaddr);
		if (!placed && backs_mapping(&segment, mapping)) {
			binary->bias = mapping->start - mapping->offset + segment.p_offset -
				       segment.p_vaddr;
			placed = true;
		}
		if (segment.p_flags & PF_W) {
			binary->data_start = segment.p_vaddr & ~(uint64_t)7;
			binary->data_size = segment.p_memsz + segment.p_vaddr % 8;
		}
	}
	binary->start += binary->bias;
	binary->data_start += binary->bias;
	binary->is_program = binary->is_program || has_loader;
	return placed ? 0 : -ENOEXEC;
}

int binary_open(struct binary *binary, const struct target *target, const struct mapping *mapping)
{
	auto_close int fd = -1;

	*binary = (struct binary){ 0 };
	int r = target->provider->open_mapped(target->process, mapping->start, &fd);
	if (r < 0)
		return r;

	/* Read, not mapped: the tenant could cut a mapped file short under us. */
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!binary->elf)
		return -ENOEXEC;
	binary->fd = fd_take(&fd);
	binary->is_64_bit = gelf_getclass(binary->elf) == ELFCLASS64;
	binary->has_sections = elf_nextscn(binary->elf, NULL) != NULL;
	/* A static program names no loader, but nothing is mapped below it. */
	binary->is_program = mapping == target->mappings.items;
	return place_segments(binary, mapping);
}

void binary_close(struct binary *binary)
{
	if (binary->elf) {
		elf_end(binary->elf);
		close(binary->fd);
	}
	*binary = (struct binary){ 0 };
}

static Elf_Data *load_table(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > BINARY_MAX_TABLE)
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

static bool is_named(const Elf_Data *strings, size_t offset, const char *name)
{
	const char *text = strings->d_buf;

	return offset < strings->d_size && text[offset] == name[0] &&
	       strlen(name) < strings->d_size - offset &&
	       memcmp(text + offset, name, strlen(name) + 1) == 0;
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *ret_header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, ret_header) && ret_header->sh_type == type)
			return section;
	return NULL;
}

static void search_table(const struct binary *binary, GElf_Word type, const char *const *names,
			 size_t count, uint64_t *addresses)
{
	GElf_Shdr header = { 0 };
	Elf_Data *symbols = load_table(find_section(binary->elf, type, &header));
	Elf_Data *strings = symbols ? load_table(elf_getscn(binary->elf, header.sh_link)) : NULL;
	GElf_Sym symbol;

	for (int i = 0; strings && gelf_getsym(symbols, i, &symbol); i++) {
		for (size_t n = 0; n < count && symbol.st_shndx != SHN_UNDEF; n++) {
			if (is_named(strings, symbol.st_name, names[n]))
				addresses[n] = symbol.st_value + binary->bias;
		}
	}
}

void binary_find_symbols(const struct binary *binary, const char *const *names, size_t count,
			 uint64_t *addresses)
{
	memset(addresses, 0, count * sizeof(*addresses));
	search_table(binary, SHT_SYMTAB, names, count, addresses);
	search_table(binary, SHT_DYNSYM, names, count, addresses);
}
