#include "format/collapsed_frame.h"

#include <ctype.h>
#include <string.h>

static struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, (size_t)(end - start) };
}

static const char *slice_end(struct slice slice)
{
	return slice.text + slice.len;
}

struct slice slice_trim(struct slice slice)
{
	while (slice.len > 0 && isblank((unsigned char)slice.text[0]))
		slice = slice_between(slice.text + 1, slice_end(slice));
	while (slice.len > 0 && isblank((unsigned char)slice.text[slice.len - 1]))
		slice.len--;
	return slice;
}

bool slice_skip(struct slice *slice, const char *prefix)
{
	size_t len = strlen(prefix);

	if (slice->len < len || memcmp(slice->text, prefix, len) != 0)
		return false;
	*slice = slice_between(slice->text + len, slice_end(*slice));
	return true;
}

bool slice_take_number(struct slice *slice, unsigned base, uint64_t *ret)
{
	uint64_t number = 0;
	size_t len = 0;

	for (; len < slice->len && isxdigit((unsigned char)slice->text[len]); len++) {
		int character = tolower((unsigned char)slice->text[len]);
		unsigned digit =
			(unsigned)(character <= '9' ? character - '0' : character - 'a' + 10);

		if (digit >= base)
			break;
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	if (len == 0)
		return false;
	*slice = slice_between(slice->text + len, slice_end(*slice));
	*ret = number;
	return true;
}

/* Where the kernel's ID is not known, py-spy and Austin give the pthread's address, in hex. Its low
 * half tells the threads of a process apart. */
static bool take_id(struct slice *text, uint32_t *ret)
{
	struct slice hex = *text;
	uint64_t id;

	slice_skip(&hex, "0x");
	if (!slice_take_number(&hex, 16, &id))
		return false;

	uint64_t decimal;
	if (slice_take_number(text, 10, &decimal) && text->len == hex.len)
		id = decimal;
	*text = hex;
	*ret = (uint32_t)id;
	return true;
}

/* Takes ":LINE" from the end of `place`, if it is there. */
static bool take_line(struct slice *place, uint32_t *ret)
{
	const char *colon = memrchr(place->text, ':', place->len);
	uint64_t line;

	if (!colon)
		return false;

	struct slice digits = slice_between(colon + 1, slice_end(*place));
	if (!slice_take_number(&digits, 10, &line) || digits.len > 0 || line > UINT32_MAX)
		return false;
	*place = slice_between(place->text, colon);
	*ret = (uint32_t)line;
	return true;
}

/* py-spy leaves the semicolons of a command as they are, so its closing quote is what ends it. */
static bool take_process(struct slice *stack, struct collapsed_frame *frame)
{
	struct slice rest = *stack;
	uint32_t pid;

	if (!slice_skip(&rest, "process ") || !take_id(&rest, &pid) || !slice_skip(&rest, ":\""))
		return false;

	const char *quote = memmem(rest.text, rest.len, "\";", 2);
	if (!quote && (rest.len == 0 || rest.text[rest.len - 1] != '"'))
		return false;
	*frame = (struct collapsed_frame){
		.kind = COLLAPSED_PROCESS,
		.name = slice_between(rest.text, quote ?: slice_end(rest) - 1),
		.number = pid,
	};
	*stack = slice_between(quote ? quote + 2 : slice_end(rest), slice_end(rest));
	return true;
}

/* The bracket that the last one closes: both a name and a path may hold others. */
static const char *find_place(struct slice text)
{
	size_t open = 0;

	if (text.len == 0 || text.text[text.len - 1] != ')')
		return NULL;
	for (size_t i = text.len - 1; i > 0; i--) {
		open += text.text[i] == ')';
		if (text.text[i] == '(' && --open == 0 && text.text[i - 1] == ' ')
			return text.text + i;
		if (open == 0)
			return NULL;
	}
	return memmem(text.text, text.len, " (", 2) ? memrchr(text.text, '(', text.len) : NULL;
}

static bool parse_thread(struct slice text, struct collapsed_frame *frame)
{
	frame->kind = COLLAPSED_THREAD;
	if (!slice_skip(&text, "thread (") || !take_id(&text, &frame->number) ||
	    !slice_skip(&text, ")") || (text.len > 0 && !slice_skip(&text, ":")))
		return false;
	frame->name = slice_trim(text);
	return true;
}

static struct collapsed_frame parse_plain(struct slice text)
{
	struct collapsed_frame frame = { .name = text, .file = { "", 0 } };
	const char *bracket = find_place(text);

	if (bracket && bracket[-1] == ' ' && bracket[1] != ')') {
		frame.name = slice_between(text.text, bracket - 1);
		frame.file = slice_between(bracket + 1, slice_end(text) - 1);
		take_line(&frame.file, &frame.number);
	}
	return frame;
}

/* "P12", "T13", or with the interpreter's number "T0:13". */
static bool parse_austin_id(struct slice text, const char *letter, uint32_t *ret)
{
	return slice_skip(&text, letter) && take_id(&text, ret) &&
	       (!slice_skip(&text, ":") || take_id(&text, ret)) && text.len == 0;
}

static struct collapsed_frame parse_austin(struct slice text)
{
	struct collapsed_frame frame = { .name = { "", 0 }, .file = { "", 0 } };
	uint32_t number = 0;

	if (parse_austin_id(text, "P", &number))
		frame.kind = COLLAPSED_PROCESS;
	else if (parse_austin_id(text, "T", &number))
		frame.kind = COLLAPSED_THREAD;
	frame.number = number;
	if (frame.kind != COLLAPSED_FUNCTION)
		return frame;

	struct slice place = text;
	const char *colon = take_line(&place, &number) ? memrchr(place.text, ':', place.len) : NULL;
	if (!colon)
		return parse_plain(text);
	frame.name = slice_between(colon + 1, slice_end(place));
	frame.file = slice_between(place.text, colon);
	frame.number = number;
	return frame;
}

static struct slice take_text(struct slice *stack)
{
	const char *semicolon = memchr(stack->text, ';', stack->len);
	struct slice text = slice_between(stack->text, semicolon ?: slice_end(*stack));

	*stack = slice_between(semicolon ? semicolon + 1 : slice_end(*stack), slice_end(*stack));
	return slice_trim(text);
}

struct collapsed_frame collapsed_take_frame(struct slice *stack, bool is_austin, bool at_root)
{
	struct collapsed_frame frame = { 0 };

	if (is_austin)
		return parse_austin(take_text(stack));
	if (at_root && take_process(stack, &frame))
		return frame;

	struct slice text = take_text(stack);
	return at_root && parse_thread(text, &frame) ? frame : parse_plain(text);
}

bool collapsed_is_austin(struct slice stack)
{
	uint32_t id;

	return parse_austin_id(take_text(&stack), "P", &id) &&
	       parse_austin_id(take_text(&stack), "T", &id);
}
