/* A flag: a named change to the user's launch or request, worked out for one server. */
#ifndef FLAGS_FLAG_H
#define FLAGS_FLAG_H

#include "config/edit.h"
#include "server/server.h"

#define ON_WORDS "on true yes 1"
#define OFF_WORDS "off false no 0"

struct flag {
	char *name;
	char *value; /* as the user gave it; may be NULL */
	struct strlist edits;
	char *untested;     /* why it cannot be tried; then it has no edits */
	bool holds_already; /* if untested: because the change has been made already */
	char *doubt;        /* why it may do nothing here: it is tried, but never cleared */
	char *note;         /* what to know if it is the fix */
};

/* What a flag's change depends on. All is borrowed. */
struct flag_context {
	const struct launch_config *launch;
	const struct server *server;
	const cJSON *live;    /* see live.h; may be NULL */
	const cJSON *request; /* a first request, as it is sent now */
	int64_t prompt_tokens;
	bool has_later_turn; /* some request has a user turn after an assistant's */
	bool offers_tools;
};

/* The server, on the route that the request takes. */
static inline const struct dialect *flag_route(const struct flag_context *ctx)
{
	return dialect_on(ctx->launch->dialect, protocol_of_request(ctx->request));
}

/* An entry of data/flags.yaml, which explains the keys. */
struct flag_info {
	const char *name, *change, *live_key;
	bool needs_value, per_request;
	const cJSON *entry;
};

/* The built-in flags, and then one with a NULL name. */
const struct flag_info *flag_infos(void);

const struct flag_info *flag_info(const char *name); /* NULL if it is not built in */

/* Works out a built-in flag unless it has edits of its own; then sees whether those do anything. */
void flag_resolve(struct flag *flag, const struct flag_context *ctx);

/* Makes it untested, unless it is so already. */
PRINTF(2) void flag_cannot(struct flag *flag, const char *format, ...);

void flag_release(struct flag *flag);

/* Starts as { 0 }. */
struct flag_list {
	struct flag *flags;
	size_t count;
};

struct flag *flag_find(const struct flag_list *list, const char *name);

/* Adds a flag with a copy of the edits, which may be NULL, unless the list has that name. */
void flag_list_add(struct flag_list *list, const char *name, const struct strlist *edits);

/* A text of data/flags.yaml; NULL for the user's own flag, or if a value may reverse it. */
const char *flag_usual_text(const struct flag_list *flags, const char *name, const char *key);

/* "turn CUDA graphs off and set temperature to 0.6". To be freed. */
char *flags_in_words(const struct flag_list *flags, const struct strlist *names);

/* Adds the edits of the named flags. */
void flags_add_edits(const struct flag_list *list, const struct strlist *names,
                     struct strlist *edits);

void flag_list_release(struct flag_list *list);

/* Reads NAME=KIND:TEXT. A second definition of a name adds to the first. */
int flags_define(struct flag_list *list, const char *definition, struct error *err);

/* Adds the flags of "a,b=VALUE", each either defined or built in. */
int flags_choose(struct flag_list *list, const char *names, const struct flag_list *defined,
                 struct error *err);

#endif
