#include "flags/release.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/setting.h"

enum { VERSION_PARTS = 3, PART_LIMIT = 1000, BUILD_MIN = 1000, BUILD_LIMIT = 100000 };

char *release_tag(const struct flag_context *ctx)
{
	const struct launch_config *launch = ctx->launch;

	if (ctx->server->version)
		return xstrdup(ctx->server->version);

	const char *image = launch_config_image(launch);
	const char *colon = image ? strchr(path_base(image), ':') : NULL;
	/* Other people's images are numbered in their own ways. */
	const char *official = dialect_text(launch->dialect, "releases.image");

	return colon && official && strstr(image, official) ? xstrdup(colon + 1) : NULL;
}

/* "v0.5.14.post1" gives 5014. What has no dot, or starts with 0.0, names no release: it gives 0. */
static long version_number(const char *tag)
{
	const char *text = tag ? tag + (*tag == 'v') : "";
	long number = 0;

	if (!is_digit(*text) || text[strspn(text, "0123456789")] != '.')
		return 0;
	for (int i = 0; i < VERSION_PARTS; i++) {
		char *end = NULL;
		long part = is_digit(*text) ? strtol(text, &end, 10) : 0;

		number = number * PART_LIMIT + MIN(part, PART_LIMIT - 1);
		text = end && *end == '.' ? end + 1 : "";
	}
	return number < PART_LIMIT ? 0 : number;
}

/* "server-cuda-b9222" and "b9222-3c585b3" give 9222. A build made outside git calls itself b1. */
static long build_number(const char *tag)
{
	for (const char *p = tag; p; p = strchr(p, '-')) {
		char *end = NULL;

		p += *p == '-';

		long number = *p == 'b' && is_digit(p[1]) ? strtol(p + 1, &end, 10) : 0;

		if (number >= BUILD_MIN && number < BUILD_LIMIT && !is_alnum(*end))
			return number;
	}
	return 0;
}

static long number_of(const struct flag_context *ctx, const char *tag)
{
	return dialect_has(ctx->launch->dialect, "releases.are_builds") ? build_number(tag)
	                                                                : version_number(tag);
}

static long running_number(const struct flag_context *ctx)
{
	char *tag = release_tag(ctx);
	long number = number_of(ctx, tag);

	free(tag);
	return number;
}

bool release_is_known(const struct flag_context *ctx)
{
	return running_number(ctx) > 0;
}

const char *release_of(const struct flag_context *ctx, const char *change)
{
	return json_string(dialect_get(ctx->launch->dialect, "releases.changes"), change);
}

static bool is_since(const struct flag_context *ctx, const char *release)
{
	return release && running_number(ctx) >= number_of(ctx, release);
}

static bool is_before(const struct flag_context *ctx, const char *release)
{
	char *tag = release_tag(ctx);
	long number = number_of(ctx, tag);
	/* A development build is named after a release that it may be far beyond. */
	bool is_exact = number && !strstr(tag, "dev");

	free(tag);
	return is_exact && number < number_of(ctx, release);
}

bool release_since(const struct flag_context *ctx, const char *change)
{
	return is_since(ctx, release_of(ctx, change));
}

bool release_before(const struct flag_context *ctx, const char *change)
{
	return is_before(ctx, release_of(ctx, change));
}

/* Is the release known to be within an entry's `since` and `before`? It may lack either. */
static bool is_within(const struct flag_context *ctx, const cJSON *entry)
{
	const char *since = json_string(entry, "since"), *before = json_string(entry, "before");

	return (!since || is_since(ctx, since)) && (!before || is_before(ctx, before));
}

/* Someone's own image, or one that is pinned to a commit, may be of any age. */
static bool may_be_current(const struct flag_context *ctx)
{
	const char *image = launch_config_image(ctx->launch);
	const char *official = dialect_text(ctx->launch->dialect, "releases.image");

	return !image || (text_mentions(image, official) && !text_mentions(image, "nightly-|@"));
}

enum refusal release_refusal(const struct flag_context *ctx, const cJSON *entry)
{
	const char *since = json_string(entry, "since");
	const char *tested = dialect_text(ctx->launch->dialect, "releases.tested");

	if (is_within(ctx, entry))
		return REFUSAL_CERTAIN;
	/* A server that answers has started. */
	if (release_is_known(ctx) || json_get(entry, "before") || ctx->live)
		return REFUSAL_NONE;
	return may_be_current(ctx) && number_of(ctx, since) <= number_of(ctx, tested)
	               ? REFUSAL_LIKELY
	               : REFUSAL_POSSIBLE;
}

const char *release_spelling(const struct flag_context *ctx, const char *option)
{
	json_foreach(entry, dialect_get(ctx->launch->dialect, "releases.refused"))
		if (text_equal(json_string(entry, "instead"), option) &&
		    is_before(ctx, json_string(entry, "since")))
			return data_text(json_first(json_get(entry, "options")));
	return option;
}

double release_memory_share(const struct flag_context *ctx)
{
	double share = NAN;

	json_foreach(entry, dialect_get(ctx->launch->dialect, "releases.memory_share")) {
		bool holds = is_within(ctx, entry);

		json_foreach(option, json_get(entry, "unless"))
			holds = holds && !launch_config_has(ctx->launch, option->valuestring);
		if (holds)
			share = json_number(entry, "share", NAN);
	}
	return share;
}

const char *release_doubts_field(const struct flag_context *ctx, const char *field)
{
	const cJSON *unsure = dialect_get(flag_route(ctx), "sampling.unsure");

	return data_has(json_get(unsure, "fields"), field) &&
	                       !release_since(ctx, json_string(unsure, "until"))
	               ? json_string(unsure, "why")
	               : NULL;
}

bool release_reads_default(const struct flag_context *ctx, const char *key)
{
	return data_has(dialects_gather("sampling.default_keys"), key) ||
	       (data_has(dialect_get(ctx->launch->dialect, "sampling.late_default_keys"), key) &&
	        release_since(ctx, "reads-default-penalties"));
}

/* Under `vllm serve` the file is read by a parser that does not know the --no- options. */
bool release_heeds_false(const struct flag_context *ctx)
{
	return release_since(ctx, "reads-false-in-config") &&
	       text_starts(launch_config_program(ctx->launch), "vllm.entrypoints.");
}

bool release_caches_hybrid(const struct flag_context *ctx)
{
	if (json_get(ctx->live, "prefix_cache"))
		return json_true(ctx->live, "prefix_cache");
	return !setting_is_off(ctx->launch, "--enable-prefix-caching") &&
	       (launch_config_has(ctx->launch, "--enable-prefix-caching") ||
	        (release_since(ctx, "caches-hybrids-by-default") &&
	         !(release_heeds_false(ctx) && launch_config_file_denies_caching(ctx->launch))));
}
