/* What makes a shell script one for sbatch: the #SBATCH lines before its first command. */
#ifndef CONFIG_SBATCH_SCRIPT_H
#define CONFIG_SBATCH_SCRIPT_H

#include "base/error.h"

/* An option's last value, to be freed; "" for a switch; NULL if it is not given. */
char *sbatch_option(const char *script, const char *name, char letter);

/* Fails unless it would be a single job, which sbatch submits and leaves. */
int sbatch_check(const char *script, struct error *err);

/*
 * What is submitted for an edited script, to be freed. An edit that replaces the whole command gets
 * the #SBATCH lines of the original. `first`, which may be NULL, is run before all else; it must
 * end in a semicolon, since it shares a line so that the script's own keep their numbers.
 */
char *sbatch_text(const char *edited, const char *original, const char *first);

#endif
