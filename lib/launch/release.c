#include "launch/release.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "launch/command.h"

char *release_tag(const struct situation *at)
{
	if (at->server->version)
		return xstrdup(at->server->version);

	char *image =
		at->setup->image ? xstrdup(at->setup->image) : command_image(at->setup->command);
	const char *colon = image ? strchr(path_base(image), ':') : NULL;
	/* Other people's images are numbered in their own ways. */
	char *tag = colon && strstr(image, "vllm/vllm-openai") ? xstrdup(colon + 1) : NULL;

	free(image);
	return tag;
}

/* N of release 0.N, or 0. */
static long minor_of(const struct situation *at, bool *is_development)
{
	char *tag = at->setup->dialect->id == DIALECT_VLLM ? release_tag(at) : NULL, *end;
	const char *number = tag ? tag + (*tag == 'v') : "";
	long major = strtol(number, &end, 10);
	long minor = !is_digit(*number) || *end != '.' ? 0
	             : major                           ? LONG_MAX
	                                               : strtol(end + 1, NULL, 10);

	*is_development = strstr(number, "dev") != NULL;
	free(tag);
	return minor;
}

bool vllm_since(const struct situation *at, enum vllm_change change)
{
	bool is_development;

	return minor_of(at, &is_development) >= (long)change;
}

/* A development build is named after a release that it may be far beyond. */
bool vllm_before(const struct situation *at, enum vllm_change change)
{
	bool is_development;
	long minor = minor_of(at, &is_development);

	return minor > 0 && minor < (long)change && !is_development;
}

bool vllm_reads_default(const struct situation *at, const char *key)
{
	return text_is_one_of(key,
	                      "temperature top_p top_k min_p repetition_penalty max_new_tokens") ||
	       (text_is_one_of(key, "presence_penalty frequency_penalty") &&
	        vllm_since(at, VLLM_READS_DEFAULT_PENALTIES));
}

/* Under `vllm serve` the file is read by a parser that does not know the --no- options. */
bool vllm_heeds_false(const struct situation *at)
{
	return vllm_since(at, VLLM_READS_FALSE_IN_CONFIG) &&
	       strstr(at->setup->command, "vllm.entrypoints.") != NULL;
}

bool sglang_has_one_graph_switch(const struct situation *at)
{
	const char *version = at->server->version;

	return text_starts(version, "0.4.") ||
	       (text_starts(version, "0.5.") && strtol(version + strlen("0.5."), NULL, 10) < 14);
}
