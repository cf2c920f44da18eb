#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "base/file.h"
#include "base/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

extern struct fuzz_goal __start_fuzz_goals[], __stop_fuzz_goals[];

static char folder[PATH_MAX];
static const char *seed_folder;

void fuzz_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	abort();
}

bool fuzz_is_clean(const char *text)
{
	size_t len = strlen(text);
	auto_free char *clean = malloc(len + 1);

	text_clean(clean, len + 1, text, len);
	return strcmp(clean, text) == 0;
}

bool fuzz_succeeded(int result, struct error *err)
{
	if (result < 0)
		fuzz_check(err->text[0] != '\0' && fuzz_is_clean(err->text));
	err->text[0] = '\0';
	return result >= 0;
}

char *fuzz_text(const void *data, size_t len)
{
	char *text = malloc(len + 1);

	memcpy(text, data, len);
	text[len] = '\0';
	return text;
}

int fuzz_split(char *text, char *argv[FUZZ_MAX_ARGUMENTS + 1])
{
	static char program[] = "program";
	int argc = 0;

	argv[argc++] = program;
	while (text && argc < FUZZ_MAX_ARGUMENTS)
		argv[argc++] = strsep(&text, "\n");
	argv[argc] = NULL;
	return argc;
}

int fuzz_fd(const void *data, size_t len)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	fuzz_check(fd >= 0 && pwrite(fd, data, len, 0) == (ssize_t)len);
	return fd;
}

const char *fuzz_folder(void)
{
	if (folder[0] == '\0') {
		snprintf(folder, sizeof(folder), "%s/fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
		fuzz_check(mkdtemp(folder));
	}
	return folder;
}

void fuzz_write(const char *name, const void *data, size_t len)
{
	auto_buffer struct buffer path = { 0 };

	buffer_printf(&path, "%s/%s", fuzz_folder(), name);
	char *slash = strrchr(path.data, '/');
	*slash = '\0';
	fuzz_check(access(path.data, F_OK) == 0 || file_make_dirs(path.data, 0700, NULL) == 0);
	*slash = '/';

	/* Some file systems go to the disk when a file is emptied and written again. */
	auto_close int fd = open(path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	fuzz_check(fd >= 0 && file_write_fd(fd, data, len) == 0 && ftruncate(fd, (off_t)len) == 0);
}

__attribute__((weak)) void fuzz_make_seeds(void)
{
}

void fuzz_seed(const void *data, size_t len)
{
	static unsigned count;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/made-%u", seed_folder, ++count);
	fuzz_check(file_replace(path, data, len, 0600, FILE_VOLATILE, NULL) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void finish(void)
{
	for (const struct fuzz_goal *goal = __start_fuzz_goals; goal < __stop_fuzz_goals; goal++)
		if (!goal->is_reached)
			fprintf(stderr, "fuzz: no input came as far as %s\n", goal->text);
	if (folder[0] != '\0')
		nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* libFuzzer's own limits are on the wall clock, which says little on a busy machine. It ends in
 * good order at SIGUSR1, and keeps the input at an abort. */
static void on_time_up(int number)
{
	if (number == SIGPROF)
		abort();
	raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *seconds = getenv("FUZZ_CPU_SECONDS");
	struct rlimit limit;
	uint64_t most;

	(void)argc, (void)argv;
	signal(SIGPROF, on_time_up);
	signal(SIGXCPU, on_time_up);
	if (seconds) {
		fuzz_check(text_to_u64(seconds, &most) == 0 && getrlimit(RLIMIT_CPU, &limit) == 0);
		limit.rlim_cur = most;
		fuzz_check(setrlimit(RLIMIT_CPU, &limit) == 0);
	}
	seed_folder = getenv("FUZZ_SEEDS");
	if (seed_folder)
		fuzz_make_seeds();
	return atexit(finish);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = FUZZ_MAX_CPU_SECONDS },
		  NULL);
	fuzz_input(data, len);
	return 0;
}
