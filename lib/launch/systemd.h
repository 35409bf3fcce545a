/*
 * Servers that systemd runs. A unit is named as systemctl takes it, after "system:" or "user:" if
 * both managers have one of that name.
 */
#ifndef LAUNCH_SYSTEMD_H
#define LAUNCH_SYSTEMD_H

#include <sys/types.h>

#include "config/unit_file.h"
#include "launch/launcher.h"

/* to_restart finds out whether that is possible, which may try sudo; if not, it sets mismatch. */
struct launcher *launcher_for_systemd(struct loop *loop, const char *unit, bool to_restart,
                                      struct error *err);

/*
 * The service in whose cgroup a process is, as "system:NAME" or "user:NAME", to be freed; or NULL.
 * Another user's is "user@UID:NAME", which the launcher refuses, and its *main_pid is 0.
 */
char *systemd_unit_of(struct loop *loop, pid_t pid, pid_t *main_pid);

/* The same from the text of /proc/PID/cgroup alone, where uid is qwendiag's user. */
char *systemd_unit_in(const char *cgroups, uid_t uid);

/* The unit of a launcher that launcher_for_systemd() made. */
const struct unit *launcher_unit(const struct launcher *l);

/* For the launcher. */

/* Runs `systemctl VERB -- NAME`, which changes nothing. Adds what it prints to said. */
bool systemd_ask(struct loop *loop, enum unit_scope scope, const char *verb, const char *name,
                 struct buf *said);

/* The properties that the launcher needs, as strings; none if the manager does not answer. */
cJSON *systemd_show(struct loop *loop, enum unit_scope scope, const char *name);

/* Those of a service that is loaded, whose manager is then known; or NULL. */
cJSON *systemd_find(struct loop *loop, const char *given, enum unit_scope *scope,
                    struct error *err);

/* Reads its files, but not qwendiag's drop-in. unit is to be released, even on failure. */
int systemd_read(struct loop *loop, enum unit_scope scope, const cJSON *state, struct unit *unit,
                 struct launch_config *launch, struct error *err);

#endif
