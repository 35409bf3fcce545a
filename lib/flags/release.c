#include "flags/release.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"

char *release_tag(const struct flag_context *at)
{
	if (at->server->version)
		return xstrdup(at->server->version);

	char *image =
		at->launch->image ? xstrdup(at->launch->image) : command_image(at->launch->command);
	const char *colon = image ? strchr(path_base(image), ':') : NULL;
	/* Other people's images are numbered in their own ways. */
	const char *official =
		at->launch->dialect->id == DIALECT_SGLANG ? "lmsysorg/sglang" : "vllm/vllm-openai";
	char *tag = colon && strstr(image, official) ? xstrdup(colon + 1) : NULL;

	free(image);
	return tag;
}

/* N of release 0.N, or 0. */
static long minor_of(const struct flag_context *at, bool *is_development)
{
	char *tag = at->launch->dialect->id == DIALECT_VLLM ? release_tag(at) : NULL, *end;
	const char *number = tag ? tag + (*tag == 'v') : "";
	long major = strtol(number, &end, 10);
	long minor = !is_digit(*number) || *end != '.' ? 0
	             : major                           ? LONG_MAX
	                                               : strtol(end + 1, NULL, 10);

	*is_development = strstr(number, "dev") != NULL;
	free(tag);
	return minor;
}

bool vllm_since(const struct flag_context *at, enum vllm_change change)
{
	bool is_development;

	return minor_of(at, &is_development) >= (long)change;
}

/* A development build is named after a release that it may be far beyond. */
bool vllm_before(const struct flag_context *at, enum vllm_change change)
{
	bool is_development;
	long minor = minor_of(at, &is_development);

	return minor > 0 && minor < (long)change && !is_development;
}

bool vllm_reads_default(const struct flag_context *at, const char *key)
{
	return text_is_one_of(key,
	                      "temperature top_p top_k min_p repetition_penalty max_new_tokens") ||
	       (text_is_one_of(key, VLLM_LATE_DEFAULTS) &&
	        vllm_since(at, VLLM_READS_DEFAULT_PENALTIES));
}

/* Under `vllm serve` the file is read by a parser that does not know the --no- options. */
bool vllm_heeds_false(const struct flag_context *at)
{
	return vllm_since(at, VLLM_READS_FALSE_IN_CONFIG) &&
	       strstr(at->launch->command, "vllm.entrypoints.") != NULL;
}

bool vllm_caches_hybrid(const struct flag_context *at)
{
	if (json_get(at->live, "prefix_cache"))
		return json_true(at->live, "prefix_cache");
	return !launch_config_has(at->launch, "--no-enable-prefix-caching") &&
	       (launch_config_has(at->launch, "--enable-prefix-caching") ||
	        (vllm_since(at, VLLM_CACHES_HYBRIDS_BY_DEFAULT) &&
	         !(vllm_heeds_false(at) && launch_config_file_denies_caching(at->launch))));
}

bool sglang_has_one_graph_switch(const struct flag_context *at)
{
	char *tag = release_tag(at);
	const char *number = tag ? tag + (*tag == 'v') : "";
	bool has_one =
		text_starts(number, "0.4.") ||
		(text_starts(number, "0.5.") && strtol(number + strlen("0.5."), NULL, 10) < 14);

	free(tag);
	return has_one;
}
