#include "report_options.h"

#include <string.h>

#include "base/array.h"
#include "base/choice.h"
#include "base/text.h"
#include "commands.h"
#include "request/moment.h"
#include "upload.h"

static const char usage[] =
	"usage: podprof report INPUT... [OPTION...]\n\n"
	"Merges profiles, and prints a table or writes another format. An INPUT is pprof or\n"
	"collapsed stacks: a file, a folder, s3://BUCKET/PREFIX, or - for standard input.\n\n"
	"  -f, --format FORMAT    text (the default), flamegraph, html, lines, dot, pstats,\n"
	"                         speedscope, chrometrace, pprof or raw\n"
	"  -o, --output FILE      in place of standard output; its extension can give the format\n"
	"      --base INPUT       show what changed since this: in text, flamegraph or html\n"
	"      --source FOLDER    a copy of the source, for lines and html\n\n"
	"What to read:\n"
	"      --since TIME       profiles recorded since 2026-12-25T10:15Z, 10:15 (UTC) or 2h "
	"ago\n"
	"      --until TIME       and before this\n"
	"      --base-since TIME, --base-until TIME   the same for --base\n"
	"  -m, --mode MODE        only profiles of this mode: cpu, wall, gil or memory\n"
	"  -r, --rate HZ          the rate of collapsed stacks, which turns their counts into "
	"time\n"
	"      --sample-type NAME which of a pprof file's values, such as alloc_space\n\n"
	"What to keep (each can be repeated):\n"
	"      --thread ID|NAME   this thread; * is a wildcard\n"
	"      --process PID|TEXT this process, or those whose command holds the text\n"
	"      --focus PATTERN    stacks with a function or file that matches\n"
	"      --ignore PATTERN   stacks with none\n"
	"      --only MODULE,...  these modules' frames; the rest is charged to their callers\n\n"
	"The table:\n"
	"      --sort self|total  (default self)\n"
	"      --top N|all        how many rows (default 30)\n"
	"      --lines            a row, or in dot a node, for each line\n\n"
	"The call graph, dot:\n"
	"      --node-threshold PERCENT   leave out functions below this (default 0.5)\n"
	"      --edge-threshold PERCENT   and calls below this (default 0.1)\n"
	"      --root FUNCTION    only it and what it calls\n"
	"      --leaf FUNCTION    only it and what calls it\n"
	"      --depth N          and only so many calls away\n\n"
	"As for `record`:\n"
	"  -t, --threads          keep threads apart\n"
	"      --processes        keep processes apart\n"
	"      --states           in raw, end each wall-mode stack with why it was waiting\n"
	"  -F, --function         one frame for a function, at its first line\n"
	"      --nolineno         leave line numbers out\n"
	"      --full-filenames   keep the whole path of library files\n";

enum {
	OPTION_FILTER = 0x100, /* plus a filter's kind */
	OPTION_BASE = OPTION_FILTER + FILTER_KIND_COUNT,
	OPTION_SOURCE,
	OPTION_SINCE,
	OPTION_UNTIL,
	OPTION_BASE_SINCE,
	OPTION_BASE_UNTIL,
	OPTION_SAMPLE_TYPE,
	OPTION_LINES,
	OPTION_SORT,
	OPTION_TOP,
	OPTION_NODE_THRESHOLD,
	OPTION_EDGE_THRESHOLD,
	OPTION_ROOT,
	OPTION_LEAF,
	OPTION_DEPTH,
	OPTION_PROCESSES,
	OPTION_STATES,
	OPTION_NO_LINES,
	OPTION_FULL_FILENAMES,
};

static const char letters[] = "f:o:m:r:tFh";
static const struct option long_options[] = {
	UPLOAD_OPTIONS,
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "base", required_argument, NULL, OPTION_BASE },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "since", required_argument, NULL, OPTION_SINCE },
	{ "until", required_argument, NULL, OPTION_UNTIL },
	{ "base-since", required_argument, NULL, OPTION_BASE_SINCE },
	{ "base-until", required_argument, NULL, OPTION_BASE_UNTIL },
	{ "mode", required_argument, NULL, 'm' },
	{ "rate", required_argument, NULL, 'r' },
	{ "sample-type", required_argument, NULL, OPTION_SAMPLE_TYPE },
	{ "thread", required_argument, NULL, OPTION_FILTER + FILTER_THREAD },
	{ "process", required_argument, NULL, OPTION_FILTER + FILTER_PROCESS },
	{ "focus", required_argument, NULL, OPTION_FILTER + FILTER_FOCUS },
	{ "ignore", required_argument, NULL, OPTION_FILTER + FILTER_IGNORE },
	{ "only", required_argument, NULL, OPTION_FILTER + FILTER_ONLY },
	{ "sort", required_argument, NULL, OPTION_SORT },
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "rows", required_argument, NULL, OPTION_TOP }, /* as `top` has it */
	{ "lines", no_argument, NULL, OPTION_LINES },
	{ "node-threshold", required_argument, NULL, OPTION_NODE_THRESHOLD },
	{ "edge-threshold", required_argument, NULL, OPTION_EDGE_THRESHOLD },
	{ "root", required_argument, NULL, OPTION_ROOT },
	{ "leaf", required_argument, NULL, OPTION_LEAF },
	{ "depth", required_argument, NULL, OPTION_DEPTH },
	{ "threads", no_argument, NULL, 't' },
	{ "processes", no_argument, NULL, OPTION_PROCESSES },
	{ "states", no_argument, NULL, OPTION_STATES },
	{ "function", no_argument, NULL, 'F' },
	{ "nolineno", no_argument, NULL, OPTION_NO_LINES },
	{ "full-filenames", no_argument, NULL, OPTION_FULL_FILENAMES },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

