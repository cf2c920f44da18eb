#include "harvest.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "../podprof/commands.h"
#include "../podprof/output.h"
#include "../podprof/report_source.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "format/caption.h"
#include "format/read.h"

#define LABEL_IN_NAME 64
/* A page describes this many of its profiles, each at the cost of a download. */
#define MAX_DESCRIBED 32

static void make_up_name(struct harvest *harvest, const char *folder)
{
	char what[LABEL_IN_NAME];

	text_copy(what, sizeof(what), harvest->label);
	for (char *c = what; *c; c++)
		*c = isalnum((unsigned char)*c) ? *c : '-';
	output_make_up_name(folder, what, harvest->format->extension, harvest->path);
}

int harvest_init(struct harvest *harvest, const struct invocation *invocation, const char *label,
		 struct error *err)
{
	const char *output = invocation->output;

	*harvest = (struct harvest){ invocation, invocation->options.format, .label = label };
	if (invocation->source && !output_is_folder(invocation->source))
		return error_set(err, -EINVAL, "--source %.300s is not a folder",
				 invocation->source);
	if (!output && harvest->format == &format_dump)
		output = "-";
	if (!output || output_is_folder(output)) {
		harvest->format = harvest->format ?: &format_flamegraph;
		make_up_name(harvest, output ?: "");
		return 0;
	}
	if (!text_copy(harvest->path, sizeof(harvest->path), output))
		return error_set(err, -ENAMETOOLONG, "the output's name is too long");
	return harvest->format ? 0 : format_for_path(output, &harvest->format, err);
}

void harvest_deinit(struct harvest *harvest)
{
	for (size_t i = 0; i < ARRAY_LEN(harvest->piles); i++) {
		merge_deinit(&harvest->piles[i].merge);
		dossier_deinit(&harvest->piles[i].dossier);
		profile_deinit(&harvest->piles[i].profile);
	}
	buffer_deinit(&harvest->text);
}

/* It may go to a terminal, and whoever can write to a bucket chose its bytes. */
static int append_clean_lines(struct buffer *out, const struct buffer *text, struct error *err)
{
	size_t size = UTF8_MAX_BYTES * text->len + 1;
	auto_free char *clean = malloc(size);

	if (!clean)
		return error_no_memory(err);
	for (size_t at = 0, len; at < text->len; at += len + 1) {
		const char *end = memchr(text->data + at, '\n', text->len - at);

		len = end ? (size_t)(end - text->data) - at : text->len - at;
		text_clean(clean, size, text->data + at, len);
		buffer_printf(out, "%s\n", clean);
	}
	return buffer_check(out, err);
}

static int add_dump(struct harvest *harvest, const struct stored *stored, struct error *err)
{
	auto_buffer struct buffer dump = { 0 };
	char time[TIMESTAMP_SIZE];

	int r = stored_read(stored, format_dump.extension, &dump, err);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	buffer_printf(&harvest->text, "%s==> pod %s, container %s, %.19sZ <==\n",
		      harvest->count++ ? "\n" : "", stored->parts.pod, stored->parts.container,
		      timestamp_format(stored->parts.time_s * NS_PER_SECOND, time));
	return append_clean_lines(&harvest->text, &dump, err);
}

/* Reading it alone first finds its mode, and keeps a damaged one out of the sum. */
static int find_mode(const char *key, const struct buffer *bytes, enum profile_mode *ret,
		     struct error *err)
{
	auto_profile struct profile alone = { 0 };
	auto_merge struct merge merge = { .profile = &alone };

	if (profile_init(&alone) < 0)
		return error_no_memory(err);
	int r = read_profile(&merge, key, buffer_text(bytes), bytes->len, err);
	*ret = alone.mode;
	return r;
}

static int add_to_pile(struct pile *pile, const struct stored *stored, const struct buffer *bytes,
		       struct error *err)
{
	if (!pile->merge.profile && profile_init(&pile->profile) < 0)
		return error_no_memory(err);
	pile->merge.profile = &pile->profile;
	pile->newest_s = MAX(pile->newest_s, stored->parts.time_s);
	return read_profile(&pile->merge, stored->key, buffer_text(bytes), bytes->len, err);
}

static void describe(struct dossier *dossier, const struct stored *stored,
		     const struct json *summary)
{
	char time[TIMESTAMP_SIZE];
	uint64_t dropped = 0;

	json_foreach(reason, json_at(summary, "samples", "dropped"))
		dropped += json_u64(reason, 0);
	dossier_add_fact(dossier, FACT_QUALITY, stored->parts.pod,
			 "container %s at %.19sZ: %" PRIu64 " samples kept, %" PRIu64 " dropped",
			 stored->parts.container,
			 timestamp_format(stored->parts.time_s * NS_PER_SECOND, time),
			 json_u64(json_at(summary, "samples", "kept"), 0), dropped);
}

