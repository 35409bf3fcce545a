/* Leaving a server that qwendiag starts or stops as it was found, even after a kill. */
#ifndef SESSION_RESTORE_H
#define SESSION_RESTORE_H

#include "session/step.h"

/* Puts into the manifest how the server starts, and has each start recorded before it is made. */
int restore_track(struct step *step, struct error *err);

/* Sees what is running. *is_leftover says that a run which was killed has left it. */
int restore_look(struct step *step, bool *is_leftover, struct error *err);

/* Stops the server of a run that was killed while it loaded. No run is left, so this fails. */
int restore_after_false_start(struct step *step, struct error *err);

/* Puts the server back and frees the launcher. If that fails, says so and returns -1. */
int restore_finish(struct session *s);

#endif
