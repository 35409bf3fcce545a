/* -j auto: as many trials at once as the server has room for. */
#include "session/streams.h"

#include <stdlib.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "config/setting.h"
#include "launch/container_launcher.h"

/* An assumption, as in docs/statistics.md: each stream slows the others by this much. */
#define SLOWING_PER_STREAM 0.08

enum { LEAST_SAVING_SECONDS = 60 };

/* A server may be running that its files no longer describe. */
static const struct launch_config *running_launch(struct session *s)
{
	const struct launcher *l = s->target.launcher;

	return l && (l->mismatch || launcher_drift(l)) && !l->touched ? &s->target.unknown_launch
	                                                              : session_launch_config(s);
}

static bool shows_every_option(const struct launch_config *launch)
{
	struct strlist gaps = { 0 };
	bool is_whole = launch->kind != CONFIG_UNSEEN && launch_config_gaps(launch, &gaps);

	strlist_release(&gaps);
	return is_whole;
}

/* 0 if it is not known, or if the server is left to choose. */
static int64_t launched_slots(const struct launch_config *launch, const struct dialect *dialect)
{
	const char *option = dialect_setting(dialect, "slots");

	if (!option || launch_config_doubts(launch, option))
		return 0;

	char *value = launch_config_get(launch, option);
	double count = value ? setting_number(dialect, value)
	               : shows_every_option(launch)
	                       ? json_number(dialect_get(dialect, "slots"), "default", 0)
	                       : 0;

	free(value);
	return count >= 1 ? (int64_t)MIN(count, CONCURRENCY_MAX) : 0;
}

struct slots streams_slots(struct session *s)
{
	const struct target *t = &s->target;
	const struct launch_config *launch = running_launch(s);
	const struct dialect *dialect = t->server.dialect ? t->server.dialect : launch->dialect;
	const char *sharing = dialect_setting(dialect, "shared_context");
	int64_t given = t->widening.slots ? t->widening.slots : launched_slots(launch, dialect);
	struct slots slots = { t->server.slots ? t->server.slots : given };

	/* No route shows this. Slots that the server chose by itself always share. */
	if (sharing && slots.count != 1) {
		char *value = launch_config_get(launch, sharing);

		slots.share_context = given != slots.count || !shows_every_option(launch) ||
		                      launch_config_doubts(launch, sharing) ||
		                      (value && !setting_is_off(launch, sharing));
		free(value);
	}
	return slots;
}

static int64_t trial_context(const struct step *step, const struct strlist *edits, bool may_ask)
{
	const struct target *t = &step->session->target;
	struct server unstarted = { session_launch_config(step->session)->dialect };
	struct configuration config;
	int64_t most = 0;

	configuration_init(&config, NULL, edits);
	for (size_t i = 0; i < plan_runnable(&step->plan); i++) {
		const cJSON *patches[] = { step->settings.set, config.patch, NULL };
		int64_t tokens =
			task_most_tokens(plan_pick(&step->plan, i), patches,
		                         t->server.dialect ? &t->server : &unstarted,
		                         may_ask && t->server.dialect ? target_endpoint(t) : NULL);

		most = tokens ? MAX(most, tokens) : 0;
		if (!most)
			break;
	}
	configuration_release(&config);
	return most;
}

int64_t streams_trial_context(const struct step *step, bool may_ask)
{
	const struct manifest *manifest = &step->dir.manifest;
	int64_t most = trial_context(step, NULL, may_ask);

	for (size_t i = 0; i < manifest->sweep_count && most; i++) {
		int64_t tokens = trial_context(step, &manifest->sweep[i].edits, may_ask);

		most = tokens ? MAX(most, tokens) : 0;
	}
	return most;
}

int64_t streams_room(const struct step *step, bool may_ask)
{
	struct slots slots = streams_slots(step->session);

	if (slots.share_context) {
		int64_t each = streams_trial_context(step, may_ask);

		slots.count =
			each ? MIN(slots.count, step->session->target.server.context / each) : 1;
	}
	return MAX(slots.count, 1);
}

static void explain(const struct step *step, bool may_ask)
{
	const struct server *server = &step->session->target.server;
	struct slots slots = streams_slots(step->session);
	long long streams = step->settings.concurrency, count = slots.count;

	if (!count) {
		print_message("playing 1 trial at a time, since this server does not show how many "
		              "it can answer at once; if you know, give that number with -j");
	} else if (streams == MIN(count, AUTO_STREAMS_MAX)) {
		print_message("playing %lld trial%s at a time, since the server has %s%lld slot%s",
		              streams, plural(streams), count > streams ? "at least " : "", streams,
		              plural(streams));
	} else {
		int64_t each = streams_trial_context(step, may_ask);

		print_message("playing %lld trial%s at a time: the server's %lld slots may share a "
		              "context of %s tokens, and a trial can take %s; a lower limit on "
		              "replies, such as --set max_tokens=8000, may let more fit",
		              streams, plural(streams), count, format_count(server->context).s,
		              each ? format_count(each).s : "all of it");
	}
}

void streams_settle(struct step *step)
{
	const struct session *s = step->session;
	bool may_ask = !s->params->dry_run;

	if (step->params.resume)
		return;
	step->settings.slots = s->target.widening.slots;
	if (!step->settings.fills_slots)
		return;

	int64_t streams = streams_room(step, may_ask);

	step->settings.concurrency = MIN(streams, AUTO_STREAMS_MAX);
	/* With slots still to be added, this number may not be the last. */
	if (s->params->quiet || step->session->told_streams == step->settings.concurrency ||
	    (widen_wanted(step) && !s->target.may_restart))
		return;
	step->session->told_streams = step->settings.concurrency;
	explain(step, may_ask);
}

static double throughput(int64_t streams)
{
	return (double)streams / (1 + SLOWING_PER_STREAM * (double)(streams - 1));
}

char *step_streams_advice(struct step *step, double seconds)
{
	if (step->settings.fills_slots || step->params.resume || !(seconds > LEAST_SAVING_SECONDS))
		return NULL;

	int64_t room = streams_room(step, false), streams = MIN(room, AUTO_STREAMS_MAX);
	double with_auto = seconds * throughput(step->settings.concurrency) / throughput(streams);

	if (seconds - with_auto < LEAST_SAVING_SECONDS)
		return NULL;
	return xasprintf("with -j auto the server would answer %lld trials at once, which on a GPU "
	                 "may cut %s to about %s",
	                 (long long)streams, format_seconds(seconds).s,
	                 format_seconds(with_auto).s);
}
