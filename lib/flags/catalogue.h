/* What the built-in flags share. Private to lib/launch. */
#ifndef FLAGS_CATALOGUE_H
#define FLAGS_CATALOGUE_H

#include "flags/flag.h"

#define ON_WORDS "on true yes 1"
#define OFF_WORDS "off false no 0"

/* Gives the flag its edits, or says why it cannot be tried. */
typedef void flag_rule(struct flag *flag, const struct flag_context *at);

PRINTF(2) void flag_add(struct flag *flag, const char *format, ...);

/* As flag_cannot(), where the reason is that the setup is that way already. */
#define flag_holds(flag, ...)                                                                      \
	((flag)->holds_already = !(flag)->untested, flag_cannot(flag, __VA_ARGS__))

/* Sets an option to a value, which is quoted as need be. */
void flag_set_option(struct flag *flag, const char *option, const char *value);

/* For a server that lacks the setting. */
void flag_not_here(struct flag *flag, const struct flag_context *at);

/* The flag's value as on or off; `absent` if it has none. Makes it untested if that is neither. */
bool flag_switch(struct flag *flag, bool absent);

static inline enum dialect_id server_of(const struct flag_context *at)
{
	return at->launch->dialect->id;
}

/* Is the option set to one of these words? */
bool option_is(const struct flag_context *at, const char *option, const char *words);
double option_number(const struct flag_context *at, const char *option, double absent);

/* request_flags.c */
flag_rule flag_thinking, flag_preserve_thinking, flag_prefix_cache, flag_stream, flag_temperature,
	flag_repetition_penalty, flag_presence_penalty, flag_min_p, flag_max_tokens, flag_system;

/* model_flags.c */
flag_rule flag_spec, flag_model;

/* launch_flags.c */
flag_rule flag_kv_cache, flag_chunked_prefill, flag_cuda_graphs, flag_attention, flag_dtype,
	flag_tool_parser, flag_reasoning_parser, flag_template, flag_ctx_checkpoints, flag_memory,
	flag_moe_backend, flag_patches, flag_image;

#endif
