/*
 * --slots: starting the server with more slots than the user gave it. The managed server adds
 * these edits to each start. They belong to no configuration, so no change or patch holds them.
 */
#include <stdlib.h>

#include "base/quote.h"
#include "base/term.h"
#include "base/text.h"
#include "config/setting.h"
#include "session/streams.h"
#include "session/target.h"

enum { CONTEXT_STEP = 1024 };

int64_t widen_wanted(const struct step *step)
{
	const struct session *s = step->session;

	if (step->params.resume)
		return step->settings.slots;
	if (s->target.widening.is_over)
		return 0;
	return s->params->slots > 0 ? s->params->slots : s->target.widening.slots;
}

void session_narrow(struct session *s)
{
	s->target.widening.is_over = true;
}

/* name is an option or a variable. A NULL value removes it. */
static void add_edit(struct strlist *edits, const char *name, const char *value)
{
	if (*name == '-')
		strlist_addf(edits, "%sargs:%s%s%s", value ? "" : "drop-", name, value ? " " : "",
		             text_or(value, ""));
	else
		strlist_addf(edits, "%senv:%s%s%s", value ? "" : "unset-", name, value ? "=" : "",
		             text_or(value, ""));
}

static void add_number(struct strlist *edits, const struct launch_config *base, const char *setting,
                       int64_t number)
{
	char *value = xasprintf("%lld", (long long)number);

	add_edit(edits, dialect_setting(base->dialect, setting), value);
	free(value);
}

/* Where the launch gives one context for all slots, more slots need more of it. */
static bool divides_context(const struct launch_config *base)
{
	return dialect_setting(base->dialect, "shared_context") != NULL;
}

/* Notes the context that the user's own setup has, while that is still to be seen. */
static void note_own_context(struct session *s)
{
	struct target *t = &s->target;
	const struct launch_config *base = &t->launcher->base;
	struct slots slots = streams_slots(s);
	int64_t parts = slots.share_context ? 1 : MAX(slots.count, 1);
	char *given = launch_config_get(base, dialect_setting(base->dialect, "context"));
	double total = setting_number(base->dialect, given);

	if (t->server.context) {
		t->widening.own_context = t->server.context;
		t->widening.own_total = t->server.context * parts;
	} else if (total >= 1 && total <= INT32_MAX) {
		t->widening.own_total = (int64_t)total;
		t->widening.own_context = (int64_t)total / parts;
	}
	free(given);
}

/* What a trial of this step must have; 0 if that cannot be told yet. */
static int64_t context_needed(const struct step *step)
{
	int64_t own = step->session->target.widening.own_context;
	int64_t most = streams_trial_context(step, true);

	return own && (!most || own < most) ? own : most;
}

/* For all the slots together; 0 if that cannot be told yet. */
static int64_t total_context(const struct step *step, int64_t slots)
{
	const struct target *t = &step->session->target;
	const struct launch_config *base = &t->launcher->base;
	int64_t stored = step->dir.manifest.server.context;

	if (step->params.resume && stored)
		return setting_is_on(base, dialect_setting(base->dialect, "shared_context"))
		               ? stored
		               : MIN(stored, INT32_MAX) * slots;

	/* A quarter more, so that a later step's longer prompt seldom costs another load. */
	int64_t each = context_needed(step) * 5 / 4;

	each = (each + CONTEXT_STEP - 1) / CONTEXT_STEP * CONTEXT_STEP;
	if (t->widening.own_context)
		each = MIN(each, t->widening.own_context);
	return each ? MAX(each * slots, t->widening.own_total) : 0;
}

/* Why the server cannot be given more slots, to be freed; or NULL. */
static char *obstacle(const struct target *t, const struct strlist *edits)
{
	struct launch_config launch;
	struct error err;

	if (launch_config_obstacle(&t->launcher->base))
		return xstrdup(launch_config_obstacle(&t->launcher->base));

	int rc = launcher_prepare(t->launcher, edits, &launch, &err);

	launch_config_release(&launch);
	return rc < 0 ? xstrdup(err.message) : NULL;
}

static void give_up(struct step *step, const char *why)
{
	if (!step->params.resume)
		print_message("going on with the server's own slots, and not %lld: %s",
		              (long long)widen_wanted(step), why);
	session_narrow(step->session);
}

/* Leaves the edits empty if there is nothing to do, or nothing yet. */
static void choose_edits(struct step *step, int64_t slots, struct strlist *edits)
{
	struct session *s = step->session;
	const struct target *t = &s->target;
	const struct launch_config *base = &t->launcher->base;
	char *why = NULL;

	if (!t->widening.slots)
		note_own_context(s);
	if (!t->widening.slots && !step->params.resume && streams_room(step, true) >= slots) {
		why = xstrdup("it has room for that many trials already");
	} else if (!dialect_setting(base->dialect, "slots")) {
		/* A script may hide which server it starts, until that runs. */
		if (t->server.dialect)
			why = xstrdup("qwendiag does not know how to set them on this server");
	} else if (t->server.is_serial) {
		why = xasprintf("%s answers one request at a time with this kind of model",
		                base->dialect->title);
	} else if (!divides_context(base)) {
		add_number(edits, base, "slots", slots);
	} else {
		int64_t total = total_context(step, slots);

		if (total) {
			add_number(edits, base, "slots", slots);
			add_number(edits, base, "context", total);
		}
	}
	if (edits->count)
		why = obstacle(t, edits);
	if (why) {
		strlist_release(edits);
		give_up(step, why);
	}
	free(why);
}

