/* Between router.c and the readers of each router's file. */
#ifndef CONFIG_ROUTER_FORMAT_H
#define CONFIG_ROUTER_FORMAT_H

#include "config/router.h"
#include "input/doc.h"

struct router_format {
	const char *option, *variable; /* that name the file; the second may be NULL */
	cJSON *(*parse)(const struct doc *doc, const char *text);
	void (*models)(const struct router *r, struct strlist *models);
	/* Fills in a launch that starts as { 0 }, or fails. */
	int (*read)(const struct router *r, const char *model, struct launch_config *launch,
	            struct error *err);
	int (*change)(const struct router *r, const char *model, const struct launch_config *before,
	              const struct launch_config *after, struct router_change *change,
	              struct error *err);
};

extern const struct router_format presets_format, swap_format;

struct router {
	const struct router_format *format;
	struct launch_config outer;
	char *given, *path; /* of the file, to the router and on this machine; NULL without one */
	cJSON *file;
};

/* Where a path that the router is given lies on this machine; NULL if nowhere. To be freed. */
char *router_find(const struct router *r, const char *given);

int router_lacks_model(const struct router *r, const char *model, struct error *err);

#endif