void report_print_help(void)
{
	fputs(usage, stdout);
	fputs("\nWhere a bucket is:\n", stdout);
	upload_print_help(long_options);
}

static int add_input(struct report_side *side, const char *input, struct error *err)
{
	if (array_reserve(&side->inputs, &side->capacity, side->count + 1) < 0)
		return error_no_memory(err);
	side->inputs[side->count++] = input;
	return 0;
}

static int add_filter(struct filter *filter, enum filter_kind kind, char *value, struct error *err)
{
	size_t before = filter->lists[kind].count;
	int r = 0;

	if (kind != FILTER_ONLY)
		return filter_add(filter, kind, value, err);
	for (char *module; r == 0 && (module = strsep(&value, ", "));)
		r = *module ? filter_add(filter, kind, module, err) : 0;
	return r == 0 && filter->lists[kind].count == before ? filter_add(filter, kind, "", err)
							     : r;
}

static int parse_percent(const char *text, double *ret, struct error *err)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || !(text_is_word(end, "") || text_is_word(end, "%")) ||
	    !(percent >= 0 && percent <= 100))
		return error_set(err, -EINVAL, "\"%.40s\" is not a percentage; write it as 0.5",
				 text);
	*ret = percent;
	return 0;
}

static int parse_count(const char *text, size_t *ret, struct error *err)
{
	uint64_t count = SIZE_MAX;

	if (!text_is_word(text, "all") && text_to_u64(text, &count) < 0)
		return error_set(err, -EINVAL, "\"%.40s\" is not a whole number, or all", text);
	*ret = count;
	return 0;
}

static int take_table_option(struct format_tuning *tuning, int option, struct error *err)
{
	/* Each pair after the first is what `top` and other tools call them. */
	static const char *const orders[] = { "self",    "total",    "own",     "cumulative",
					      "flat",    "cum",      "tottime", "cumtime",
					      "owntime", "totaltime" };

	if (option == OPTION_TOP) {
		int r = parse_count(optarg, &tuning->rows, err);

		tuning->rows = tuning->rows ?: SIZE_MAX;
		return r;
	}

	int found = choice_find("order", optarg, orders, ARRAY_LEN(orders), err);
	tuning->by_total = found % 2 == 1;
	return MIN(found, 0);
}

static int take_graph_option(struct format_tuning *tuning, int option, struct error *err)
{
	switch (option) {
	case OPTION_NODE_THRESHOLD:
		return parse_percent(optarg, &tuning->node_percent, err);
	case OPTION_EDGE_THRESHOLD:
		return parse_percent(optarg, &tuning->edge_percent, err);
	case OPTION_DEPTH:
		return parse_count(optarg, &tuning->depth, err);
	default:
		*(option == OPTION_ROOT ? &tuning->root : &tuning->leaf) = optarg;
		return 0;
	}
}

static int take_own_option(struct report_options *options, const struct option *option,
			   struct error *err)
{
	switch (option->val) {
	case OPTION_FILTER ... OPTION_FILTER + FILTER_KIND_COUNT - 1:
		return add_filter(&options->filter, option->val - OPTION_FILTER, optarg, err);
	case OPTION_BASE:
		return add_input(&options->base, optarg, err);
	case OPTION_SOURCE:
		options->source = optarg;
		return 0;
	case OPTION_SINCE:
		return moment_parse(optarg, clock_wall_ns(), &options->subject.since_wall_ns, err);
	case OPTION_UNTIL:
		return moment_parse(optarg, clock_wall_ns(), &options->subject.until_wall_ns, err);
	case OPTION_BASE_SINCE:
		return moment_parse(optarg, clock_wall_ns(), &options->base.since_wall_ns, err);
	case OPTION_BASE_UNTIL:
		return moment_parse(optarg, clock_wall_ns(), &options->base.until_wall_ns, err);
	case OPTION_SAMPLE_TYPE:
		options->sample_type = optarg;
		return 0;
	case OPTION_LINES:
		options->tuning.by_line = true;
		return 0;
	case OPTION_SORT:
	case OPTION_TOP:
		options->table_flag = option->name;
		return take_table_option(&options->tuning, option->val, err);
	default:
		options->graph_flag = option->name;
		return take_graph_option(&options->tuning, option->val, err);
	}
}

