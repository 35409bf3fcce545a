/* How the built-in flags set and remove a server's options. Private to lib/launch. */
#ifndef FLAGS_OPTIONS_H
#define FLAGS_OPTIONS_H

#include "flags/catalogue.h"

/* An option for each server, or NULL where it has none. */
#define OPTIONS(vllm, sglang, llama_cpp)                                                           \
	((const char *const[DIALECT_COUNT]){ [DIALECT_VLLM] = (vllm),                              \
	                                     [DIALECT_SGLANG] = (sglang),                          \
	                                     [DIALECT_LLAMA_CPP] = (llama_cpp) })

static inline bool is_unseen(const struct flag_context *at)
{
	return at->launch->kind == CONFIG_UNSEEN;
}

/* True, with the flag made untested, if a script sets the option out of our reach. */
bool option_is_hidden(struct flag *flag, const struct flag_context *at, const char *option);

/* Removes those of the options that are set. False if there is none. */
bool options_drop(struct flag *flag, const struct flag_context *at, const char *options);

/* Sets this server's option to the flag's value, or else to the usual one, if there is one. */
void option_set(struct flag *flag, const struct flag_context *at, const char *const *options,
                const char *usual);

/* Back to the server's default, unless the flag has a value. */
void option_reset(struct flag *flag, const struct flag_context *at, const char *const *options);

#endif
