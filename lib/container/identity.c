#include "container/identity.h"

#include <string.h>

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define STATIC_POD_UID_LEN 32

/* What runtimes put before an ID, with a dash or a colon between. */
static const struct prefix {
	const char *text;
	const char *runtime;
} prefixes[] = {
	{ "cri-containerd", "containerd" },
	{ "nerdctl", "containerd" },
	{ "crio", "cri-o" },
	{ "docker", "docker" },
	{ "libpod", "podman" },
	{ "libpod-payload", "podman" },
	{ "runc", "runc" },
	{ "crun", "crun" },
};

static const char *const unit_suffixes[] = {
	".service", ".slice", ".scope", ".socket", ".mount", ".swap",
};

static const char *runtime_of(const char *prefix)
{
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (strcmp(prefixes[i].text, prefix) == 0)
			return prefixes[i].runtime;
	return NULL;
}

static bool cut_suffix(char *name, const char *suffix)
{
	if (!text_ends_with(name, suffix))
		return false;
	name[strlen(name) - strlen(suffix)] = '\0';
	return true;
}

/* Takes "podUID", or systemd's "kubepods-burstable-podUID.slice" with underscores for dashes. */
static void parse_pod_uid(const char *name, char out[POD_UID_SIZE])
{
	const char *dash = strstr(name, "-pod");
	const char *uid = dash ? dash + strlen("-pod") : text_after(name, "pod");
	size_t len = uid ? strspn(uid, HEX_DIGITS "-_") : 0;

	if (len != POD_UID_SIZE - 1 && len != STATIC_POD_UID_LEN)
		return;
	if (uid[len] != '\0' && strcmp(uid + len, ".slice") != 0)
		return;
	text_copy(out, len + 1, uid);
	for (char *at = out; (at = strchr(at, '_'));)
		*at = '-';
}

/* Takes ID, PREFIX-ID or PREFIX-ID.scope in the cgroup `parent`, and PARENT:PREFIX:ID, which is
 * what the cgroupfs driver makes of a path that was meant for systemd. */
static bool parse_name(const char *parent, const char *whole_name, struct container_identity *ret)
{
	char name[NAME_MAX + 1];

	text_copy(name, sizeof(name), whole_name);
	cut_suffix(name, ".scope");
	if (strlen(name) < CONTAINER_HEX_ID_LEN)
		return false;

	char *id = name + strlen(name) - CONTAINER_HEX_ID_LEN;
	if (strspn(id, HEX_DIGITS) != CONTAINER_HEX_ID_LEN || (id > name && !strchr("-:", id[-1])))
		return false;

	const char *prefix = parent;
	if (id > name) {
		id[-1] = '\0';
		char *colon = strchr(name, ':');
		prefix = colon ? colon + 1 : name;
		if (colon) {
			*colon = '\0';
			parent = name;
		}
	}
	/* A bare ID in libpod_parent is a Podman pod, where its monitors live. */
	if (strcmp(prefix, "libpod_parent") == 0 || text_ends_with(prefix, "conmon"))
		return false;

	*ret = (struct container_identity){ .runtime = runtime_of(prefix) };
	text_copy(ret->id, sizeof(ret->id), id);
	parse_pod_uid(parent, ret->pod_uid);
	return true;
}

bool container_identify_path(const char *path, struct container_identity *ret)
{
	char parent[NAME_MAX + 1] = "";
	unsigned nesting = 0;

	for (const char *at = path; *at == '/';) {
		char name[NAME_MAX + 1] = "";
		size_t len = strcspn(++at, "/");

		if (len < sizeof(name))
			memcpy(name, at, len);
		at += len;
		if (parse_name(parent, name, ret)) {
			ret->path_len = (size_t)(at - path);
			ret->nesting = ++nesting;
		}
		memcpy(parent, name, sizeof(parent));
	}
	return nesting > 0;
}

const struct cgroup_line *container_identify(const struct cgroups *cgroups,
					     struct container_identity *ret)
{
	const struct cgroup_line *best = NULL;

	/* On a node that is itself a container, a hierarchy that the inner runtime does not manage
	 * shows only the node's ID. */
	for (size_t i = 0; i < cgroups->count; i++) {
		struct container_identity identity;

		if (container_identify_path(cgroups->lines[i].path, &identity) &&
		    (!best || identity.nesting > ret->nesting)) {
			best = &cgroups->lines[i];
			*ret = identity;
		}
	}
	return best;
}

static bool is_systemd_unit(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(unit_suffixes); i++)
		if (text_ends_with(name, unit_suffixes[i]))
			return true;
	return false;
}

bool container_guess_identity(const char *path, struct container_identity *ret)
{
	size_t ups;
	const char *slash = strrchr(cgroup_path_names(path, &ups), '/');
	char name[NAME_MAX + 1];
	const char *id = name;
	const char *runtime = NULL;

	if (!slash || !text_copy(name, sizeof(name), slash + 1))
		return false;

	/* With --systemd-cgroup the default is RUNTIME-ID.scope. */
	if ((text_after(name, "runc-") || text_after(name, "crun-")) &&
	    cut_suffix(name, ".scope")) {
		name[strlen("runc")] = '\0';
		runtime = runtime_of(name);
		id += strlen("runc-");
	}
	if (*id == '\0' || is_systemd_unit(id))
		return false;

	*ret = (struct container_identity){ .runtime = runtime, .path_len = strlen(path) };
	text_copy(ret->id, sizeof(ret->id), id);
	return true;
}
