#include "flags/release.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum { VERSION_PARTS = 3, PART_LIMIT = 1000 };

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

static long running_number(const struct flag_context *ctx)
{
	char *tag = release_tag(ctx);
	long number = version_number(tag);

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

bool release_since(const struct flag_context *ctx, const char *change)
{
	const char *first = release_of(ctx, change);

	return first && running_number(ctx) >= version_number(first);
}

bool release_before(const struct flag_context *ctx, const char *change)
{
	char *tag = release_tag(ctx);
	long number = version_number(tag);
	/* A development build is named after a release that it may be far beyond. */
	bool is_exact = number && !strstr(tag, "dev");

	free(tag);
	return is_exact && number < version_number(release_of(ctx, change));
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
	return !launch_config_has(ctx->launch, "--no-enable-prefix-caching") &&
	       (launch_config_has(ctx->launch, "--enable-prefix-caching") ||
	        (release_since(ctx, "caches-hybrids-by-default") &&
	         !(release_heeds_false(ctx) && launch_config_file_denies_caching(ctx->launch))));
}
