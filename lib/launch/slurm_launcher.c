#include "launch/slurm_launcher.h"

#include <event2/util.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "config/command.h"
#include "config/placeholder.h"
#include "config/sbatch_script.h"
#include "http/listener.h"

enum {
	MINUTE = 60,
	LONGEST_PAUSE = 30,
	CANCEL_SECONDS = 120,    /* Slurm kills after 30 seconds, and then runs its epilog */
	LAG_SECONDS = 10,        /* from a closed port until Slurm shows why */
	DEAD_NODE_SECONDS = 420, /* Slurm gives a silent node 5 minutes */
	REFUSAL_SECONDS = 2,     /* a node that is alive refuses a connection sooner */
};

/* The controller serves everybody on the cluster. */
static double pause_after(double seconds)
{
	return fmin(0.1 + seconds / 3, LONGEST_PAUSE);
}

/* False if Slurm does not answer. */
static bool look(struct launcher *l)
{
	struct slurm_server *s = l->own;
	bool has_run = s->status.phase != SLURM_QUEUED;
	bool answers = s->status.phase > SLURM_ENDING || slurm_look(l->loop, &l->job, &s->status);

	s->looked_at = clock_seconds();
	s->changed_at = s->changed_at ? s->changed_at : s->looked_at;
	job_output_copy(&s->output);
	/* An administrator can requeue any job. */
	if ((has_run && s->status.phase == SLURM_QUEUED) ||
	    (s->status.phase == SLURM_FORGOTTEN && s->output.was_ended_by_slurm))
		s->status.phase = SLURM_EVICTED;
	return answers;
}

bool slurm_server_poll(struct launcher *l)
{
	const struct slurm_server *s = l->own;

	return clock_seconds() - s->looked_at >= pause_after(s->looked_at - s->changed_at) &&
	       look(l);
}

bool slurm_server_cancel(struct launcher *l, double seconds)
{
	struct slurm_server *s = l->own;
	double began = clock_seconds();
	bool is_told = false;

	while (s->may_exist) {
		is_told = is_told || slurm_cancel(l->loop, &l->job);
		s->may_exist = !is_told || !slurm_is_gone(l->loop, &l->job);
		if (s->may_exist && (clock_seconds() - began >= seconds ||
		                     !loop_linger(l->loop, pause_after(clock_seconds() - began))))
			break;
	}
	/* Once it has been told, Slurm sees to the rest. */
	s->may_exist &= !is_told;
	return !s->may_exist;
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct slurm_server *s = l->own;

	(void)edits;
	xreplace(&l->job.id, NULL);
	if (s->cancelled_id)
		return error_input(err, "job %s was cancelled, so no other is submitted",
		                   s->cancelled_id);
	launch_config_release(&s->launch);
	launch_config_copy(&s->launch, launch);
	if (slurm_check_reach(l, err) < 0)
		return -1;
	return job_output_open(&s->output, l->job.name, &l->log, l->loop, err);
}

static void stop(struct launcher *l)
{
	struct slurm_server *s = l->own;
	char *path = job_output_path(l->job.name);

	slurm_server_cancel(l, CANCEL_SECONDS);
	job_output_close(&s->output);
	/* That of a killed run was never opened. */
	unlink(path);
	free(path);
}

static void describe_end(const struct launcher *l, struct buf *how)
{
	const struct slurm_server *s = l->own;
	const struct slurm_status *status = &s->status;

	if (status->phase == SLURM_FORGOTTEN) {
		buf_addf(how, "ended with job %s, which Slurm no longer knows", l->job.id);
		return;
	}
	proc_describe_exit(how, status->code);
	buf_addf(how, " (job %s on %s: %s)", l->job.id, status->host, status->state);
	if (text_equal(status->state, "COMPLETED") && l->loading)
		buf_adds(how, "; a job ends with its script, so keep the server in the foreground");
	else if (!l->log.written && s->output.port_was_free)
		buf_adds(how, "; if the script sends its output to a file, look there");
	else if (!l->log.written)
		buf_adds(how, "; the node may not see this folder");
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	struct slurm_server *s = l->own;

	if (l->job.id)
		slurm_server_poll(l);
	if (s->status.phase <= SLURM_ENDING)
		return false;
	describe_end(l, how);
	return true;
}

/* How long Slurm may take to show why a trial was cut. 0 if the server is still there. */
static double time_to_show(struct launcher *l)
{
	double asked_at = clock_seconds();

	if (l->loading || launcher_answers(l))
		return 0;
	return clock_seconds() - asked_at < REFUSAL_SECONDS ? LAG_SECONDS : DEAD_NODE_SECONDS;
}

