/* Finding the session's server, starting it, and putting it back. Most drivers need only step.h. */
#ifndef SESSION_TARGET_H
#define SESSION_TARGET_H

#include "session/step.h"

/* Settles where the server is, unless an earlier step has. */
int target_locate(struct step *step, struct error *err);

/* Reaches and recognises it. wait_seconds is for a server that is loading, unless --wait says. */
int target_identify(struct step *step, double wait_seconds, struct error *err);

/* Makes this the launcher of the session's server. */
void target_set_launcher(struct session *s, struct launcher *launcher);

/* Releases what the record held. */
void target_describe(const struct target *t, struct server_record *record);

/* In owner.c: finding out how a local server starts. */

/* Gives the target a launcher for the server at its URL, or else says why not. Stops nothing. */
void owner_find(struct step *step);

/* Once the server has been recognised: says what was found, or drops it if that was another. */
void owner_confirm(struct session *s);

/* The compose file of this folder, if that holds a model server; else NULL. To be freed. */
char *owner_compose_file(void);

/* Where nothing runs: takes that file if the user agrees. Otherwise adds to err, and returns -1. */
int owner_offer_compose(struct step *step, struct error *err);

/* In connect.c: settles the account of the server's settings, once it has been recognised. */
void target_observe(struct session *s);

/* Likewise: makes the directory that gets the logs of any launches, unless there is one. */
int step_create_dir(struct step *step, struct error *err);

/* In servers.c. Fills any placeholders of the target's launcher, and returns its URL, to be freed.
 */
char *servers_place_first(struct step *step, const char *url);

/* Can there be as many as the step wants? */
int servers_check(const struct step *step, struct error *err);

/* Starts those that the step uses, and waits for only one. */
enum stop servers_start(struct step *step, struct error *err);

/* Another server that is ready, while the first is down or loading; or NULL. */
const struct managed_server *target_stand_in(const struct target *t);

/* That of the server at target_endpoint(); may be NULL. */
struct launcher *target_launcher(const struct target *t);

/* Stops all but the first. If that fails, says so and returns -1. */
int servers_finish(struct session *s);

/* In queueing.c. Gives a launcher that has been placed what its slot's earlier jobs have left. */
void queueing_attach(const struct launch_spec *spec, struct launcher *l);

/* The reverse, for one that queues. */
void queueing_record(struct launch_spec *spec, const struct launcher *l);

/* In demo.c: the simulation, running already at the URL of its launcher. */
struct launcher *demo_start(const struct step *step, struct error *err);

/* In restore.c: leaving the server as it was found, even after a kill. */

/* Puts into the manifest how the server starts, and has each start recorded before it is made. */
int restore_track(struct step *step, struct error *err);

/* Waits until a killed run's processes have ended their servers. */
int restore_await_guards(const struct step *step, struct error *err);

/* Sees what is running. *is_leftover says that a run which was killed has left it. */
int restore_detect_server(struct step *step, bool *is_leftover, struct error *err);

/* The same for a launcher of another slot, which only a leftover may have running. */
int restore_detect_other(struct step *step, struct launcher *l, struct error *err);

/* Stops the server of a run that was killed while it loaded. No run is left, so this fails. */
int restore_after_false_start(struct step *step, struct error *err);

/* Records that no server of the session's is left. is_up says that the user's own has been started.
 */
void restore_note_end(struct session *s, bool is_up);

/* Puts the server back and frees the launcher. If that fails, says so and returns -1. */
int restore_finish(struct session *s);

#endif
