/* Runs a command under a seccomp filter that fails some system calls, as an old kernel or a strict
 * profile would. "seccomp" also covers the older way to load a filter, through prctl.
 *
 * usage: without_calls ENOSYS|KILL CALL,CALL... COMMAND... */
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int deny(scmp_filter_ctx filter, uint32_t action, const char *call)
{
	int r = seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(call), 0);

	if (r < 0 || strcmp(call, "seccomp") != 0)
		return r;
	return seccomp_rule_add(filter, action, SCMP_SYS(prctl), 1,
				SCMP_A0(SCMP_CMP_EQ, PR_SET_SECCOMP, 0));
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;

	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	uint32_t action =
		strcmp(argv[1], "KILL") == 0 ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(ENOSYS);
	int r = 0;

	for (const char *call; r == 0 && (call = strsep(&argv[2], ","));)
		r = deny(filter, action, call);
	if (r == 0 && seccomp_load(filter) == 0)
		execvp(argv[3], argv + 3);
	perror("without_calls");
	return 2;
}
