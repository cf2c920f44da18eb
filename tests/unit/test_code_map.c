/* Libraries that come and go at one address, at moments that a real process cannot be held to. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/native/code_map.h"
#include "support/unit.h"
#include "symbols/symbols.h"

#define ONE "1000-2000 r-xp 00000000 00:01 1 /one.so\n"
#define OTHER "1000-2000 r-xp 00000000 00:01 2 /other.so\n"

static const char *maps = "", *maps_once_opened;
static unsigned opens;

static int open_process(uint32_t process, struct target_files *ret)
{
	(void)process;
	*ret = (struct target_files){ .memory_fd = -1, .maps_fd = memfd_create("maps", 0) };
	return pwrite(ret->maps_fd, maps, strlen(maps), 0) < 0 ? -errno : 0;
}

static int open_mapped(uint32_t process, uint64_t address, int *ret_fd)
{
	(void)process, (void)address;
	maps = maps_once_opened;
	opens++;
	*ret_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	return 0;
}

static bool note_opens(struct code_map *map, const char *at_first, const char *meanwhile)
{
	const struct mapping one = {
		.start = 0x1000, .end = 0x2000, .device = 1, .inode = 1, .path = (char *)"/one.so"
	};

	maps = at_first;
	maps_once_opened = meanwhile;
	opens = 0;
	assert_int_equal(code_map_note(map, &one), 0);
	symbols_function(code_map_symbols(map), code_map_find(map, one.start), one.start);
	return opens > 0;
}

static void a_file_is_kept_only_if_it_was_mapped_before_and_after(void **state)
{
	const struct target target = {
		.provider = &(struct target_provider){ .open_process = open_process,
						       .open_mapped = open_mapped },
		.memory_fd = open("/dev/zero", O_RDONLY | O_CLOEXEC),
	};
	struct code_map *map;

	(void)state;
	assert_int_equal(code_map_new(&target, &map), 0);
	assert_false(note_opens(map, OTHER, OTHER));
	assert_true(note_opens(map, ONE, OTHER));
	assert_true(note_opens(map, ONE, ONE));
	assert_int_equal(opens, 2); /* for its rules, and for its names */
	assert_false(note_opens(map, ONE, ONE));
	code_map_free(map);
	close(target.memory_fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_kept_only_if_it_was_mapped_before_and_after),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
