/* podprof report: from saved profiles to any view of them. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "commands.h"
#include "format/caption.h"
#include "output.h"
#include "report_input.h"
#include "report_options.h"
#include "report_source.h"

static int advise_on_units(const struct report_options *options, struct error *err)
{
	if (!options->shared.rate_is_chosen && strstr(err->text, "measures samples/count"))
		return error_advise(err, -EDOM,
				    "--rate HZ turns collapsed stacks' counts into time");
	return error_advise(err, -EDOM, "choose one kind with --mode or --sample-type");
}

static void make_title(struct profile *profile, const struct merge *merge,
		       const struct report_side *side)
{
	const char *name = *profile->title ? profile->title : side->inputs[0];
	char title[2 * PROFILE_TITLE_SIZE];
	char count[CAPTION_SIZE];

	caption_count(merge->merged, "profile", count);
	if (merge->merged == 0)
		text_copy(title, sizeof(title), name);
	else if (merge->merged == 1)
		text_copy(title, sizeof(title),
			  *profile->title ? name : buffer_text(&merge->first_source));
	else if (*profile->title || side->count == 1)
		snprintf(title, sizeof(title), "%s of %s", count, name);
	else
		text_copy(title, sizeof(title), count);
	text_clean(profile->title, sizeof(profile->title), title, strlen(title));
}

static int check_choice(const struct merge *merge, struct error *err)
{
	bool has_range = merge->since_wall_ns || merge->until_wall_ns;
	const char *reason = has_range ? "the time range" : "--mode";
	char count[CAPTION_SIZE];

	if (merge->passed_over == 0)
		return 0;
	if (has_range && merge->has_mode)
		reason = "the time range and --mode";
	caption_count(merge->merged + merge->passed_over, "profile", count);
	if (merge->merged == 0)
		return error_set(err, -ENOENT, "of %s, none fits %s%s", count, reason,
				 has_range ? "; a time with no zone is UTC" : "");
	say("of %s, %zu fit %s", count, merge->merged, reason);
	return 0;
}

static int read_side(const struct report_options *options, const struct report_side *side,
		     struct profile *profile, struct error *err)
{
	const struct options *shared = &options->shared;
	auto_merge struct merge merge = {
		.profile = profile,
		.since_wall_ns = side->since_wall_ns,
		.until_wall_ns = side->until_wall_ns,
		.sample_type = options->sample_type,
		.has_mode = shared->mode_is_chosen,
		.mode = shared->mode,
		.count_period_ns = shared->rate_is_chosen ? NS_PER_SECOND / shared->rate_hz : 0,
	};
	int r = profile_init(profile) < 0 ? error_no_memory(err) : 0;

	profile->mode = shared->mode;
	for (size_t i = 0; r == 0 && i < side->count; i++)
		r = report_read_input(&merge, side->inputs[i], &options->store, err);
	if (r < 0)
		return r == -EDOM ? advise_on_units(options, err) : r;
	make_title(profile, &merge, side);
	return check_choice(&merge, err);
}

static int apply_filter(const struct filter *filter, struct profile *profile, const char *noun,
			struct error *err)
{
	uint64_t before = profile->total_weight;
	char whole[CAPTION_SIZE];
	const char *unused;

	int r = filter_apply(filter, profile, &unused, err);
	if (r < 0 || before == 0)
		return r;
	if (unused)
		say("nothing in the %s matches \"%s\"", noun, unused);
	if (profile->total_weight == 0)
		return error_set(err, -ENOENT,
				 "the filters leave nothing of the %s; without them, --threads "
				 "--processes --top all lists what it holds",
				 noun);
	if (profile->total_weight < before)
		say("the filters keep %.1f%% of the %s's %s; shares are of that part",
		    caption_percent(profile->total_weight, before), noun,
		    caption_weight(profile->mode, before, whole));
	return 0;
}

static int read_base(const struct report_options *options, const struct profile *profile,
		     struct profile *base, struct error *err)
{
	int r = read_side(options, &options->base, base, err);

	if (r == 0)
		r = apply_filter(&options->filter, base, "base", err);
	if (r < 0)
		return r;
	if (base->total_weight == 0 || profile->total_weight == 0)
		return error_set(
			err, -ENODATA, "%.300s has no samples, so there is nothing to compare",
			(base->total_weight ? &options->subject : &options->base)->inputs[0]);
	if (merge_check_units(base, options->base.inputs[0], profile, options->subject.inputs[0],
			      err))
		return advise_on_units(options, err);
	return 0;
}

static int write_report(const struct report_options *options, struct profile *profile,
			const struct profile *base, struct error *err)
{
	const struct format_ops *format = options->shared.format;
	struct format_view view = options->shared.view;
	auto_dossier struct dossier dossier = { 0 };
	auto_output struct output output = { 0 };

	view.base = base;
	view.tuning = &options->tuning;
	profile->dossier = &dossier;
	int r = format->shows_dossier ? report_find_source(&dossier, profile, options->source, err)
				      : 0;
	if (r == 0)
		r = output_open(&output, options->output, err);
	if (r == 0)
		r = format->write(profile, &view, output.stream, err);
	profile->dossier = NULL;
	if (r == 0)
		r = output_commit(&output, err);
	if (r == 0 && format->caveat)
		say("%s", format->caveat);
	return r;
}

static int make_report(const struct report_options *options, struct error *err)
{
	auto_profile struct profile profile = { 0 };
	auto_profile struct profile base = { 0 };
	bool has_base = options->base.count > 0;

	int r = output_check(options->output, err);
	if (r == 0)
		r = read_side(options, &options->subject, &profile, err);
	if (r == 0)
		r = apply_filter(&options->filter, &profile, "profile", err);
	if (r == 0 && has_base)
		r = read_base(options, &profile, &base, err);
	return r < 0 ? r : write_report(options, &profile, has_base ? &base : NULL, err);
}

static int check_terminal(const struct report_options *options, struct error *err)
{
	const struct format_ops *format = options->shared.format;

	if ((format == &format_pprof || format == &format_pstats) &&
	    text_equal(options->output, "-") && isatty(STDOUT_FILENO))
		return error_set(err, -EINVAL, "%s is not text; give a file with -o", format->name);
	return 0;
}

int command_report(int argc, char **argv)
{
	__attribute__((cleanup(report_options_deinit))) struct report_options options;
	struct error err = { 0 };

	if (report_options_parse(&options, argc, argv, &err) < 0 ||
	    check_terminal(&options, &err) < 0)
		return fail_usage("report", &err);
	if (options.wants_help) {
		report_print_help();
		return EXIT_SUCCESS;
	}
	return make_report(&options, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
