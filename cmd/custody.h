/* Answering for a server that we start or stop, so that it is left as it was found. */
#ifndef CMD_CUSTODY_H
#define CMD_CUSTODY_H

#include "session.h"

/* Puts into the manifest how the server starts, and has each start recorded before it is made. */
int custody_begin(struct session *s, struct error *err);

/* Sees what is running. *is_leftover says that it is ours, from a run that was killed. */
int custody_look(struct session *s, bool *is_leftover, struct error *err);

/* Stops the server of a stranded run. That leaves nothing to resume, so this always fails. */
int custody_rescue(struct session *s, struct error *err);

/* Puts the server back and frees the launcher. Returns the status to exit with. */
int custody_end(struct session *s, int status);

#endif
