/* Runs Ruby on its second thread, from a library that it loads by the name it is given.
 * usage: embed LIBRARY RUBY_ARGUMENT... */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static int count;

static void *run_ruby(void *arguments)
{
	char **words = arguments;
	void *library = dlopen(words[0], RTLD_NOW | RTLD_GLOBAL);

	if (!library)
		exit(1);

	void (*init_stack)(void *) = dlsym(library, "ruby_init_stack");
	void (*init)(void) = dlsym(library, "ruby_init");
	void *(*options)(int, char **) = dlsym(library, "ruby_options");
	int (*run_node)(void *) = dlsym(library, "ruby_run_node");
	init_stack(&library);
	init();
	exit(run_node(options(count, words)));
}

int main(int argc, char **argv)
{
	pthread_t thread;

	count = argc - 1;
	return pthread_create(&thread, NULL, run_ruby, argv + 1) ?: pthread_join(thread, NULL);
}