/* A profile is of use without it, so a failure is passed over. */
static void add_summary(const struct harvest *harvest, struct pile *pile,
			const struct stored *stored)
{
	bool is_described = harvest->format->shows_dossier && pile->merge.merged <= MAX_DESCRIBED;
	auto_buffer struct buffer text = { 0 };
	auto_json struct json *summary = NULL;

	if (!is_described && !harvest->wants_findings)
		return;
	if (stored_read(stored, CATALOG_SUMMARY, &text, NULL) < 0 ||
	    json_parse(buffer_text(&text), text.len, &summary, NULL) < 0)
		return;
	if (is_described)
		describe(&pile->dossier, stored, summary);
	if (harvest->wants_findings)
		findings_add(&pile->findings, stored->parts.pod, stored->parts.container, summary);
}

int harvest_add(struct harvest *harvest, const struct stored *stored, struct error *err)
{
	const struct options *options = &harvest->invocation->options;
	auto_buffer struct buffer bytes = { 0 };
	enum profile_mode mode = PROFILE_CPU;

	if (harvest->format == &format_dump)
		return add_dump(harvest, stored, err);
	int r = stored_read(stored, CATALOG_PROFILE, &bytes, err);
	if (r < 0 && r != -ENOENT)
		return r;
	if (r < 0 || find_mode(stored->key, &bytes, &mode, err) < 0) {
		say("left out %s", err->text);
		return 0;
	}
	if (options->mode_is_chosen && mode != options->mode)
		return 0;

	r = add_to_pile(&harvest->piles[mode], stored, &bytes, err);
	if (r < 0)
		return r;
	add_summary(harvest, &harvest->piles[mode], stored);
	if (harvest->count++ == 0 && harvest->wants_agents_file && !harvest->invocation->source &&
	    stored_read(stored, harvest->format->extension, &harvest->text, NULL) < 0)
		buffer_clear(&harvest->text);
	return 0;
}

static struct pile *choose_pile(struct harvest *harvest)
{
	struct pile *end = harvest->piles + ARRAY_LEN(harvest->piles), *newest = harvest->piles;
	char count[CAPTION_SIZE];

	for (struct pile *pile = harvest->piles; pile < end; pile++)
		if (pile->merge.merged > 0 &&
		    (!newest->merge.merged || pile->newest_s > newest->newest_s))
			newest = pile;
	for (struct pile *pile = harvest->piles; pile < end; pile++)
		if (pile->merge.merged > 0 && pile != newest)
			say("left out %s in %s mode, which cannot be added to the newest; choose "
			    "with -m",
			    caption_count(pile->merge.merged, "profile", count),
			    profile_mode_name(pile->profile.mode));
	return newest;
}

static int write_sum(const struct harvest *harvest, struct pile *pile, FILE *out, struct error *err)
{
	struct profile *profile = &pile->profile;
	char title[PROFILE_TITLE_SIZE];

	if (pile->merge.merged > 1) {
		snprintf(title, sizeof(title), "%.64s/%.256s, %zu profiles merged",
			 harvest->invocation->namespace, harvest->label, pile->merge.merged);
		text_clean(profile->title, sizeof(profile->title), title, strlen(title));
	}
	if (harvest->format->in_time_order)
		say("the samples are not in time order, which only a recording of one container "
		    "keeps");
	if (*harvest->warning)
		dossier_add_fact(&pile->dossier, FACT_FINDING, "", "%s", harvest->warning);
	findings_file(&pile->findings, &pile->dossier);
	if (harvest->format->shows_dossier &&
	    report_find_source(&pile->dossier, profile, harvest->invocation->source, err) < 0)
		return -EIO;
	profile->dossier = &pile->dossier;
	return harvest->format->write(profile, &harvest->invocation->options.view, out, err);
}

static void conclude(const struct harvest *harvest, const struct pile *pile)
{
	const struct profile *profile = &pile->profile;
	char samples[CAPTION_SIZE], profiles[CAPTION_SIZE], weight[CAPTION_SIZE];

	say("wrote %s: %s from %s, which stand for %s of %s", output_name(harvest->path),
	    caption_count(profile->total_count, "sample", samples),
	    caption_count(pile->merge.merged, "profile", profiles),
	    caption_weight(profile->mode, profile->total_weight, weight),
	    caption_quantity(profile->mode));
	if (harvest->format->caveat)
		say("%s", harvest->format->caveat);
	findings_say(&pile->findings);
	if (profile->total_count == 0 && profile->mode == PROFILE_CPU)
		say("no code ran in that time; -m wall shows where it waits");
}

int harvest_write(struct harvest *harvest, struct error *err)
{
	bool is_dump = harvest->format == &format_dump;
	struct pile *pile = choose_pile(harvest);
	auto_output struct output output = { 0 };

	int r = output_open(&output, harvest->path, err);
	if (r == 0 && (is_dump || (harvest->count == 1 && harvest->text.len > 0)))
		fwrite(harvest->text.data, 1, harvest->text.len, output.stream);
	else if (r == 0)
		r = write_sum(harvest, pile, output.stream, err);
	if (r == 0)
		r = output_commit(&output, err);
	if (r == 0 && !is_dump)
		conclude(harvest, pile);
	else if (r == 0 && !text_equal(harvest->path, "-"))
		say("wrote %s", harvest->path);
	return r;
}
