#include "unit.h"

#include "base/cleanup.h"

int unit_run_rows(const char *group, const void *rows, size_t count, size_t row_size,
		  CMUnitTestFunction check)
{
	auto_free struct CMUnitTest *tests = calloc(count, sizeof(*tests));

	if (!tests)
		return 1;
	for (size_t i = 0; i < count; i++) {
		void *row = (char *)rows + i * row_size;

		tests[i] = (struct CMUnitTest){ .name = *(const char **)row,
						.test_func = check,
						.initial_state = row };
	}
	return _cmocka_run_group_tests(group, tests, count, NULL, NULL);
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("\"%s\" does not contain \"%s\"", text ? text : "(null)", part);
}
