/* The log and the servers, as a search sees them and as the user does. */
#include "base/text.h"
#include "base/units.h"
#include "bisect/dispatch.h"

enum { GUESSED_TRIAL_SECONDS = 20, MOST_DESCRIBED = 3 };

static struct fleet_trial view_of(const struct dispatch *d, const struct logged_trial *entry,
                                  const struct fleet_trial *before)
{
	static const enum fleet_state states[] = {
		[LOGGED_RUNNING] = FLEET_RUNNING,    [LOGGED_PASSED] = FLEET_PASSED,
		[LOGGED_FAILED] = FLEET_FAILED,      [LOGGED_ENDED_EARLY] = FLEET_UNJUDGED,
		[LOGGED_SET_ASIDE] = FLEET_UNJUDGED,
	};

	if (entry->state == LOGGED_LOST || entry->slot >= settings_servers(&d->step->settings))
		return (struct fleet_trial){ FLEET_LOST };
	/* There may be thousands of versions to look a label up in. */
	return (struct fleet_trial){ states[entry->state],
		                     before->ended ? before->config
		                                   : d->director->number_of(d->arg, entry->config),
		                     (int)entry->slot, entry->launch, entry->ended };
}

static struct search_costs measure_costs(const struct dispatch *d)
{
	const struct manifest *manifest = &d->step->dir.manifest;
	struct trial_counts all = trial_log_count(d->log, (struct trial_filter){ 0 });
	double trial = all.trials ? all.seconds / (double)all.trials : GUESSED_TRIAL_SECONDS;

	return (struct search_costs){ trial / (double)d->step->settings.concurrency,
		                      manifest_start_seconds(manifest,
		                                             (int64_t)manifest->launch_count) +
		                              d->prepare_seconds };
}

struct fleet_view dispatch_view(struct dispatch *d)
{
	while (d->count < d->log->count)
		(void)PUSH(d->trials, d->count);
	for (size_t i = d->first; i < d->log->count; i++)
		d->trials[i] = view_of(d, &d->log->entries[i], &d->trials[i]);
	for (int slot = 0; slot < settings_servers(&d->step->settings); slot++) {
		const struct lane *lane = &d->lanes[slot];
		const struct managed_server *server =
			lane->server ? lane->server->runner->managed : NULL;
		bool is_loading = lane->state == LANE_LOADING;

		d->slots[slot] =
			(struct fleet_slot){ server && lane->server->is_retired, is_loading,
			                     server && (is_loading || !server->needs_restart)
			                             ? lane->config
			                             : FLEET_OTHER,
			                     server ? server->launch : 0 };
	}
	return (struct fleet_view){ d->first ? d->trials + d->first : d->trials,
		                    d->log->count - d->first,
		                    d->slots,
		                    settings_servers(&d->step->settings),
		                    d->step->settings.concurrency,
		                    measure_costs(d) };
}

static void describe_lane(const struct lane *lane, struct buf *line)
{
	const char *label = lane_configuration(lane)->label;
	struct tally tally =
		trial_log_count(lane->dispatch->log, (struct trial_filter){ label }).tally;
	int len = strspn(label, "0123456789abcdef") >= 40 ? SHORT_COMMIT_ID : (int)strlen(label);
	const char *reason = lane->server->runner->managed->launcher->queue_reason;

	if (reason)
		buf_addf(line, " · %.*s is queued (%s)", len, label, reason);
	else if (lane->state == LANE_LOADING)
		buf_addf(line, " · starting %.*s", len, label);
	else if (lane->state == LANE_PLAYING)
		buf_addf(line, " · %.*s: %lld/%lld failed", len, label, (long long)tally.failed,
		         (long long)tally.trials);
}

void dispatch_describe(const struct dispatch *d, struct buf *line)
{
	int count = dispatch_fleet(d)->count, playing = 0, loading = 0;

	for (const struct lane *lane = d->lanes; lane < d->lanes + count; lane++) {
		playing += lane->state == LANE_PLAYING;
		loading += lane->state == LANE_LOADING;
		if (count <= MOST_DESCRIBED && lane->state >= LANE_LOADING)
			describe_lane(lane, line);
	}
	if (count > MOST_DESCRIBED)
		buf_addf(line, " · %d server%s playing, %d starting", playing, plural(playing),
		         loading);
}

void dispatch_add_findings(const struct fleet_view *view, int odd, struct strlist *findings)
{
	struct tally own, others;

	for (int slot = 0; slot < view->slot_count; slot++)
		if (view->slots[slot].is_retired)
			strlist_addf(
				findings,
				"Server %d could not run what the others could, and was left out. "
				"See its last log.",
				slot);
	if (odd < 0)
		return;
	fleet_compare(view, odd, &own, &others);
	strlist_addf(findings,
	             "Server %d fails more often than the others with the same setup: %lld/%lld "
	             "trials, against %lld/%lld. Suspect its GPU or its machine.",
	             odd, (long long)own.failed, (long long)own.trials, (long long)others.failed,
	             (long long)others.trials);
}
