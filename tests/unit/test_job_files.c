#include "support/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "job/files.h"

#define OPENINGS 3000

static pid_t start_renaming(const char *one, const char *other)
{
	pid_t child = fork();

	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (rename(one, other) == 0 && rename(other, one) == 0)
		continue;
	_exit(EXIT_FAILURE);
}

/* The kernel gives up on a ".." within a root if anything at all was renamed meanwhile. */
static void a_path_is_opened_while_other_files_are_renamed(void **state)
{
	auto_close int view_fd = open("/proc/self", O_RDONLY | O_DIRECTORY);
	char one[] = "/tmp/podprof-test-XXXXXX";
	char other[sizeof(one) + 1];
	int failures = 0;

	(void)state;
	close(mkstemp(one));
	snprintf(other, sizeof(other), "%s~", one);
	pid_t child = start_renaming(one, other);
	assert_true(child > 0);
	for (int i = 0; i < OPENINGS; i++) {
		auto_close int fd = files_open_path(view_fd, "/usr/lib/../../etc/passwd", false);

		failures += fd < 0;
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	unlink(one);
	unlink(other);
	assert_int_equal(failures, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_is_opened_while_other_files_are_renamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