static bool is_wide_enough(const struct step *step, int64_t slots)
{
	const struct target *t = &step->session->target;

	if (t->widening.slots != slots)
		return false;
	if (!divides_context(&t->launcher->base))
		return true;
	return step->params.resume ? t->server.context == step->dir.manifest.server.context
	                           : t->server.context >= context_needed(step);
}

bool widen_plan(struct step *step)
{
	struct target *t = &step->session->target;
	int64_t slots = widen_wanted(step);
	struct strlist edits = { 0 };

	if (slots && is_wide_enough(step, slots))
		return false;
	if (slots)
		choose_edits(step, slots, &edits);

	bool differs = !strlist_equal(&edits, &t->managed.widening);

	strlist_release(&t->managed.widening);
	t->managed.widening = edits;
	t->widening.slots = edits.count ? slots : 0;
	t->managed.needs_restart |= differs;
	return differs;
}

/* Why a server that has started with the edits is of no use, to be freed; or NULL. */
static char *shortfall(const struct target *t)
{
	char *lack = managed_server_lacks(&t->managed, &t->managed.widening);
	bool has_arrived = !lack && (t->server.slots != 1 || t->widening.slots == 1);

	free(lack);
	return has_arrived ? NULL : xstrdup("it started, but did not take that number");
}

enum stop widen_start(struct step *step, struct error *err)
{
	struct target *t = &step->session->target;
	const struct configuration *plain = &step->runner.ctx.plain;

	if (t->widening.slots && !step->session->params->quiet) {
		char *edits = edits_describe(&t->managed.widening);

		print_message("giving the server %lld slots for these trials only (%s)",
		              (long long)t->widening.slots, edits);
		free(edits);
	}

	enum stop stop = configuration_switch(plain, &step->runner, false, err);

	/* A resumed run's new trials must be like its old ones. */
	if (!t->widening.slots || step->params.resume)
		return stop;

	char *why = stop == STOP_DONE ? shortfall(t)
	            : stop == STOP_SERVER_DOWN
	                    ? xasprintf("it would not start with so many, which "
	                                "may take too much memory; see %s/%s",
	                                step->dir.path,
	                                step->dir.manifest.launches[t->managed.launch - 1].log)
	                    : NULL;

	if (!why)
		return stop;
	give_up(step, why);
	free(why);
	widen_plan(step);
	/* The start that failed may not have freed the GPU yet. */
	return configuration_switch(plain, &step->runner, true, err);
}

void widen_hide(struct target *t)
{
	static const char *const settings[] = { "slots", "context" };

	if (!t->widening.slots || !t->seen.source)
		return;

	const struct launch_config *base = &t->launcher->base;
	struct args written = launch_config_args(base), seen = { base->dialect, t->seen.args };
	struct strlist undo = { 0 };
	struct launch_config shown;

	for (size_t i = 0; i < ARRAY_LEN(settings) && (!i || divides_context(base)); i++) {
		const char *name = dialect_setting(base->dialect, settings[i]);
		const char *value = args_get(&written, name);
		struct buf quoted = { 0 };

		if (value)
			quote_shell(&quoted, value);
		if (*name == '-')
			add_edit(&undo, name, quoted.data);
		buf_release(&quoted);
	}
	edits_change_args(&undo, &seen);
	t->seen.args = seen.words;
	launch_config_init(&shown, CONFIG_SHELL, t->seen.command);
	if (!undo.count || edits_apply(&undo, &shown, &(struct error){ 0 }) < 0)
		xreplace(&t->seen.command, NULL);
	else
		xreplace(&t->seen.command, shown.command);
	launch_config_release(&shown);
	strlist_release(&undo);
	strlist_release(&written.words);
}

int step_widen(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	int64_t slots = widen_wanted(step);

	if (!slots || s->params->dry_run)
		return 0;
	if (!step->runner.managed && t->launcher && !t->has_declined)
		step_allow_restarts(step, NULL, err);
	if (!step->runner.managed)
		give_up(step, t->has_declined ? "that takes a restart, which --yes would allow"
		                              : "qwendiag cannot restart this server");

	bool restarts = step->runner.managed && widen_plan(step);

	if (step->params.resume && t->widening.slots != slots)
		return error_input(
			err,
			"this run gave the server %lld slots, and its trials must all be "
			"alike; let qwendiag restart the server, with --yes, or start a "
			"new run",
			(long long)slots);
	if (restarts && (step_create_dir(step, err) < 0 || step_start_server(step, err) < 0))
		return -1;
	streams_settle(step);
	return restarts;
}
