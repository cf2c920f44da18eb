/* The commands that people run: install, uninstall and purge. */
#pragma once

#define EXIT_USAGE 2

/* argv[0] is the command's name. Returns the exit status. */
int installer_main(int argc, char **argv);
