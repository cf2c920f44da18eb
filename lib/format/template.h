/* Filling in the {{slots}} of an XML or HTML template. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct template_slot {
	const char *name;
	const char *text; /* clean text, which is escaped */
	bool is_markup;   /* `text` is our own, and is written as it is */
	void (*write)(const void *context, FILE *out); /* in place of `text` */
	const void *context;
};

/* `slots` ends with a zeroed one. What names no slot is copied. */
void template_write(FILE *out, const char *template, const struct template_slot *slots);

/* Writes text that is safe between tags. A slot in an attribute takes only our own words. */
void template_escape(FILE *out, const char *text);
