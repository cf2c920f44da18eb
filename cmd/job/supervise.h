/* `podprof-job supervise`: one job for the agent, in a process that holds no credential.
 *
 * Standard input is the job, as the JSON that cmd/agent/launch.c writes. TERM, which the agent has
 * blocked before the program starts, stops it and saves what was gathered. Standard output is one
 * JSON object a line, whose "event" is one of:
 *     alive     about once a second while sampling
 *     opened    pid, name: a process's memory was opened
 *     started   late_ns: sampling has begun
 *     saved     path, flamegraph, file, samples, partial, note: a window is on disk
 *     ended     code (0 or a negative errno), message: always the last line
 *
 * A flight recorder outlasts its container, and waits for TERM. It saves only if the file that it
 * has as SUPERVISE_VERDICT_FD then holds a cause. */
#pragma once

#include "base/macros.h"

#define SUPERVISE_ROLE "supervise"
#define SUPERVISE_VERDICT_FD 3
#define SUPERVISE_MAX_LINE (64 * KIB)

/* Returns the program's exit status. */
int supervise_main(void);
