/* A snapshot's place in the upload queue: what a later run of the agent needs to know of it. */
#pragma once

#include "store/snapshot.h"

#define TICKET_VERSION 1
#define TICKET_MAX_LABELS 64

struct ticket {
	struct job_subject subject;
	const struct json *labels;
	uint64_t start_wall_ns;
	uint64_t duration_ns;
	struct json *tree; /* owns the rest */
};

/* Durably queues the snapshot that is about to be saved at `path`. */
must_check int ticket_write(const char *path, const struct snapshot_spec *spec,
			    const struct profile *profile, struct error *err);

/* Appends the text of the ticket of the snapshot at `path`. -ENOENT means that it is not queued. */
must_check int ticket_read(const char *path, struct buffer *out, struct error *err);

/* Damaged text gives an empty ticket: that is no reason to hold a profile back. */
void ticket_parse(const char *text, struct ticket *ret);

/* Takes a zeroed ticket, and leaves one. */
void ticket_deinit(struct ticket *ticket);
#define auto_ticket __attribute__((cleanup(ticket_deinit)))
