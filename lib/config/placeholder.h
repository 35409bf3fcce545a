/* {port}, {slot}, {version} and {build}, in a command, a hook or a URL. ${port} is the shell's. */
#ifndef CONFIG_PLACEHOLDER_H
#define CONFIG_PLACEHOLDER_H

#include "base/error.h"
#include "base/text.h"

/* name is with its braces. Both take a NULL text. */
bool placeholder_is_in(const char *text, const char *name);
void placeholder_fill(char **text, const char *name, const char *value);

/* Has it {port} or {slot}? */
bool placeholder_varies_by_slot(const char *text);

/* In shell text, for a value that may need quotes, where the placeholder may be in some already. */
void placeholder_fill_quoted(char **text, const char *name, const char *value);

/* A version goes into shell text as it is, so it may hold only characters that are safe there. */
int version_check(const char *version, struct error *err);

/* The image with this tag; or the version itself, if that is a whole image. To be freed. */
char *version_as_image(const char *image, const char *version);

#endif
