#include "runtime/ruby/environment.h"

#define MAX_NESTING 256 /* of blocks */

/* The address is that of the flags. Before them lie the enclosing environment, and the method. */
#define ENCLOSING_BEFORE 8
#define METHOD_BEFORE 16
#define FLAG_OUTERMOST 0x2
#define SORT_SHIFT 16
#define SORT_MASK 0x7fff
#define POINTER_TAGS 0x3
#define SPECIAL_VARIABLES_METHOD 8

uint32_t ruby_environment_sort(const struct ruby_image *image, uint64_t environment)
{
	return ruby_word(image, environment) >> SORT_SHIFT & SORT_MASK;
}

int ruby_environment_method(struct ruby_catalog *catalog, uint64_t environment,
			    struct ruby_entry **ret)
{
	const struct ruby_image *image = catalog->image;

	for (int nesting = 0; !(ruby_word(image, environment) & FLAG_OUTERMOST); nesting++) {
		if (nesting == MAX_NESTING || !environment)
			return -EINVAL;
		environment = ruby_word(image, environment - ENCLOSING_BEFORE) & ~POINTER_TAGS;
	}

	uint64_t method = ruby_word(image, environment - METHOD_BEFORE);
	int r = ruby_catalog_get(catalog, method, RUBY_METHOD, ret);
	/* Once a method has matched a pattern, $~ and its kin stand in between. */
	if (r == -EINVAL && (ruby_flags(image, method) & RUBY_KIND_MASK) == RUBY_SPECIAL_VARIABLES)
		r = ruby_catalog_get(catalog, ruby_word(image, method + SPECIAL_VARIABLES_METHOD),
				     RUBY_METHOD, ret);
	return r;
}
