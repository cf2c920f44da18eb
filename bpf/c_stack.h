/* Adding the thread's registers and C stack to a sample. They travel in its own record, so the two
 * halves of a stack are of one instant, and neither can be lost without the other. */
#pragma once

#include "maps.h"

#define STACK_PAGE 4096ULL

/* Too large for a map of the kind that has a row for each CPU, so the supervisor gives it those. */
struct long_sample {
	uint8_t bytes[sizeof(struct walk_sample) + sizeof(struct walk_c_stack) + STACK_PAGE];
};
ARRAY(BPF_MAP_TYPE_ARRAY, long_samples, struct long_sample, 1);

struct stack_walk {
	struct work *work;
	uint8_t *record;
};

/* A page that cannot be read is the stack's end, unless the stack is known to go on: a large
 * variable may never have been touched. */
static long copy_page(uint32_t step, const struct stack_walk *walk)
{
	struct work *work = walk->work;
	uint64_t address = work->stack_pointer + work->stack_copied;
	uint64_t len = at_most(STACK_PAGE - address % STACK_PAGE, STACK_PAGE);
	uint64_t at = at_most(work->stack_offset + work->stack_copied,
			      sizeof(struct long_sample) - STACK_PAGE);

	(void)step;
	if (bpf_probe_read_user(walk->record + at, len, (void *)address) < 0 &&
	    address > work->stack_seen)
		return 1;
	work->stack_copied += len;
	return 0;
}

/* `len` bytes of the sample are in use. Returns as bpf_ringbuf_output does. */
verified_once int send_with_c_stack(struct work *work, struct walk_sample *sample, uint64_t len,
				    uint64_t flags)
{
	uint8_t *record = row(&long_samples, bpf_get_smp_processor_id());

	if (!work || !sample || !record)
		return -1;
	len = at_most(len, sizeof(*sample));
	bpf_probe_read_kernel(record, len, sample);
	bpf_probe_read_kernel(record + len, sizeof(work->registers), &work->registers);

	work->stack_offset = len + offsetof(struct walk_c_stack, bytes);
	work->stack_copied = 0;
	bpf_loop(WALK_C_STACK_BYTES / STACK_PAGE, copy_page, &(struct stack_walk){ work, record },
		 0);
	return (int)bpf_ringbuf_output(
		&ring, record,
		at_most(work->stack_offset + work->stack_copied, sizeof(struct long_sample)),
		flags);
}
_Static_assert(sizeof(bpf_user_pt_regs_t) <= offsetof(struct walk_c_stack, bytes),
	       "the registers fit");
