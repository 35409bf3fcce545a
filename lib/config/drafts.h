/*
 * Drafts stand in for the files that a launch reads, so that a change of those can be read back
 * before it is written. They are an object from real paths to texts.
 */
#ifndef CONFIG_DRAFTS_H
#define CONFIG_DRAFTS_H

#include "base/json.h"

/*
 * A file's draft, or else its text, which then becomes its draft. To be freed; NULL unless it is a
 * text file of at most that size. drafts may be NULL.
 */
char *drafts_read(cJSON *drafts, const char *path, size_t most);

#endif
