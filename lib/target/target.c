#include "target/target.h"

#include "base/cleanup.h"
#include "base/text.h"

int target_open(struct target *target, const struct target_provider *provider, uint32_t process,
		struct error *err)
{
	struct target_files files;

	*target = (struct target){ 0 };
	int r = provider->open_process(process, &files);
	if (r == -ESRCH)
		return error_set(err, r, "it has ended, or has no memory of its own");
	if (r < 0)
		return error_sys(err, r, "open its memory");

	auto_close int memory_fd = files.memory_fd;
	auto_close int maps_fd = files.maps_fd;
	r = mappings_read(&target->mappings, maps_fd, err);
	if (r < 0)
		return r;

	target->provider = provider;
	target->process = process;
	target->memory_fd = fd_take(&memory_fd);
	text_copy(target->command, sizeof(target->command), files.command);
	return 0;
}

void target_close(struct target *target)
{
	if (target->provider)
		close(target->memory_fd);
	mappings_deinit(&target->mappings);
	*target = (struct target){ 0 };
}

static ssize_t read_piece(const struct target *target, uint64_t address, void *out, size_t len)
{
	for (size_t i = 0; i < target->piece_count; i++) {
		const struct target_piece *piece = &target->pieces[i];
		uint64_t offset = address - piece->address;

		if (offset <= piece->len && len <= piece->len - offset) {
			memcpy(out, piece->bytes + offset, len);
			return (ssize_t)len;
		}
	}
	return -EFAULT;
}

ssize_t target_read_some(const struct target *target, uint64_t address, void *out, size_t len)
{
	if (target->pieces)
		return read_piece(target, address, out, len);
	if (address > INT64_MAX - len)
		return -EFAULT;

	/* An unmapped address is an error. Only an address space that is gone reads as empty. */
	ssize_t got = pread(target->memory_fd, out, len, (off_t)address);
	if (got == 0 && len > 0)
		return -ESRCH;
	return got < 0 ? -EFAULT : got;
}

int target_read(const struct target *target, uint64_t address, void *out, size_t len)
{
	ssize_t got = target_read_some(target, address, out, len);

	if (got < 0)
		return (int)got;
	return (size_t)got == len ? 0 : -EFAULT;
}

bool target_has_ended(const struct target *target)
{
	char byte;

	return target_read(target, 0, &byte, 1) == -ESRCH;
}
