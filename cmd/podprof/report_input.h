/* What `report` is given to read: a file, a folder, "-" or an s3:// prefix. */
#pragma once

#include "profile/merge.h"
#include "store/settings.h"

/* Adds every profile of `input` to the merge. A folder or a prefix with none is a failure, unless
 * the time range is the reason. */
must_check int report_read_input(struct merge *merge, const char *input,
				 const struct store_settings *store, struct error *err);
