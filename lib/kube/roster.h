/* The pods that a watch knows. It turns what the server sends into changes and deletions, and
 * tells the handler of each. Private to lib/kube. */
#pragma once

#include "kube/watch.h"

struct roster_entry {
	const struct pod *pod;
	bool listed; /* seen since roster_begin_list */
};

/* Set the first two members, and zero the rest. */
struct pod_roster {
	const struct kube_watch_handler *handler;
	void *context;

	struct roster_entry *entries;
	size_t count;
	size_t capacity;
};

/* Keeps a reference to `pod`. */
must_check int pod_roster_put(struct pod_roster *roster, const struct pod *pod, struct error *err);
void pod_roster_remove(struct pod_roster *roster, const struct pod *pod);

/* The end of a list removes every pod that has not been put since its beginning. */
void pod_roster_begin_list(struct pod_roster *roster);
void pod_roster_end_list(struct pod_roster *roster);

/* Tells the handler nothing. */
void pod_roster_deinit(struct pod_roster *roster);
