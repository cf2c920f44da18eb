#include "runtime/runtime.h"

static const struct runtime_ops *const runtimes[] = { &runtime_python, &runtime_ruby };

int runtime_probe(const struct target *target, struct runtime **ret, struct error *err)
{
	int r = -ENOENT;

	for (size_t i = 0; i < ARRAY_LEN(runtimes) && r == -ENOENT; i++)
		r = runtimes[i]->probe(target, ret, err);
	if (r == -ENOENT)
		return error_set(err, r, "no known runtime: it holds neither CPython nor CRuby");
	return r;
}

void runtime_free(struct runtime *runtime)
{
	if (runtime)
		runtime->ops->free(runtime);
}
