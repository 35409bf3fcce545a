/* Making a change of the launch the user's own, in place of putting the old server back. */
#include <stdlib.h>

#include "base/file.h"
#include "session/launch_spec.h"
#include "session/target.h"

static int keep_running(struct step *step, const struct strlist *edits, struct error *err)
{
	struct target *t = &step->session->target;
	char *log = path_join(step->dir.path, "logs/with-the-fix.log");
	int rc = launcher_hand_over(t->launcher, edits, log, err);

	free(log);
	if (rc < 0 || managed_server_recognise(&t->managed, false, 0, err) < 0)
		return -1;
	t->launcher->touched = t->may_restart = false;
	observe(&t->seen, &t->server, &t->endpoint, NULL);
	restore_note_end(step->session, true);
	return 0;
}

int step_hand_over(struct step *step, const struct strlist *edits, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;

	t->widening.slots = 0;
	strlist_release(&t->managed.widening);
	if (t->launcher->found_running)
		return keep_running(step, edits, err);
	if (restore_finish(s) < 0)
		return error_setup(err, "the server of the search could not be stopped");
	managed_server_release(&t->managed);
	t->managed = (struct managed_server){ 0 };
	t->is_connected = t->may_restart = false;
	if (launch_spec_read_again(t->spec, err) < 0)
		return -1;
	target_set_launcher(s, launch_spec_open(t->spec, true, s->loop, err));
	if (t->launcher && t->spec->slot_count) {
		launcher_place(t->launcher, 0, (int)t->spec->slots->port);
		queueing_attach(t->spec, t->launcher);
	}
	return t->launcher ? 0 : -1;
}
