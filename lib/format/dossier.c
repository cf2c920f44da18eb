#include "format/dossier.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

void dossier_add_fact(struct dossier *dossier, enum fact_topic topic, const char *name,
		      const char *format, ...)
{
	char text[2 * FACT_TEXT_SIZE];
	va_list arguments;

	if (array_reserve(&dossier->facts, &dossier->fact_capacity, dossier->fact_count + 1) < 0)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	struct fact *fact = &dossier->facts[dossier->fact_count++];
	fact->topic = topic;
	text_clean(fact->name, sizeof(fact->name), name, strlen(name));
	text_clean(fact->text, sizeof(fact->text), text, strlen(text));
}

void dossier_deinit(struct dossier *dossier)
{
	free(dossier->facts);
	sources_deinit(&dossier->sources);
	*dossier = (struct dossier){ 0 };
}
