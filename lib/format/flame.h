/* A tree drawn as a flame graph, for any page that holds SVG.
 * This module draws the first picture, which needs no script. flame.js draws the same picture from
 * flame_data, and goes on to zoom and search; flame.css colours both. */
#pragma once

#include "format/tree.h"

#define FLAME_ROW_HEIGHT 19

extern const char flame_script[];
extern const char flame_style[];

struct flame {
	const struct tree *tree;
	double width;
	uint32_t last_row;  /* what lies this deep is summed up, however wide it is */
	uint32_t row_count; /* 0 if the tree has no weight */
};

struct flame flame_lay_out(const struct tree *tree, double width);

/* Writes an SVG group for each box, with the root's corner at the origin. */
void flame_draw(const struct flame *flame, FILE *out);

/* Writes the whole tree as the JSON that flame.js takes, escaped to stand between tags. */
must_check int flame_data(const struct tree *tree, FILE *out, struct error *err);
