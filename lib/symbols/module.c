#include "symbols/module.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"
#include "target/guard.h"

#define SMALLEST_PAGE (4 * KIB)

struct module {
	LIST_ENTRY(module) link;
	size_t users;
	uint64_t id, device, inode;
	char path[NAME_MAX + 1];
	char build_id[MODULE_BUILD_ID_SIZE];

	bool is_elf;
	struct guard guard;
	struct image image;
	struct symtab symtab;
};

/* The arguments and results of a guarded call. */
struct query {
	struct module *module;
	const struct target *target;
	const struct mapping *mapping;
	int fd;
	uint64_t address;
	GElf_Phdr segment;
	char *symbol;
};

static LIST_HEAD(, module) modules = LIST_HEAD_INITIALIZER(modules);

static int open_image(void *context)
{
	const struct query *query = context;
	struct module *module = query->module;

	int r = query->fd >= 0 ? image_map(&module->image, query->fd)
			       : image_copy(&module->image, query->target, query->mapping);
	if (r < 0)
		return r;
	debug_file_read_build_id(&module->image, module->build_id);
	if (symtab_open(&module->symtab, &module->image, SHT_SYMTAB) == 0 ||
	    symtab_open(&module->symtab, &module->image, SHT_DYNSYM) == 0)
		(void)!symtab_index(&module->symtab, &module->image);
	return 0;
}

static void load(struct module *module, const struct target *target, const struct mapping *mapping)
{
	auto_close int fd = -1;

	if (mapping->inode &&
	    target->provider->open_mapped(target->process, mapping->start, &fd) < 0)
		return;

	struct query query = { .module = module, .target = target, .mapping = mapping, .fd = fd };
	module->is_elf = guard_call(&module->guard, open_image, &query) == 0;
}

struct module *module_get(const struct target *target, const struct mapping *mapping)
{
	static uint64_t last_id;
	struct module *module;

	/* Holding a file keeps its inode from being reused. */
	LIST_FOREACH(module, &modules, link) {
		if (module->is_elf && mapping->inode && module->inode == mapping->inode &&
		    module->device == mapping->device) {
			module->users++;
			return module;
		}
	}
	module = calloc(1, sizeof(*module));
	if (!module)
		return NULL;
	module->users = 1;
	module->id = ++last_id;
	module->device = mapping->device;
	module->inode = mapping->inode;
	text_copy(module->path, sizeof(module->path), mapping->path);
	if (text_ends_with(module->path, " (deleted)"))
		module->path[strlen(module->path) - strlen(" (deleted)")] = '\0';
	LIST_INSERT_HEAD(&modules, module, link);
	load(module, target, mapping);
	return module;
}

void module_put(struct module *module)
{
	if (!module || --module->users > 0)
		return;
	LIST_REMOVE(module, link);
	symtab_deinit(&module->symtab);
	image_close(&module->image);
	free(module);
}

uint64_t module_id(const struct module *module)
{
	return module->id;
}

const char *module_path(const struct module *module)
{
	return module->path;
}

const char *module_build_id(const struct module *module)
{
	return module->build_id;
}

bool module_is_elf(const struct module *module)
{
	return module->is_elf;
}

static int find_segment(void *context)
{
	struct query *query = context;

	return image_find_code(&query->module->image, query->address, &query->segment) ? 0
										       : -ENOENT;
}

struct module_address module_locate(struct module *module, const struct mapping *mapping,
				    uint64_t address)
{
	uint64_t offset = address - mapping->start + mapping->offset;
	struct query query = { .module = module, .address = offset };
	const GElf_Phdr *segment = &query.segment;

	if (!module->is_elf || guard_call(&module->guard, find_segment, &query) < 0)
		return (struct module_address){ offset, mapping->offset,
						mapping->offset + mapping->end - mapping->start,
						mapping->offset };

	uint64_t slack = segment->p_offset % SMALLEST_PAGE;
	return (struct module_address){
		.address = offset - segment->p_offset + segment->p_vaddr,
		.start = segment->p_vaddr - slack,
		.limit = roundup(segment->p_vaddr + segment->p_filesz, SMALLEST_PAGE),
		.offset = segment->p_offset - slack,
	};
}

static int find_symbol(void *context)
{
	const struct query *query = context;
	const char *name = symtab_find(&query->module->symtab, query->address);

	text_copy(query->symbol, PLACE_SYMBOL_SIZE, name ?: "");
	return 0;
}

void module_find_symbol(struct module *module, uint64_t address, char out[PLACE_SYMBOL_SIZE])
{
	struct query query = { .module = module, .address = address, .symbol = out };

	if (!module->is_elf || guard_call(&module->guard, find_symbol, &query) < 0)
		out[0] = '\0';
	demangle_trim(out);
}

void module_find_place(struct module *module, uint64_t address, struct place *ret)
{
	ret->count = 0;

	char *function = place_push(ret, NULL)->function;
	module_find_symbol(module, address, function);
	if (*function == '\0')
		snprintf(function, PLACE_SYMBOL_SIZE, "%s+0x%" PRIx64, basename(module->path),
			 address);
}
