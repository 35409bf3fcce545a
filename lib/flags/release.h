/* Which release of a server runs, and in which ones its behaviour changed. Private to lib/launch.
 */
#ifndef FLAGS_RELEASE_H
#define FLAGS_RELEASE_H

#include "flags/flag.h"

/* Each is N of the first release 0.N of which it is true, going by the published source. */
enum vllm_change {
	VLLM_IGNORES_BACKEND_VARIABLE = 15,
	VLLM_DROPS_REASONING_CONTENT = 16,
	VLLM_READS_REASONING_CONTENT_AGAIN = 22,
	VLLM_HAS_ONE_QWEN_PARSER = 24,
	VLLM_CACHES_HYBRIDS_BY_DEFAULT = 28,
	VLLM_READS_FALSE_IN_CONFIG = 28,
	VLLM_READS_DEFAULT_PENALTIES = 31,
	VLLM_CACHES_HYBRIDS_UNCHUNKED = 35,
};

/* The keys that came with VLLM_READS_DEFAULT_PENALTIES. */
#define VLLM_LATE_DEFAULTS "presence_penalty frequency_penalty"

/* The live server's version, or the tag of the official image. To be freed; may be NULL. */
char *release_tag(const struct flag_context *at);

/* Neither holds for another server, or if the release is not known. */
bool vllm_since(const struct flag_context *at, enum vllm_change change);
bool vllm_before(const struct flag_context *at, enum vllm_change change);

/* Is it known to take this key from --override-generation-config? It is silent about others. */
bool vllm_reads_default(const struct flag_context *at, const char *key);

/* Is it known to heed a false in its --config file? */
bool vllm_heeds_false(const struct flag_context *at);

/* Is it known to cache prefixes, given that its model is a hybrid? */
bool vllm_caches_hybrid(const struct flag_context *at);

/* Is it an SGLang before 0.5.14, which split the switch for CUDA graphs in two? */
bool sglang_has_one_graph_switch(const struct flag_context *at);

#endif
