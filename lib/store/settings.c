#include "store/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/choice.h"
#include "base/text.h"
#include "request/duration.h"

enum {
	FLAG_OUTPUT,
	FLAG_AGE,
	FLAG_SIZE,
	FLAG_UPLOAD,
	FLAG_ENDPOINT,
	FLAG_REGION,
	FLAG_ADDRESSING,
	FLAG_CA,
	FLAG_CREDENTIALS,
	FLAG_TENANT,
};

const struct store_flag store_flags[STORE_FLAG_COUNT + 1] = {
	[FLAG_OUTPUT] = { "output", "PODPROF_OUTPUT", "FOLDER",
			  "where profiles are saved (" SNAPSHOT_DEFAULT_OUTPUT ")", true },
	[FLAG_AGE] = { "retention-age", "PODPROF_RETENTION_AGE", "DURATION",
		       "delete older profiles (7d; 0 for no limit)", true },
	[FLAG_SIZE] = { "retention-size", "PODPROF_RETENTION_SIZE", "SIZE",
			"keep the output within this (1Gi; 0 for no limit)", true },
	[FLAG_UPLOAD] = { "upload", "PODPROF_UPLOAD", "URL",
			  "s3://BUCKET/PREFIX, an Azure SAS URL or pyroscope+http://HOST", false },
	[FLAG_ENDPOINT] = { "upload-endpoint", "PODPROF_UPLOAD_ENDPOINT", "URL",
			    "an S3 server other than AWS", false },
	[FLAG_REGION] = { "upload-region", "PODPROF_UPLOAD_REGION", "REGION",
			  "the bucket's region (AWS_REGION, or us-east-1)", false },
	[FLAG_ADDRESSING] = { "upload-addressing", "PODPROF_UPLOAD_ADDRESSING", "STYLE",
			      "how S3 is told the bucket: auto, path or virtual", false },
	[FLAG_CA] = { "upload-ca", "PODPROF_UPLOAD_CA", "FILE",
		      "the certificate authorities to trust for the store", false },
	[FLAG_CREDENTIALS] = { "upload-credentials", "PODPROF_UPLOAD_CREDENTIALS", "PATH",
			       "a mounted Secret, or a file of NAME=VALUE lines", false },
	[FLAG_TENANT] = { "upload-tenant", "PODPROF_UPLOAD_TENANT", "ID", "Pyroscope's tenant",
			  false },
};

/* Kubernetes' units, in any letter case and with or without a B. Returns 0 for anything else. */
static double unit_bytes(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
	double bytes = 1;

	if (prefix) {
		bool binary = tolower((unsigned char)unit[1]) == 'i';

		for (const char *step = prefixes; step <= prefix; step++)
			bytes *= binary ? 1024 : 1000;
		unit += binary ? 2 : 1;
	}
	return !*unit || strcasecmp(unit, "b") == 0 ? bytes : 0;
}

static int parse_size(const char *text, uint64_t *ret, struct error *err)
{
	char *end;
	double number = strtod(text, &end);
	double unit = unit_bytes(end + strspn(end, " "));
	double bytes = number * unit;

	if (end == text || end != text + strspn(text, "0123456789.") || unit == 0 || bytes > 0x1p62)
		return error_set(err, -EINVAL, "\"%.40s\" is not a size; write it as 500Mi or 2Gi",
				 text);
	/* Most likely the unit was forgotten, and every profile would be deleted at once. */
	if (bytes > 0 && bytes < 16 * KIB)
		return error_set(err, -EINVAL,
				 "\"%.40s\" holds no profile; give a unit, as in 500Mi or 2Gi",
				 text);
	*ret = (uint64_t)bytes;
	return 0;
}

static int parse_age(const char *text, uint64_t *ret_ns, struct error *err)
{
	uint64_t number;

	/* Most likely days were meant, and every profile would be deleted within minutes. */
	if (text_to_u64(text, &number) == 0 && number > 0 && number < 1000)
		return error_set(err, -EINVAL, "\"%s\" has no unit; write %sd for days, or %ss",
				 text, text, text);
	return duration_parse(text, ret_ns, err);
}

static int parse_addressing(const char *text, enum store_addressing *ret, struct error *err)
{
	static const char *const names[] = {
		[STORE_ADDRESSING_AUTO] = "auto",
		[STORE_ADDRESSING_PATH] = "path",
		[STORE_ADDRESSING_VIRTUAL] = "virtual",
	};

	int found = choice_find("style", text, names, ARRAY_LEN(names), err);
	if (found < 0)
		return found;
	*ret = (enum store_addressing)found;
	return 0;
}

/* `value` is NULL for the default. */
static int set_flag(struct store_settings *settings, size_t flag, const char *value,
		    struct error *err)
{
	const char **const texts[STORE_FLAG_COUNT] = {
		[FLAG_UPLOAD] = &settings->upload,           [FLAG_ENDPOINT] = &settings->endpoint,
		[FLAG_REGION] = &settings->region,           [FLAG_CA] = &settings->ca_file,
		[FLAG_CREDENTIALS] = &settings->credentials, [FLAG_TENANT] = &settings->tenant,
	};

	switch (flag) {
	case FLAG_OUTPUT:
		settings->output = value ? value : STORE_SETTINGS_DEFAULTS.output;
		return 0;
	case FLAG_AGE:
		if (value)
			return parse_age(value, &settings->retention_age_ns, err);
		settings->retention_age_ns = STORE_SETTINGS_DEFAULTS.retention_age_ns;
		return 0;
	case FLAG_SIZE:
		if (value)
			return parse_size(value, &settings->retention_bytes, err);
		settings->retention_bytes = STORE_SETTINGS_DEFAULTS.retention_bytes;
		return 0;
	case FLAG_ADDRESSING:
		return parse_addressing(value ? value : "auto", &settings->addressing, err);
	default:
		*texts[flag] = value;
		return 0;
	}
}

int store_settings_set(struct store_settings *settings, const char *name, const char *value,
		       struct error *err)
{
	for (size_t flag = 0; flag < STORE_FLAG_COUNT; flag++) {
		if (!text_equal(store_flags[flag].name, name))
			continue;
		if (set_flag(settings, flag, value && *value ? value : NULL, err) < 0)
			return error_wrap(err, -EINVAL, "--%s", name);
		return 0;
	}
	return error_set(err, -ENOENT, "there is no flag --%.40s", name);
}

int store_settings_from_environment(struct store_settings *settings, struct error *err)
{
	for (size_t flag = 0; flag < STORE_FLAG_COUNT; flag++) {
		const char *value = getenv(store_flags[flag].variable);

		if (value && *value && set_flag(settings, flag, value, err) < 0)
			return error_wrap(err, -EINVAL, "%s", store_flags[flag].variable);
	}
	return 0;
}
