/* The command line of Apptainer, or of Singularity, its older name. */
#ifndef CONFIG_APPTAINER_H
#define CONFIG_APPTAINER_H

#include "base/json.h"
#include "base/text.h"

struct apptainer {
	size_t image;       /* the index of that word; 0 if it starts no container */
	bool runs_image;    /* `run` gives its arguments to the image's own command */
	bool is_clean;      /* only variables with a prefix get in */
	const char *prefix; /* such as APPTAINERENV_ */
};

bool is_apptainer(const char *program);

/* `at` is the index of the program. */
struct apptainer apptainer_read(const struct strlist *words, size_t at);

/* Turns the variables outside the container into those inside. */
void apptainer_pass_variables(const struct apptainer *a, cJSON *env);

#endif
