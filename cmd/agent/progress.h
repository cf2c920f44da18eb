/* From an accepted request to its end: a run for each container, once that is running. */
#pragma once

#include "tracker.h"

void progress_look(struct tracker *tracker);

/* The store has news of the profile at `path`. */
void progress_note_upload(struct agent *agent, const char *path, enum upload_state state);

/* At the start: ends the tasks that the last agent left in mid-job. It blocks. */
void progress_recover(struct agent *agent);

/* Ends and logs an inherited request whose pod is gone. */
void progress_bury(struct request *request);
