/* The node's containers under the names that people know them by, learnt without a runtime's
 * socket or the API server: from the hook's grants, else from the kubelet's links to the logs.
 * Tenants choose the names, so each is cleaned to one line that is safe on a terminal. */
#pragma once

#include "container/container.h"
#include "container/identity.h"

#define INVENTORY_NAME_SIZE 256

/* A name that is not known is "". */
struct inventory_item {
	char id[CONTAINER_ID_SIZE];
	const char *runtime; /* as in container_identity */
	char namespace[INVENTORY_NAME_SIZE];
	char pod[INVENTORY_NAME_SIZE];
	char pod_uid[INVENTORY_NAME_SIZE];
	char name[INVENTORY_NAME_SIZE];
	struct pid_list pids;
	pid_t granted_pid; /* these two are from its grant; 0 if it holds none */
	uint64_t granted_start_ticks;
};

struct inventory {
	struct inventory_item *items; /* sorted by namespace, pod, name and ID */
	size_t count;
	size_t capacity;
	struct error grants_error; /* why the grants could not be read, or "" */
};

/* Fills a zeroed inventory, which needs its deinit even after a failure. */
must_check int inventory_take(struct inventory *inventory, const char *state_dir,
			      struct error *err);
void inventory_deinit(struct inventory *inventory);
#define auto_inventory __attribute__((cleanup(inventory_deinit)))

/* Whether `text` is some container's whole ID, or one of the names that inventory_find takes. */
bool inventory_knows(const struct inventory *inventory, const char *text);

/* Finds the container that a person means by an ID, or by POD, CONTAINER, NAMESPACE/POD,
 * POD/CONTAINER or NAMESPACE/POD/CONTAINER; failing those, by the start of an ID.
 * Returns -ENOENT, or -EINVAL with a list of the matches. */
must_check int inventory_find(const struct inventory *inventory, const char *text,
			      const struct inventory_item **ret, struct error *err);
