/*
 * A router starts one model server for each model, as a file tells it to: llama.cpp's by its
 * presets, and llama-swap by its config. This reads a model's launch from there, and changes it.
 */
#ifndef CONFIG_ROUTER_H
#define CONFIG_ROUTER_H

#include "config/launch_config.h"
#include "server/server.h"

enum router_kind { ROUTER_PRESETS, ROUTER_SWAP };

/*
 * For a file by itself; path only names it in messages. A model's launch is a CONFIG_SHELL
 * command, and is to be released even on failure.
 */
int router_file_models(enum router_kind kind, const char *path, const char *text,
                       struct strlist *models, struct error *err);
int router_file_read(struct launch_config *launch, enum router_kind kind, const char *path,
                     const char *text, const char *model, struct error *err);

/* For a launch that starts a router, whose own options and variables then count too. */

struct router;

/* What is unread of such a launch, until a model has been read from it. */
#define ROUTER_UNREAD "the settings that the router's file gives the model"

bool launch_starts_router(const struct launch_config *launch);

/* Reads the file. The error is ERROR_SETUP if that is out of reach. */
struct router *router_open(const struct launch_config *outer, struct error *err);
/* The same router, as if its file held this text. NULL if that does not parse. */
struct router *router_with_text(const struct router *r, const char *text, struct error *err);
void router_free(struct router *r);

void router_models(const struct router *r, struct strlist *models);

/* model may be an alias. The launch is to be released even on failure. */
int router_read(const struct router *r, const char *model, struct launch_config *launch,
                struct error *err);

/* llama-swap's entry for a model, which may be an alias; or NULL. */
const cJSON *router_swap_entry(const struct router *r, const char *model);
const cJSON *router_tree(const struct router *r); /* of its file; may be NULL */

/* The file on this machine; NULL if the router has none. */
const char *router_path(const struct router *r);
enum router_kind router_kind_of(const struct router *r);
bool router_is_in_container(const struct router *r);

/* What some edits of a model's launch come to. */
struct router_change {
	struct buf file;      /* the text of a copy; empty if the file need not change */
	struct strlist edits; /* of the router's own launch */
	cJSON *advice;        /* for each place in the user's setup, the lines to change there */
};

/* The change is to be released even on failure. */
int router_change(const struct router *r, const char *model, const struct strlist *edits,
                  struct router_change *change, struct error *err);
void router_change_release(struct router_change *change);

/* Adds it as a diff for the user, in which a line that starts with "# " says where. */
void router_change_lines(const struct router_change *change, struct strlist *lines);

/* The edit by which the router reads this copy in place of its file. To be freed. */
char *router_edit_for_copy(const struct router *r, const char *copy);

/* Adds the arguments of the model's server, if a running router shows them. Loads no model. */
bool router_seen_args(const struct server *s, const struct endpoint *e, struct strlist *args);

#endif
