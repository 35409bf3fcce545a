/* How a server is started, as data that can be questioned, changed and compared. */
#ifndef CONFIG_LAUNCH_CONFIG_H
#define CONFIG_LAUNCH_CONFIG_H

#include "config/args.h"

/* Stands first in a command whose program qwendiag cannot see. */
#define UNSEEN_PROGRAM "SERVER"

enum launch_config_kind {
	CONFIG_UNSEEN, /* the command holds only what qwendiag has added */
	CONFIG_SHELL,
	CONFIG_COMPOSE, /* the command is the service's entrypoint and command */
	CONFIG_UNIT,    /* the command is a systemd unit's ExecStart */
};

struct launch_config {
	enum launch_config_kind kind;
	const struct dialect *dialect; /* generic until it is known */
	char *command;
	cJSON *env;  /* a service's or unit's variables; otherwise the changes, where null unsets */
	char *image; /* of a service */
	cJSON *volumes; /* of a service, in compose's long form */
	char *template; /* a service's entrypoint and command before variables were put in */

	/* Each of these may be NULL. */
	char *folder;     /* in which it runs, if not the current one */
	char *script;     /* the file that the command was read from */
	cJSON *inherited; /* the variables that a shell command starts with, if not qwendiag's */
	char *version;    /* that an edit has put for {version} */
	char *unread;     /* what else may set variables or options, and could not be read */

	/* The arguments that the server was seen to have, which outrank the text. */
	struct strlist seen;
	const char *seen_in; /* "the running process"; NULL if none were seen */
	bool is_partial;     /* they are only some of them */

	/* The request fields, as dotted paths, that a router strips or sets on their way. */
	struct strlist overruled;

	cJSON *drafts; /* borrowed; see drafts.h. May be NULL. */

	bool is_job;             /* Slurm runs it, with variables of its own */
	bool is_replaced;        /* an edit has given it a whole new command */
	struct reading *reading; /* a cache; see reading.h */
};

/* Are its variables kept beside the command, rather than assigned in it? */
static inline bool launch_config_has_own_env(const struct launch_config *launch)
{
	return launch->kind == CONFIG_COMPOSE || launch->kind == CONFIG_UNIT;
}

/* Is its container given beside the command, rather than by a `docker run` in it? */
static inline bool launch_config_has_own_container(const struct launch_config *launch)
{
	return launch->kind == CONFIG_COMPOSE || launch->image;
}

/* command may be NULL for CONFIG_UNSEEN. Guesses the dialect, and registers secrets. */
void launch_config_init(struct launch_config *launch, enum launch_config_kind kind,
                        const char *command);
void launch_config_guess_dialect(struct launch_config *launch); /* again, once more of it is set */
void launch_config_copy(struct launch_config *to, const struct launch_config *from);
void launch_config_release(struct launch_config *launch);

/*
 * The server's final arguments, as they were seen or else as the text gives them. A value that is
 * not known stays as it is written. To be released through its words.
 */
struct args launch_config_args(const struct launch_config *launch);

/* The same, with what a --config file adds in the place of that option. */
struct args launch_config_all_args(const struct launch_config *launch);

/*
 * An option's value, from the command line, a --config file or its variable;
 * "" for a switch; NULL if it is not set. A name without a dash is a variable.
 * To be freed.
 */
char *launch_config_get(const struct launch_config *launch, const char *option);
bool launch_config_has(const struct launch_config *launch, const char *option);
cJSON *launch_config_get_json(const struct launch_config *launch, const char *option);

/* The first key by which its --config file turns off a default, to be freed; or NULL. */
char *launch_config_file_denial(const struct launch_config *launch);

/* Does it give enable-prefix-caching as false? */
bool launch_config_file_denies_caching(const struct launch_config *launch);

/* Fails if that file is there but does not parse, since it would pass for an empty one. */
int launch_config_check_file(const struct launch_config *launch, struct error *err);

/* Does the server load a second model to draft for it? */
bool launch_config_has_draft_model(const struct launch_config *launch);

/* Is a path in the server's container part of its program? */
bool path_is_server_code(const char *path);

/* A variable as the server would see it, or NULL. To be freed. */
char *launch_config_env(const struct launch_config *launch, const char *name);

/* The model's name or path, or NULL. To be freed. */
char *launch_config_model(const struct launch_config *launch);

/* The port that the server opens, inside its container if it has one; 0 if that cannot be told. */
int launch_config_port(const struct launch_config *launch);

/* Where the server of a shell command will be; NULL if that cannot be told. To be freed. */
char *launch_config_url(const struct launch_config *launch);

/* Does it take a real run to tell whether the option is given, or with which value? */
bool launch_config_doubts(const struct launch_config *launch, const char *option);

/* Why a change of the arguments would not be sure to reach the server, or NULL. */
const char *launch_config_obstacle(const struct launch_config *launch);

/* These last until the launch changes. The program is NULL unless it is the server itself. */
const char *launch_config_image(const struct launch_config *launch);
const char *launch_config_program(const struct launch_config *launch);

/* Where a file of the server's is on this machine, to be freed; NULL if that cannot be told. */
char *launch_config_host_path(const struct launch_config *launch, const char *path);

/* Adds what changes the server's code in its container: mounts, and commands of its entrypoint. */
void launch_config_patches(const struct launch_config *launch, struct strlist *mounts,
                           struct strlist *commands);

/* Of a mount, which is SOURCE:TARGET. */
const char *mount_target(const char *mount);
bool mount_is_bind(const char *mount);

/* Adds a phrase for each thing that cannot be seen. True if no option can hide in those. */
bool launch_config_gaps(const struct launch_config *launch, struct strlist *gaps);

/* Does the value still hold a variable, or a command whose output it is? Takes NULL. */
bool value_is_unknown(const char *value);

/* Of such a value: "$NAME" or the like, without the text around it, which may be a secret. */
char *value_source(const char *value);

/* Adds a line that starts with "- " or "+ " for each thing that differs. */
void launch_config_diff(const struct launch_config *from, const struct launch_config *to,
                        struct strlist *lines);

#endif
