/* The commands. Each is given its target, already taken from the words but not yet looked up. */
#pragma once

#include "selection.h"

/* What a command returns for the user's mistake, and for a failure that it has already told. */
#define VERB_MISUSED (-EBADRQC) /* which no library returns */
#define VERB_TOLD (-ECANCELED)

typedef int verb_fn(struct invocation *invocation, struct selection *selection, struct error *err);

verb_fn verb_record, verb_dump, verb_list, verb_get, verb_doctor;
verb_fn verb_schedule_set, verb_schedule_show, verb_schedule_clear;
