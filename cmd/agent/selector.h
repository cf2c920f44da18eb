/* Label selectors, as `kubectl -l` takes them: app=web,tier!=db,canary,!legacy,zone in (a,b) */
#pragma once

#include "kube/pod.h"

/* Returns -EINVAL, quoting the part at fault. */
must_check int selector_check(const char *selector, struct error *err);

/* An empty selector matches every pod, and a malformed one none. */
bool selector_matches(const char *selector, const struct pod *pod);
