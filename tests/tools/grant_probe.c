/* usage: grant_probe STATE_DIR [ID]
 * Prints whether a container holds a grant, or with no ID, the containers that do. */
#include <stdio.h>
#include <string.h>

#include "grant/grant.h"

int main(int argc, char **argv)
{
	auto_grant_list struct grant_list list = { 0 };
	auto_grant struct grant grant = { 0 };
	struct error err;

	if (argc < 2)
		return 2;
	int r = argc > 2 ? grant_find(argv[1], argv[2], &grant, &err)
			 : grant_list_read(argv[1], &list, &err);
	if (r < 0)
		printf("%s: %s\n", strerrorname_np(-r), err.text);
	else if (argc > 2)
		puts("holds");
	for (size_t i = 0; i < list.count; i++)
		puts(list.grants[i].id);
	return 0;
}
