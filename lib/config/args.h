/*
 * A server's arguments, in every spelling that it takes: aliases, "=",
 * underscores, "--no-" and "--disable-" forms, and dotted keys into JSON values.
 */
#ifndef CONFIG_ARGS_H
#define CONFIG_ARGS_H

#include "base/error.h"
#include "server/dialect.h"

/* Starts as { dialect }. */
struct args {
	const struct dialect *dialect; /* never NULL */
	struct strlist words;
};

/* One option with its values, or one positional word. */
struct arg {
	size_t start, count; /* in words */
	const char *word;    /* the first of them */
	const char *value;   /* "" for a switch; NULL for a positional word */
};

/* Walks the list. Start with { 0 }. */
bool args_next(const struct args *args, struct arg *arg);

/* Does the word spell this option, or a dotted key of it? A name may end in '*'. */
bool args_spells(const struct dialect *dialect, const char *word, const char *name);

/* The option as the word has it, with hyphens, and without a dotted key or a value. To be freed. */
char *args_written_name(const char *word);

/* The one name for all the spellings of an option. To be freed. */
char *args_usual_name(const struct dialect *dialect, const char *word);

/* The switch that undoes this one: --no-jinja for --jinja, and the reverse. To be freed. */
char *args_opposite(const struct dialect *dialect, const char *word);

/* The last value given; "" for a switch; NULL if absent. Borrowed. */
const char *args_get(const struct args *args, const char *name);

/* The option's JSON object, however it was given; NULL if absent or unreadable. To be freed. */
cJSON *args_get_json(const struct args *args, const char *name);

/* Sets each option in `more`, in place where it is already there. */
int args_set(struct args *args, const struct strlist *more, struct error *err);

/* Removes every spelling of an option; returns how many there were. */
size_t args_drop(struct args *args, const char *name);

/* The environment variables that stand for an option, or for the options that a pattern names. */
void args_variables(const struct dialect *dialect, const char *name, struct strlist *out);

/* Adds each option with its values as one shell-quoted string. */
void args_lines(const struct args *args, struct strlist *out);

#endif
