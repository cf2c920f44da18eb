/* What `podprof report` lets one choose about the table and the call graph. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct format_tuning {
	size_t rows;   /* of the table */
	bool by_total; /* sort it so, and not by own time */
	bool by_line;  /* a row, or a node, for each line and not for each function */

	double node_percent; /* what has less of the total is left out of the graph */
	double edge_percent;
	/* Only what these functions call, and what calls these; or NULL. * is a wildcard. */
	const char *root;
	const char *leaf;
	size_t depth; /* calls from a root or to a leaf; with neither, from the start of a stack */
};

#define FORMAT_TUNING_DEFAULTS   \
	((struct format_tuning){ \
		.rows = 30, .node_percent = 0.5, .edge_percent = 0.1, .depth = SIZE_MAX })
