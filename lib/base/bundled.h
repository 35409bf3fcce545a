/* The files of scenarios/ and data/, which the build compiles in. */
#ifndef BASE_BUNDLED_H
#define BASE_BUNDLED_H

#include <stddef.h>

struct bundled_file {
	const char *name;          /* the NAME below */
	const unsigned char *data; /* followed by a NUL */
	size_t len;
};

/* Each is sorted by name and ends with a NULL name. */
extern const struct bundled_file bundled_scenarios[]; /* scenarios/NAME.yaml */
extern const struct bundled_file bundled_presets[];   /* scenarios/presets/NAME.yaml */
extern const struct bundled_file bundled_styles[];    /* data/NAME.css */
extern const struct bundled_file bundled_data[];      /* data/NAME.yaml; see input/data.h */

#endif
