/* Places in code at which frames have been seen: the line of each, and what it calls. */
#pragma once

#include "runtime/ruby/catalog.h"

enum ruby_call {
	RUBY_CALLS_NOTHING, /* that its instruction names */
	RUBY_CALLS_BY_NAME,
	RUBY_CALLS_ANYTHING, /* yield, super, send or call */
};

struct ruby_site {
	uint64_t next;   /* the address after its instruction */
	uint64_t serial; /* of the code's entry */
	uint32_t line;
	enum ruby_call call;
	uint64_t callee_hash; /* of that name */
	bool passes_block;
	uint64_t block;         /* its code; 0 unless it is written there */
	uint64_t last_function; /* the method in C that it was last seen to call */
};

void ruby_sites_init(struct table *sites);

/* `next` must lie in the code. The result is valid until the next call; NULL means out of memory.
 */
struct ruby_site *ruby_sites_get(struct table *sites, const struct ruby_image *image,
				 const struct ruby_entry *code, uint64_t next);
