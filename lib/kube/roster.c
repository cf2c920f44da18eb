#include "kube/roster.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"

/* A node has a few hundred pods at most, so searching needs no index. */
static struct roster_entry *find_namesake(const struct pod_roster *roster, const struct pod *pod)
{
	for (size_t i = 0; i < roster->count; i++) {
		const struct pod *known = roster->entries[i].pod;

		if (text_equal(known->name, pod->name) &&
		    text_equal(known->namespace, pod->namespace))
			return &roster->entries[i];
	}
	return NULL;
}

static void remove_entry(struct pod_roster *roster, struct roster_entry *entry)
{
	auto_pod const struct pod *pod = entry->pod;

	*entry = roster->entries[--roster->count];
	if (roster->handler->deleted)
		roster->handler->deleted(roster->context, pod);
}

int pod_roster_put(struct pod_roster *roster, const struct pod *pod, struct error *err)
{
	if (array_reserve(&roster->entries, &roster->capacity, roster->count + 1) < 0)
		return error_no_memory(err);

	struct roster_entry *entry = find_namesake(roster, pod);
	if (entry && !text_equal(entry->pod->uid, pod->uid)) {
		remove_entry(roster, entry);
		entry = NULL;
	}

	auto_pod const struct pod *previous = entry ? entry->pod : NULL;
	if (!entry)
		entry = &roster->entries[roster->count++];
	entry->listed = true;
	if (previous && text_equal(previous->resource_version, pod->resource_version)) {
		previous = NULL;
		return 0;
	}
	entry->pod = pod_ref(pod);
	if (roster->handler->changed)
		roster->handler->changed(roster->context, pod, previous);
	return 0;
}

void pod_roster_remove(struct pod_roster *roster, const struct pod *pod)
{
	struct roster_entry *entry = find_namesake(roster, pod);

	if (entry && text_equal(entry->pod->uid, pod->uid))
		remove_entry(roster, entry);
}

void pod_roster_begin_list(struct pod_roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		roster->entries[i].listed = false;
}

void pod_roster_end_list(struct pod_roster *roster)
{
	for (size_t i = roster->count; i-- > 0;)
		if (!roster->entries[i].listed)
			remove_entry(roster, &roster->entries[i]);
}

void pod_roster_deinit(struct pod_roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		pod_unref(roster->entries[i].pod);
	free(roster->entries);
}
