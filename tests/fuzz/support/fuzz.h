/* What the fuzz programs share. Each defines fuzz_input, and gets libFuzzer's main. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"

/* An input that takes longer counts as a hang. */
#define FUZZ_MAX_CPU_SECONDS 10

void fuzz_input(const uint8_t *data, size_t len);

/* A program whose seeds would go stale as files defines this too, and gives each to fuzz_seed. */
void fuzz_make_seeds(void);
void fuzz_seed(const void *data, size_t len);

/* A promise of the code under test. */
#define fuzz_check(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Marks a place that shows that inputs get deep. A run that never comes here fails, so a seed
 * should. */
#define fuzz_goal(description)                                                                    \
	({                                                                                        \
		static struct fuzz_goal goal                                                      \
			__attribute__((used, section("fuzz_goals"))) = { .text = (description) }; \
		goal.is_reached = true;                                                           \
	})

struct fuzz_goal {
	const char *text;
	volatile bool is_reached;
};

/* Returns whether `result` is a success. A failure must have left a clean message, which is then
 * wiped, so that the next must leave its own. */
bool fuzz_succeeded(int result, struct error *err);

/* One line of valid UTF-8, with no control character. */
bool fuzz_is_clean(const char *text);

/* A copy with a NUL behind it, to be freed. */
char *fuzz_text(const void *data, size_t len);

/* Makes a command line of the lines of `text`, in place, and returns argc. */
#define FUZZ_MAX_ARGUMENTS 64
int fuzz_split(char *text, char *argv[FUZZ_MAX_ARGUMENTS + 1]);

/* A file in memory, positioned at its start, to be closed. */
int fuzz_fd(const void *data, size_t len);

/* Writes a file, and the folders above it, under a folder of this program's own in $TMPDIR. */
void fuzz_write(const char *name, const void *data, size_t len);
const char *fuzz_folder(void);
