#include "trial/managed_server.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"

enum { MOST_EVICTIONS = 5 };

/* Without a plan the directory is no run, and a first launch that fails leaves only its log. */
static void save(const struct managed_server *m)
{
	struct error next_trial_reports_it;

	if (m->dir->manifest.has_plan)
		rundir_save_manifest(m->dir, &next_trial_reports_it);
}

int managed_server_recognise(struct managed_server *m, bool changed, double deadline,
                             struct error *err)
{
	char *before = xstrdup(m->model ? m->model : m->server->model);
	double left = deadline ? fmax(deadline - clock_seconds(), 0) + 0.1 : INFINITY;
	struct server_query query = {
		.model = m->server->router ? before
		         : changed         ? NULL
		                           : m->model,
		.favoured = before,
		.load_seconds = fmin(m->launcher->ready_seconds, left),
		.log = &m->launcher->log.tail,
	};
	struct server now = { 0 };
	int rc = server_identify(&now, m->endpoint, &query, err);

	if (now.load_log)
		launcher_give_up(m->launcher, now.load_log, err);
	if (rc == 0) {
		server_release(m->server);
		*m->server = now;
	} else {
		server_release(&now);
	}
	free(before);
	return rc;
}

/* To be released. */
static struct strlist all_edits(const struct managed_server *m)
{
	struct strlist edits = { 0 };

	strlist_extend(&edits, &m->widening);
	strlist_extend(&edits, &m->edits);
	return edits;
}

static bool is_first_start(const struct managed_server *m)
{
	const struct manifest *manifest = &m->dir->manifest;

	for (int64_t i = 0; i < m->launch - 1; i++)
		if (manifest->launches[i].slot == m->launcher->slot)
			return false;
	return !m->server->dialect;
}

static void note_eviction(struct managed_server *m, const char *how)
{
	m->evictions++;
	if (m->launch)
		xreplace(&m->dir->manifest.launches[m->launch - 1].evicted, how);
	launcher_tell(m->launcher, "%s, which counts as no failure", how);
}

bool managed_server_was_evicted(struct managed_server *m)
{
	struct buf how = { 0 };
	bool was = launcher_was_evicted(m->launcher, &how);

	if (was) {
		note_eviction(m, how.data);
		save(m);
	}
	buf_release(&how);
	return was;
}

static double to_milliseconds(double seconds)
{
	return round(seconds * 1000) / 1000;
}

static enum launch_result launch(struct managed_server *m, double deadline, struct error *err)
{
	static const char *const outcomes[] = {
		[LAUNCH_READY] = "ready",     [LAUNCH_FAILED] = "failed",
		[LAUNCH_CUT_OFF] = "cut-off", [LAUNCH_HOPELESS] = "cut-off",
		[LAUNCH_EVICTED] = "cut-off",
	};
	struct manifest *manifest = &m->dir->manifest;
	struct launch_record *record = PUSH(manifest->launches, manifest->launch_count);
	double started_at = clock_seconds();

	m->launch = (int64_t)manifest->launch_count;
	m->gave_way = false;
	record->config = xstrdup(m->label);
	record->log = xasprintf("logs/launch-%lld.log", (long long)m->launch);
	record->slot = m->launcher->slot;
	record->is_first = is_first_start(m);
	save(m);

	char *path = path_join(m->dir->path, record->log);
	struct strlist edits = all_edits(m);
	enum launch_result result = launcher_start(m->launcher, &edits, path, deadline, err);

	if (result == LAUNCH_EVICTED)
		note_eviction(m, err->message);
	if (result == LAUNCH_READY &&
	    managed_server_recognise(m, m->edits.count > 0, deadline, err) < 0)
		result = loop_signal(m->launcher->loop) || (deadline && clock_seconds() >= deadline)
		                 ? LAUNCH_CUT_OFF
		         : managed_server_was_evicted(m) ? LAUNCH_EVICTED
		                                         : LAUNCH_FAILED;
	observation_release(&m->seen);
	if (result == LAUNCH_READY && edits.count)
		observe(&m->seen, m->server, m->endpoint, &m->launcher->log);
	if (result == LAUNCH_FAILED && m->launcher->log.written)
		error_append(err, "\n  the whole log is %s", path);
	/* Other servers' launches may have moved the list meanwhile. */
	record = &manifest->launches[m->launch - 1];
	record->outcome = xstrdup(outcomes[result]);
	record->seconds =
		to_milliseconds(clock_seconds() - started_at - m->launcher->queued_seconds);
	record->queued_seconds = to_milliseconds(m->launcher->queued_seconds);
	record->job = xstrdup(m->launcher->job.id);
	record->node = record->job ? xstrdup(m->launcher->job.nodes) : NULL;
	record->error = result == LAUNCH_FAILED ? xstrdup(err->message) : NULL;
	save(m);
	strlist_release(&edits);
	free(path);
	return result;
}

/* A time limit that is shorter than a load and a trial would have jobs submitted for ever. */
static enum launch_result launch_until_kept(struct managed_server *m, double deadline,
                                            struct error *err)
{
	while (m->evictions < MOST_EVICTIONS) {
		enum launch_result result = launch(m, deadline, err);

		if (result != LAUNCH_EVICTED)
			return result;
	}
	error_setup(err, "%d jobs in a row ended before a trial did; in the end, %s", m->evictions,
	            text_or(m->launch ? m->dir->manifest.launches[m->launch - 1].evicted : NULL,
	                    "one was stopped"));
	return LAUNCH_HOPELESS;
}

enum stop managed_server_start(struct managed_server *m, bool tries_twice, double deadline,
                               struct error *err)
{
	enum launch_result result = launch_until_kept(m, deadline, err);

	if (result == LAUNCH_FAILED && tries_twice)
		result = launch_until_kept(m, deadline, err);
	m->needs_restart |= result == LAUNCH_CUT_OFF;
	if (result == LAUNCH_CUT_OFF)
		return loop_signal(m->launcher->loop) ? STOP_INTERRUPTED : STOP_BUDGET;
	if (result == LAUNCH_HOPELESS)
		return STOP_ERROR;
	return result == LAUNCH_READY ? STOP_DONE : STOP_SERVER_DOWN;
}

char *managed_server_lacks(const struct managed_server *m, const struct strlist *edits)
{
	const struct launch_config *base = &m->launcher->base;
	struct launch_config changed, started;
	struct strlist all = all_edits(m);
	struct error ignored;

	launch_config_copy(&changed, base);
	launch_config_copy(&started, base);

	bool applies = edits_apply(edits, &changed, &ignored) == 0 &&
	               edits_apply(&all, &started, &ignored) == 0;
	char *why = applies ? observation_lacks(&m->seen, base, &changed, &started) : NULL;

	if (why)
		xtake(&why, xasprintf("the flip did not arrive: %s does not show the change of %s",
		                      m->seen.source, why));
	launch_config_release(&changed);
	launch_config_release(&started);
	strlist_release(&all);
	return why;
}

void managed_server_explain_death(struct managed_server *m, struct buf *how)
{
	enum { LOOKS = 5 };

	/* A process closes its port a moment before it is seen to end. */
	for (int i = 0; i < LOOKS && !launcher_has_ended(m->launcher, how); i++)
		loop_sleep(m->launcher->loop, 0.1);
	if (m->launch)
		xreplace(&m->dir->manifest.launches[m->launch - 1].died,
		         how->len ? how->data : "stopped answering");
	save(m);
}

void managed_server_release(struct managed_server *m)
{
	observation_release(&m->seen);
	free(m->label);
	strlist_release(&m->edits);
	strlist_release(&m->widening);
}
