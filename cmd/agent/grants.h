/* The hook's grants, followed through inotify. On a host with no cluster each of them stands in
 * for a pod of one container, so the rest of the agent need not know the difference. */
#pragma once

#include "grant/grant.h"
#include "kube/pod.h"
#include "loop/loop.h"

/* Of a container whose runtime names none. */
#define GRANTS_DEFAULT_NAMESPACE "default"
#define GRANTS_MAX_ANNOTATIONS 64

struct agent;

struct grants {
	struct grant_list list; /* those that held when the folder was last read */
	int inotify_fd;
	struct loop_watcher watcher;
	struct loop_timer timer;
	uint64_t read_ns;
	bool has_complained;
};

/* The folder need not exist yet. */
must_check int grants_watch(struct agent *agent, struct error *err);
void grants_deinit(struct grants *grants);

/* Among those that held when the folder was last read; or NULL. */
const struct grant *grants_find(const struct grants *grants, const char *id);

/* The ID of a container that has started although its pod's status does not say so yet, or NULL. */
const char *grants_find_container(const struct grants *grants, const struct pod *pod,
				  const char *container);

must_check int grant_to_pod(const struct grant *grant, const struct pod **ret, struct error *err);
