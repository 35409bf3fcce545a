/* From submitting a job until its script runs. No request is sent before that. */
#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "config/sbatch_script.h"
#include "launch/slurm_launcher.h"

enum {
	UNREMARKABLE_SECONDS = 2, /* even an idle cluster takes so long */
	REMINDER_SECONDS = 600,
	PORT_CHECK_SECONDS = 15, /* a job that has run for so long is past that check */
	LONGEST_PAUSE = 60,
};

struct wait {
	struct launcher *l;
	double began, told_at;
};

static double waited(const struct wait *w)
{
	return clock_seconds() - w->began;
}

static void tell_reason(struct wait *w, const char *reason)
{
	struct launcher *l = w->l;

	if (waited(w) < UNREMARKABLE_SECONDS || (text_equal(reason, l->queue_reason) &&
	                                         clock_seconds() - w->told_at < REMINDER_SECONDS))
		return;
	xreplace(&l->queue_reason, reason);
	w->told_at = clock_seconds();
	if (l->job.id)
		launcher_tell(l, "job %s has waited %s in Slurm's queue (%s)", l->job.id,
		              format_seconds(waited(w)).s, reason);
	else
		launcher_tell(l, "Slurm does not take the job yet (%s)", reason);
}

/* False if the wait is cut off. */
static bool stay(struct wait *w, const char *reason, double seconds)
{
	struct launcher *l = w->l;
	double until = clock_seconds() + seconds;

	do {
		tell_reason(w, reason);
		if (l->queue_reason && l->make_room)
			l->make_room(l->record_arg, l);
		if (launcher_is_overdue(l) || !loop_sleep(l->loop, fmin(seconds, 1)))
			return false;
	} while (clock_seconds() < until);
	return true;
}

static int submit_once(struct launcher *l, struct error *err)
{
	struct slurm_server *s = l->own;
	int port = slurm_server_port(&s->launch);
	char *check = port ? job_output_port_check(port) : NULL;
	char *text = sbatch_text(s->launch.command, l->base.command, check);
	int rc = slurm_submit(l->loop, &l->job, text, s->launch.folder, s->output.path, err);

	s->may_exist = rc == 0 || err->kind == ERROR_SETUP;
	s->status = (struct slurm_status){ SLURM_QUEUED };
	s->changed_at = s->looked_at = clock_seconds();
	free(text);
	free(check);
	return rc;
}

/* A limit on submitted jobs is a queue like any other; a controller gets as long as a load does. */
static enum launch_result submit(struct wait *w, struct error *err)
{
	struct launcher *l = w->l;
	struct slurm_server *s = l->own;
	struct error why;

	error_setup(&why, "the controller does not answer");
	for (;;) {
		if ((!s->may_exist || slurm_server_cancel(l, 0)) && submit_once(l, &why) == 0)
			return LAUNCH_READY;
		if (why.kind == ERROR_INPUT ||
		    (waited(w) > l->ready_seconds && !text_mentions(why.message, "SubmitJob"))) {
			*err = why;
			return LAUNCH_HOPELESS;
		}
		if (!stay(w, why.message, fmin(0.5 + waited(w) / 2, LONGEST_PAUSE)))
			return LAUNCH_CUT_OFF;
	}
}

/* On another node, a change in the failure rate might be the node's doing and not a flag's. */
static int check_nodes(struct launcher *l, struct error *err)
{
	const struct slurm_server *s = l->own;
	struct slurm_node node;

	l->has_lost_node = l->job.nodes && text_mentions(s->status.reason, "node") &&
	                   slurm_describe(l->loop, &l->job, l->job.nodes, &node) && *node.fault;
	return l->has_lost_node
	               ? error_setup(
				 err,
				 "the node %s is %s, and trials on another could not be compared "
				 "with those so far; --resume once it is back, or start a new run",
				 l->job.nodes, node.fault)
	               : 0;
}

static bool is_queued(const struct slurm_status *status)
{
	return status->phase == SLURM_QUEUED ||
	       (status->phase == SLURM_RUNNING && text_equal(status->reason, "Prolog"));
}

static enum launch_result leave_queue(struct wait *w, struct error *err)
{
	struct launcher *l = w->l;
	struct slurm_server *s = l->own;
	bool has_written = false;

	while (is_queued(&s->status)) {
		const char *reason = s->status.reason;

		if (!stay(w, *reason && !text_equal(reason, "None") ? reason : "not yet scheduled",
		          fmin(0.02 + waited(w) / 20, 1)))
			return LAUNCH_CUT_OFF;
		job_output_copy(&s->output);
		/* Its output shows that it has begun, sooner than it is polite to ask. */
		if (s->output.copied && !has_written)
			s->changed_at = s->looked_at = 0;
		has_written = s->output.copied > 0;
		if (slurm_server_poll(l) && is_queued(&s->status) && check_nodes(l, err) < 0)
			return LAUNCH_HOPELESS;
	}
	s->changed_at = clock_seconds();
	return LAUNCH_READY;
}

/* Until the job has found its port free, what answers there may be somebody else's server. */
static bool await_port_check(struct launcher *l)
{
	struct slurm_server *s = l->own;

	while (s->status.phase == SLURM_RUNNING && slurm_server_port(&s->launch) &&
	       !s->output.port_was_free && s->looked_at - s->changed_at < PORT_CHECK_SECONDS) {
		if (!loop_sleep(l->loop, 0.05))
			return false;
		job_output_copy(&s->output);
		slurm_server_poll(l);
	}
	return true;
}

static enum launch_result settle(struct launcher *l, struct error *err)
{
	struct slurm_server *s = l->own;

	if (!await_port_check(l))
		return LAUNCH_CUT_OFF;
	if (s->status.phase != SLURM_RUNNING || s->output.port_was_taken)
		return LAUNCH_FAILED;
	if (slurm_find_server(l, err) < 0)
		return LAUNCH_HOPELESS;
	if (!l->job.nodes && *s->status.nodes)
		l->job.nodes = xstrdup(s->status.nodes);
	if (l->queue_reason)
		launcher_tell(l, "job %s runs on %s", l->job.id, s->status.nodes);
	return launcher_record_job(l, err) < 0 ? LAUNCH_HOPELESS : LAUNCH_READY;
}

enum launch_result slurm_await_turn(struct launcher *l, struct error *err)
{
	struct wait w = { l, clock_seconds() };

	l->is_queued = true;

	enum launch_result result = submit(&w, err);

	if (result == LAUNCH_READY)
		result = launcher_record_job(l, err) < 0 ? LAUNCH_HOPELESS : leave_queue(&w, err);
	l->is_queued = false;
	l->queued_seconds = waited(&w);
	if (result == LAUNCH_READY)
		result = settle(l, err);
	xreplace(&l->queue_reason, NULL);
	return result;
}
