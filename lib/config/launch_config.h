/* How a server is started, as data that can be questioned, changed and compared. */
#ifndef CONFIG_LAUNCH_CONFIG_H
#define CONFIG_LAUNCH_CONFIG_H

#include "config/args.h"

/* Stands first in a command whose program is not ours to see. */
#define UNSEEN_PROGRAM "SERVER"

enum launch_config_kind {
	CONFIG_UNSEEN, /* the command holds only what we have added */
	CONFIG_SHELL,
	CONFIG_COMPOSE, /* the command is the service's entrypoint and command */
};

struct launch_config {
	enum launch_config_kind kind;
	const struct dialect *dialect; /* generic until it is known */
	char *command;
	cJSON *env;     /* a service's variables; otherwise our changes, where null unsets */
	char *image;    /* of a service */
	cJSON *volumes; /* of a service, in compose's long form */
	char *template; /* a service's entrypoint and command before variables were put in */
};

/* command may be NULL for CONFIG_UNSEEN. Guesses the dialect, and registers secrets. */
void launch_config_init(struct launch_config *s, enum launch_config_kind kind, const char *command);
void launch_config_copy(struct launch_config *to, const struct launch_config *from);
void launch_config_release(struct launch_config *s);

/* Those on the command line. To be released through its words. */
struct args launch_config_args(const struct launch_config *s);

/* The same, with what a --config file adds in the place of that option. */
struct args launch_config_all_args(const struct launch_config *s);

/*
 * An option's value, from the command line, a --config file or its variable;
 * "" for a switch; NULL if it is not set. To be freed.
 */
char *launch_config_get(const struct launch_config *s, const char *option);
bool launch_config_has(const struct launch_config *s, const char *option);
cJSON *launch_config_get_json(const struct launch_config *s, const char *option);

/* What its --config file holds; NULL if there is none that can be read. To be freed. */
cJSON *launch_config_file(const struct launch_config *s);

/* The first key by which that file turns off one of vLLM's defaults, to be freed; or NULL. */
char *launch_config_file_denial(const struct launch_config *s);

/* Does it give enable-prefix-caching as false? */
bool launch_config_file_denies_caching(const struct launch_config *s);

/* Fails if that file is there but does not parse, since it would pass for an empty one. */
int launch_config_check_file(const struct launch_config *s, struct error *err);

/* Does the server load a second model to draft for it? */
bool launch_config_has_draft_model(const struct launch_config *s);

/* Is a path in the server's container part of its program? */
bool path_is_server_code(const char *path);

/* A variable as the server would see it, or NULL. To be freed. */
char *launch_config_env(const struct launch_config *s, const char *name);

/* The model's name or path, or NULL. To be freed. */
char *launch_config_model(const struct launch_config *s);

/* The port that the server opens, inside its container if it has one; 0 if that cannot be told. */
int launch_config_port(const struct launch_config *s);

/* Where the server of a shell command will be; NULL if that cannot be told. To be freed. */
char *launch_config_url(const struct launch_config *s);

/* Does a script add this option where we cannot edit it? */
bool launch_config_hides(const struct launch_config *s, const char *option);

/* The width of a number type, as any server spells it; 16 for NULL, "auto" and the unknown. */
int type_bits(const char *type);

/* Adds a line that starts with "- " or "+ " for each thing that differs. */
void launch_config_diff(const struct launch_config *from, const struct launch_config *to,
                        struct strlist *lines);

#endif
