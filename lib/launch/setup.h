/* How a server is started, as data that can be questioned, changed and compared. */
#ifndef LAUNCH_SETUP_H
#define LAUNCH_SETUP_H

#include "launch/args.h"

/* Stands first in a command whose program is not ours to see. */
#define UNSEEN_PROGRAM "SERVER"

enum setup_kind {
	SETUP_UNSEEN, /* the command holds only what we have added */
	SETUP_SHELL,
	SETUP_COMPOSE, /* the command is the service's entrypoint and command */
};

struct setup {
	enum setup_kind kind;
	const struct dialect *dialect; /* generic until it is known */
	char *command;
	cJSON *env;     /* a service's variables; otherwise our changes, where null unsets */
	char *image;    /* of a service */
	cJSON *volumes; /* of a service, in compose's long form */
	char *template; /* a service's entrypoint and command before variables were put in */
};

/* command may be NULL for SETUP_UNSEEN. Guesses the dialect, and registers secrets. */
void setup_init(struct setup *s, enum setup_kind kind, const char *command);
void setup_copy(struct setup *to, const struct setup *from);
void setup_release(struct setup *s);

/* Those on the command line. To be released through its words. */
struct args setup_args(const struct setup *s);

/* The same, with what a --config file adds in the place of that option. */
struct args setup_all_args(const struct setup *s);

/*
 * An option's value, from the command line, a --config file or its variable;
 * "" for a switch; NULL if it is not set. To be freed.
 */
char *setup_get(const struct setup *s, const char *option);
bool setup_has(const struct setup *s, const char *option);
cJSON *setup_get_json(const struct setup *s, const char *option);

/* What its --config file holds; NULL if there is none that can be read. To be freed. */
cJSON *setup_config(const struct setup *s);

/* The first key by which that file turns off one of vLLM's defaults, to be freed; or NULL. */
char *setup_config_denial(const struct setup *s);

/* Does it give enable-prefix-caching as false? */
bool setup_config_denies_caching(const struct setup *s);

/* Fails if that file is there but does not parse, since it would pass for an empty one. */
int setup_check_config(const struct setup *s, struct error *err);

/* Does the server load a second model to draft for it? */
bool setup_has_draft_model(const struct setup *s);

/* Is a path in the server's container part of its program? */
bool path_is_server_code(const char *path);

/* A variable as the server would see it, or NULL. To be freed. */
char *setup_env(const struct setup *s, const char *name);

/* The model's name or path, or NULL. To be freed. */
char *setup_model(const struct setup *s);

/* The port that the server opens, inside its container if it has one; 0 if that cannot be told. */
int setup_port(const struct setup *s);

/* Where the server of a shell command will be; NULL if that cannot be told. To be freed. */
char *setup_url(const struct setup *s);

/* Does a script add this option where we cannot edit it? */
bool setup_hides(const struct setup *s, const char *option);

/* The width of a number type, as any server spells it; 16 for NULL, "auto" and the unknown. */
int type_bits(const char *type);

/* Adds a line that starts with "- " or "+ " for each thing that differs. */
void setup_diff(const struct setup *from, const struct setup *to, struct strlist *lines);

#endif
