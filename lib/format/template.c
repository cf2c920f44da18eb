#include "format/template.h"

#include <string.h>

#include "base/text.h"

void template_escape(FILE *out, const char *text)
{
	for (;; text++) {
		size_t len = strcspn(text, "&<>");

		fwrite(text, 1, len, out);
		text += len;
		if (*text == '\0')
			return;
		fputs(*text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;", out);
	}
}

static void write_slot(FILE *out, const struct template_slot *slot)
{
	if (slot->write)
		slot->write(slot->context, out);
	else if (slot->is_markup)
		fputs(slot->text, out);
	else
		template_escape(out, slot->text);
}

/* `open` points at "{{". Returns where the template goes on. */
static const char *fill_slot(FILE *out, const char *open, const struct template_slot *slots)
{
	for (; slots->name; slots++) {
		const char *close = text_after(open + strlen("{{"), slots->name);
		const char *rest = close ? text_after(close, "}}") : NULL;

		if (rest) {
			write_slot(out, slots);
			return rest;
		}
	}
	fputc(*open, out);
	return open + 1;
}

void template_write(FILE *out, const char *template, const struct template_slot *slots)
{
	for (const char *open; (open = strstr(template, "{{"));) {
		fwrite(template, 1, (size_t)(open - template), out);
		template = fill_slot(out, open, slots);
	}
	fputs(template, out);
}
