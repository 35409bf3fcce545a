/* Reading compose files where there is no Docker to do it. */
#ifndef CONFIG_COMPOSE_FILE_H
#define CONFIG_COMPOSE_FILE_H

#include "config/launch_config.h"

/* Adds those that go by the usual names in the current folder. */
void compose_default_files(struct strlist *files);

/*
 * To a single file, adds those that a plain `docker compose` in its folder would read with it: the
 * rest of COMPOSE_FILE, or else the override file.
 */
void compose_add_implied(struct strlist *files);

/*
 * The services by their names, as Compose would print them; or NULL. Variables come from the
 * environment and from .env. env_file is followed, but include and extends are not.
 */
cJSON *compose_file_services(const struct strlist *files, struct error *err);
cJSON *compose_text_services(const char *path, const char *text, struct error *err);

/* Adds the variables that the text of a .env file sets. */
void compose_read_variables(cJSON *variables, const char *text);

/* Adds the value of the character or variable at p, given those. Returns what follows it. */
const char *compose_read_piece(struct buf *out, const char *p, const cJSON *variables);

/* Adds to what the service's launch will have as `unread`. */
PRINTF(2) void compose_note_unread(cJSON *service, const char *format, ...);

/* Adds the names of the services that run a known server. */
void compose_model_servers(const cJSON *services, struct strlist *names);

/* The launch of a service, which is chosen as by service_choose(). */
int compose_service_read(struct launch_config *launch, const cJSON *services, const char *wanted,
                         struct error *err);
int compose_file_read(struct launch_config *launch, const struct strlist *files, const char *wanted,
                      struct error *err);

#endif
