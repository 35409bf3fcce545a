/* Which release of a server runs, and what follows from the `releases` in its file. */
#ifndef FLAGS_RELEASE_H
#define FLAGS_RELEASE_H

#include "flags/flag.h"

/* The live server's version, or the tag of the official image. To be freed; may be NULL. */
char *release_tag(const struct flag_context *ctx);
bool release_is_known(const struct flag_context *ctx);

/* The release that brought a change, such as "0.31"; NULL if this server has no such change. */
const char *release_of(const struct flag_context *ctx, const char *change);

/* Neither holds if the release is not known, or the server has no such change. */
bool release_since(const struct flag_context *ctx, const char *change);
bool release_before(const struct flag_context *ctx, const char *change);

/* How sure it is that the server will not start with the options of an entry of `refused`. */
enum refusal {
	REFUSAL_NONE,
	REFUSAL_POSSIBLE, /* the release is not known */
	REFUSAL_LIKELY,   /* the same, but a current one refuses them, and this may well be one */
	REFUSAL_CERTAIN,
};

enum refusal release_refusal(const struct flag_context *ctx, const cJSON *entry);

/* An option's former name, if the release is known to be from before it lost that. */
const char *release_spelling(const struct flag_context *ctx, const char *option);

/* The share of the GPU's memory that it takes unless it is told; NAN if that is not known. */
double release_memory_share(const struct flag_context *ctx);

/* Why it may take this request field and not apply it; or NULL. */
const char *release_doubts_field(const struct flag_context *ctx, const char *field);

/* Is it known to take this key from its option for sampling defaults? It ignores others. */
bool release_reads_default(const struct flag_context *ctx, const char *key);

/* Is it known to heed a false in its --config file? */
bool release_heeds_false(const struct flag_context *ctx);

/* Is it known to cache prefixes, given that its model is a hybrid? */
bool release_caches_hybrid(const struct flag_context *ctx);

#endif
