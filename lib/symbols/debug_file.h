/* The files that hold what was stripped from a binary. Call these inside a guard. */
#pragma once

#include "symbols/module.h"
#include "target/image.h"

/* In hexadecimal; "" if there is none. */
void debug_file_read_build_id(const struct image *image, char out[MODULE_BUILD_ID_SIZE]);
