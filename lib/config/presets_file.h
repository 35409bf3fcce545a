/* The INI syntax of llama.cpp's presets, to and from an object of sections that hold texts. */
#ifndef CONFIG_PRESETS_FILE_H
#define CONFIG_PRESETS_FILE_H

#include "input/doc.h"

cJSON *presets_parse(const struct doc *doc, const char *text);
void presets_write(struct buf *out, const cJSON *file);

/* Would this value be read back as it is? The syntax has no quotes. */
bool presets_can_hold(const char *value);

#endif
