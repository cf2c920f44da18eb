/* CRuby, as a runtime. */
#pragma once

#include "runtime/ruby/image.h"
#include "runtime/runtime.h"

/* Makes the runtime of an image that has been surveyed. NULL means out of memory. */
struct runtime *ruby_runtime_new(const struct ruby_image *image, const char *name);