static void await_verdict(struct launcher *l)
{
	const struct slurm_server *s = l->own;
	double patience = time_to_show(l), began = clock_seconds();

	for (;;) {
		bool answers = look(l);
		double waited = clock_seconds() - began;
		double limit = s->status.phase == SLURM_ENDING ? DEAD_NODE_SECONDS
		               : !answers && patience          ? fmax(l->ready_seconds, patience)
		                                               : patience;

		if (s->status.phase > SLURM_ENDING || waited >= limit ||
		    !loop_sleep(l->loop, pause_after(waited)))
			return;
	}
}

static const char *eviction(const char *state)
{
	return text_equal(state, "PREEMPTED")              ? "was pre-empted"
	       : text_is_one_of(state, "TIMEOUT DEADLINE") ? "reached its time limit"
	       : text_ends(state, "_FAIL")                 ? "lost its node"
	       : text_equal(state, "CANCELLED")            ? "was cancelled"
	                                                   : "was stopped by Slurm";
}

static bool lost_its_port(struct launcher *l, struct buf *how)
{
	const struct slurm_server *s = l->own;
	bool can_move = placeholder_is_in(l->base.command, "{port}");

	if (!l->loading || !(s->output.port_was_taken || (s->output.could_not_bind && can_move)))
		return false;
	buf_addf(how, "job %s found port %d taken on %s%s", l->job.id,
	         slurm_server_port(&s->launch), s->status.host,
	         can_move ? "" : " (write {port} for it in the script)");
	l->port = listener_spare_port();
	return true;
}

/* #SBATCH --signal=TERM@120 ends a server before its job's time is up. Slurm may be a minute early.
 */
static bool was_warned_of_limit(const struct launcher *l)
{
	const struct slurm_status *status = &((struct slurm_server *)l->own)->status;
	char *signal = sbatch_option(l->base.command, "--signal", 0);
	const char *at = signal ? strchr(signal, '@') : NULL;
	bool was = signal && !l->loading && status->phase <= SLURM_ENDED &&
	           status->seconds_left <= (at ? strtod(at + 1, NULL) : MINUTE) + MINUTE &&
	           !launcher_answers(l);

	free(signal);
	return was;
}

static bool was_evicted(struct launcher *l, struct buf *how)
{
	struct slurm_server *s = l->own;

	if (!l->job.id)
		return false;
	await_verdict(l);
	if (was_warned_of_limit(l)) {
		buf_addf(how, "job %s was signalled for its time limit", l->job.id);
		return true;
	}
	xreplace(&s->cancelled_id, s->status.phase == SLURM_CANCELLED ? l->job.id : NULL);
	if (!s->cancelled_id && s->status.phase != SLURM_EVICTED &&
	    !(s->status.phase == SLURM_ENDING && s->output.was_ended_by_slurm))
		return lost_its_port(l, how);
	buf_addf(how, "job %s %s", l->job.id, eviction(s->status.state));
	return true;
}

static void catch_up(struct launcher *l)
{
	job_output_copy(&((struct slurm_server *)l->own)->output);
}

static void inherit(struct launcher *l, const struct launch_config *launch)
{
	(void)launch;
	((struct slurm_server *)l->own)->may_exist = true;
}

static int check_cancelled(struct launcher *l, struct error *err)
{
	if (slurm_server_cancel(l, 0))
		return 0;
	return error_setup(err,
	                   "Slurm does not answer, so a job may be left; --resume cancels it, and "
	                   "so does 'scancel --name %s'",
	                   l->job.name);
}

static void release(struct launcher *l)
{
	struct slurm_server *s = l->own;

	job_output_close(&s->output);
	launch_config_release(&s->launch);
	free(s->cancelled_id);
	free(s);
}

static char *new_job_name(void)
{
	unsigned long long draw;

	evutil_secure_rng_get_bytes(&draw, sizeof(draw));
	return xasprintf("qwendiag-%012llx", draw >> 16);
}

struct launcher *launcher_for_slurm(struct loop *loop, const char *script, const char *script_name,
                                    struct error *err)
{
	static const struct launcher_kind kind = {
		.start = start,
		.await_turn = slurm_await_turn,
		.has_ended = has_ended,
		.was_evicted = was_evicted,
		.catch_up = catch_up,
		.stop = stop,
		.inherit = inherit,
		.restore = check_cancelled,
		.release = release,
	};
	char *text = command_repair(script, err);

	if (!text || sbatch_check(text, err) < 0) {
		free(text);
		return NULL;
	}

	struct launcher *l = launcher_new(&kind, xcalloc(1, sizeof(struct slurm_server)), loop);
	char *folder = sbatch_option(text, "--chdir", 'D');

	launch_config_init(&l->base, CONFIG_SHELL, text);
	l->base.is_job = true;
	l->base.script = xstrdup(script_name);
	l->base.folder = folder ? path_absolute(folder) : NULL;
	launch_config_guess_dialect(&l->base);
	l->url = launch_config_url(&l->base);
	l->job = (struct slurm_job){ new_job_name(),
		                     .cluster = sbatch_option(text, "--clusters", 'M') };
	free(folder);
	free(text);
	return l;
}
