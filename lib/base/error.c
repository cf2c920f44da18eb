#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void error_edit(struct error *err, enum error_edit edit, int code, const char *format, ...)
{
	char addition[ERROR_TEXT_SIZE];
	char whole[2 * ERROR_TEXT_SIZE + sizeof(": ")];
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	vsnprintf(addition, sizeof(addition), format, args);
	va_end(args);

	switch (edit) {
	case ERROR_SET:
		snprintf(whole, sizeof(whole), "%s", addition);
		break;
	case ERROR_SYS:
		snprintf(whole, sizeof(whole), "%s: %s", addition, strerror(-code));
		break;
	case ERROR_WRAP:
		snprintf(whole, sizeof(whole), "%s: %s", addition, err->text);
		break;
	case ERROR_ADVISE:
		snprintf(whole, sizeof(whole), "%s; %s", err->text, addition);
		break;
	}
	text_clean(err->text, sizeof(err->text), whole, strlen(whole));
}
