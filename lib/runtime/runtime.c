#include "runtime/runtime.h"

static const struct runtime_ops *const runtimes[] = { &runtime_python, &runtime_ruby };

/* A copy that is not running may be a dead one beside the copy that is refused. Either says more
 * than a file that could not be read, which may be of no interest. */
static int rank(int failure)
{
	return failure == -ENOTSUP ? 3 : failure == -EAGAIN ? 2 : failure != -ENOENT;
}

bool runtime_says_more(int failure, int earlier)
{
	return rank(failure) > rank(earlier);
}

int runtime_probe(const struct target *target, struct runtime **ret, struct error *err)
{
	struct error best = { 0 };
	int verdict =
		error_set(&best, -ENOENT, "no known runtime: it holds neither CPython nor CRuby");

	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++) {
		struct error why = { 0 };

		int r = runtimes[i]->probe(target, ret, &why);
		if (r == 0)
			return 0;
		if (runtime_says_more(r, verdict)) {
			verdict = r;
			best = why;
		}
	}
	return error_set(err, verdict, "%s", best.text);
}

void runtime_free(struct runtime *runtime)
{
	if (runtime)
		runtime->ops->free(runtime);
}
