/* The steps from which the built-in flags make their edits. Private to lib/flags. */
#ifndef FLAGS_CHANGE_H
#define FLAGS_CHANGE_H

#include "flags/flag.h"

/* What `function` can name in data/flags.yaml. Each table ends with a NULL name. */
struct flag_function {
	const char *name;
	void (*work_out)(struct flag *flag, const struct flag_context *ctx);
};

extern const struct flag_function launch_flag_functions[], model_flag_functions[],
	request_flag_functions[], resource_flag_functions[];

const struct flag_function *flag_function(const char *name); /* NULL if there is none */

/* Gives a built-in flag its edits, or says why it cannot be tried. */
void flag_work_out(struct flag *flag, const struct flag_context *ctx);

/* A key of the flag, from the server's file or else from data/flags.yaml; NULL if in neither. */
const cJSON *flag_key(const struct flag *flag, const struct flag_context *ctx, const char *key);
const char *flag_text(const struct flag *flag, const struct flag_context *ctx, const char *key);

/* The change that a flag without a function makes: by its key `edit`, `reset` or `set`. */
void flag_plain_change(struct flag *flag, const struct flag_context *ctx);

PRINTF(2) void flag_add(struct flag *flag, const char *format, ...);

/* As flag_cannot(), where the reason is that the server is set up that way already. */
#define flag_holds(flag, ...)                                                                      \
	((flag)->holds_already = !(flag)->untested, flag_cannot(flag, __VA_ARGS__))

/* For a server that lacks the setting. */
void flag_not_here(struct flag *flag, const struct flag_context *ctx);

/* The flag's value as on or off; `absent` if it has none. Makes it untested if that is neither. */
bool flag_switch(struct flag *flag, bool absent);

/* Sets an option to a value, which is quoted as need be. */
void flag_set_option(struct flag *flag, const char *option, const char *value);

/* Sets an option or a variable to the flag's value, or else to the usual one. Takes NULLs. */
void option_set(struct flag *flag, const struct flag_context *ctx, const char *option,
                const char *usual);

/* Removes those of the options that are set. False if there is none. */
bool options_drop(struct flag *flag, const struct flag_context *ctx, const char *options);

/* Is the option set to one of these words? Takes NULLs. */
bool option_is(const struct flag_context *ctx, const char *option, const char *words);
double option_number(const struct flag_context *ctx, const char *option, double absent);

static inline bool is_unseen(const struct flag_context *ctx)
{
	return ctx->launch->kind == CONFIG_UNSEEN;
}

#endif