static int take_option(struct report_options *options, int letter, struct error *err)
{
	const struct option *option = long_options;

	while (option->val != letter)
		option++;
	if (letter == 'h')
		options->wants_help = true;
	else if (letter == 'o')
		options->output = optarg;
	else if (letter >= OPTION_UPLOAD)
		return store_settings_set(&options->store, option->name, optarg, err);
	else if (letter < OPTION_FILTER || letter > OPTION_DEPTH)
		return options_set(&options->shared, option->name, optarg, err);
	else if (take_own_option(options, option, err) < 0)
		return error_wrap(err, -EINVAL, "--%s", option->name);
	return 0;
}

/* Inputs and options may come in any order, up to "--". */
static int take_words(struct report_options *options, int argc, char **argv, struct error *err)
{
	int r = 0;

	while (r == 0 && optind < argc && !text_equal(argv[optind], "--")) {
		if (argv[optind][0] != '-' || argv[optind][1] == '\0') {
			r = add_input(&options->subject, argv[optind++], err);
			continue;
		}
		r = next_option(argc, argv, letters, long_options, err);
		r = r > 0 ? take_option(options, r, err) : r;
	}
	for (int i = optind + 1; r == 0 && i < argc; i++)
		r = add_input(&options->subject, argv[i], err);
	return r;
}

/* To `record` .txt means collapsed stacks, as to py-spy. Here it holds what would be printed. */
static int choose_format(struct report_options *options, struct error *err)
{
	const struct format_ops **format = &options->shared.format;

	if (store_is_url(options->output))
		return error_set(err, -EINVAL, "-o takes a file, not a URL");
	if (*format == &format_dump)
		return error_set(err, -EINVAL, FORMAT_DUMP_ADVICE);
	if (!*format &&
	    (text_equal(options->output, "-") || text_ends_with(options->output, ".txt")))
		*format = &format_text;
	return *format ? 0 : format_for_path(options->output, format, err);
}

static int check_format(const struct report_options *options, struct error *err)
{
	const struct format_ops *format = options->shared.format;

	if (options->base.count > 0 && !format->compares)
		return error_set(err, -EINVAL,
				 "%s cannot show a comparison; with --base write text, flamegraph "
				 "or html",
				 format->name);
	if (options->table_flag && format != &format_text)
		return error_set(err, -EINVAL, "--%s is for -f text", options->table_flag);
	if (options->graph_flag && format != &format_dot)
		return error_set(err, -EINVAL, "--%s is for -f dot", options->graph_flag);
	if (options->tuning.by_line && format != &format_text && format != &format_dot)
		return error_set(err, -EINVAL, "--lines is for -f text and -f dot");
	if (options->source && !format->shows_dossier)
		return error_set(err, -EINVAL, "--source is for -f lines and -f html");
	return 0;
}

static int check_inputs(const struct report_options *options, struct error *err)
{
	const struct report_side *sides[] = { &options->subject, &options->base };

	if (options->subject.count == 0)
		return error_set(err, -EINVAL,
				 "give a profile: a file, a folder or s3://BUCKET/PREFIX");
	if (options->base.count == 0 &&
	    (options->base.since_wall_ns || options->base.until_wall_ns))
		return error_set(err, -EINVAL, "--base-since and --base-until need --base");
	for (size_t i = 0; i < ARRAY_LEN(sides); i++)
		if (sides[i]->until_wall_ns && sides[i]->until_wall_ns <= sides[i]->since_wall_ns)
			return error_set(err, -EINVAL, "--%suntil must be later than --%ssince",
					 i ? "base-" : "", i ? "base-" : "");
	return 0;
}

int report_options_parse(struct report_options *options, int argc, char **argv, struct error *err)
{
	*options = (struct report_options){
		.shared = OPTIONS_DEFAULTS,
		.tuning = FORMAT_TUNING_DEFAULTS,
		.store = STORE_SETTINGS_DEFAULTS,
		.output = "-",
	};

	int r = store_settings_from_environment(&options->store, err);
	if (r == 0)
		r = take_words(options, argc, argv, err);
	if (r < 0 || options->wants_help)
		return r;
	r = check_inputs(options, err);
	if (r == 0)
		r = choose_format(options, err);
	return r < 0 ? r : check_format(options, err);
}

void report_options_deinit(struct report_options *options)
{
	free(options->subject.inputs);
	free(options->base.inputs);
}
