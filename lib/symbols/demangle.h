/* From a symbol to the name that its programmer knows. */
#pragma once

#include "symbols/place.h"

/* Cuts off a version, and what a compiler adds to a function's copies and parts, as ".cold". */
void demangle_trim(char *symbol);

/* Reads the symbols of C++ and Rust, and leaves out parameters and hashes. Copies any other.
 * A name is cut where `out` ends, however far a hostile one would expand. */
void demangle(const char *symbol, char out[PLACE_TEXT_SIZE]);
