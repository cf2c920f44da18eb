#include <getopt.h>
#include <stdio.h>

#include "base/text.h"
#include "stage.h"

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "state-dir", required_argument, NULL, 's' },
		{ "config", required_argument, NULL, 'c' },
		{ 0 },
	};
	struct stage_call request = { .paths = { GRANT_DEFAULT_STATE_DIR, POLICY_DEFAULT_PATH } };

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == 's')
			request.paths.state_dir = optarg;
		else if (option == 'c')
			request.paths.config = optarg;
		else
			request.usage_fault = "unknown option";
	}
	request.stage = argv[optind];
	if (text_equal(request.stage, "prestart") || text_equal(request.stage, "createRuntime"))
		stage_grant(&request);
	else if (text_equal(request.stage, "poststop"))
		stage_revoke(&request);
	else
		fputs("usage: podprof-hook prestart|createRuntime|poststop [--state-dir DIR] "
		      "[--config FILE]\n",
		      stderr);
	return 0;
}
