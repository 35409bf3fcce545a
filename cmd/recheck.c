#include "recheck.h"

/* Trials of one row, one at a time, up to the first that passes or the first that fails. */
struct probe {
	const struct summary *summary;
	struct order order;
	bool wants_pass, is_playing;
	int64_t most, played, passed, failed;
};

static bool next_order(void *arg, struct order *order)
{
	struct probe *p = arg;

	if (p->is_playing)
		return false;
	p->is_playing = true;
	p->order.number++;
	*order = p->order;
	return true;
}

static bool take_trial(void *arg, const struct trial *trial)
{
	struct probe *p = arg;

	p->is_playing = false;
	if (summary_counts_as_failure(p->summary, trial->finding.mode))
		p->failed++;
	else if (!summary_ends_early(p->summary, trial->finding.mode))
		p->passed++;
	return ++p->played < p->most && !(p->wants_pass ? p->passed : p->failed);
}

static enum stop play(struct recheck *r, const struct row *row, struct probe *p, cJSON *record,
                      struct error *err)
{
	struct lab *lab = &r->session->lab;
	struct rundir *dir = lab->dir;
	int64_t tokens_before = lab->tokens_used;
	struct strlist edits = { 0 };
	struct variant variant;

	json_strings(json_array(row->sweep, "edits"), &edits);
	variant_init(&variant, row->config, &edits);
	p->summary = r->summary;
	p->order = (struct order){ plan_find(&r->session->plan, row->name),
		                   (int64_t)row->outcomes.len, row->sweep ? &variant : NULL };
	lab->dir = NULL;

	enum stop stop = lab_run(lab, (struct schedule){ next_order, take_trial, p }, err);

	lab->dir = dir;
	lab->refused = NULL;
	json_set_integer(record, "tokens",
	                 json_integer(record, "tokens", 0) + lab->tokens_used - tokens_before);
	variant_release(&variant);
	strlist_release(&edits);
	return stop;
}

static int64_t launch_now(const struct recheck *r)
{
	return r->session->lab.host ? r->session->lab.host->launch : 0;
}

static enum stop play_control(struct recheck *r, cJSON *record, struct error *err)
{
	struct probe p = { .wants_pass = true, .most = STREAK_LONG };
	int64_t launch = launch_now(r);

	stage_notice(&r->session->lab.stage,
	             "every trial failed; playing %s again to see whether the server has gone bad",
	             r->control->title);

	enum stop stop = play(r, r->control, &p, record, err);

	if (stop == STOP_DONE && launch_now(r) == launch) {
		json_set_string(record, "control", r->control->title);
		json_set_bool(record, "control_passed", p.passed);
	}
	return stop;
}

static enum stop restart(struct recheck *r, const char *why, struct error *err)
{
	struct lab *lab = &r->session->lab;

	stage_notice(&lab->stage, "restarting the server %s", why);
	return lab_restart(lab, err);
}

static enum stop try_restart(struct recheck *r, const struct row *row, cJSON *record,
                             struct error *err)
{
	struct probe p = { .most = STREAK_SHORT };
	enum stop stop = restart(r, "to see whether that cures the failures", err);

	if (stop == STOP_DONE)
		stop = play(r, row, &p, record, err);
	if (p.passed || p.failed)
		json_set_integer(record, "passed_after_restart", p.passed);
	if (stop != STOP_DONE)
		return stop;
	if (!p.passed && row->course.kind == COURSE_FROM_FIRST)
		r->futile_launch = launch_now(r);
	else if (p.failed && summary_trials_left(r->summary))
		stop = restart(r, "once more, so that the next trials meet a healthy one", err);
	if (p.passed) {
		r->control = row;
		r->control_launch = launch_now(r);
	}
	return stop;
}

static bool may_restart(struct recheck *r, const struct row *row, struct error *err)
{
	struct session *s = r->session;

	if (row->course.kind == COURSE_STEADY || lab_out_of_budget(&s->lab))
		return false;
	if (s->options->yes)
		session_allow_restarts(s, NULL, err);
	/* A server that fails everything must not cost a restart for each scenario. */
	return s->lab.host && (!r->futile_launch || r->futile_launch != launch_now(r));
}

void recheck_note(struct recheck *r, const struct trial *trial)
{
	bool failed = summary_counts_as_failure(r->summary, trial->finding.mode);

	if (summary_ends_early(r->summary, trial->finding.mode))
		return;
	streak_add(&r->failures, failed);
	if (!failed) {
		r->control = summary_row_of(r->summary, trial);
		r->control_launch = trial->launch;
		r->futile_launch = 0;
	}
}

bool recheck_is_due(const struct recheck *r)
{
	return r->failures.length >=
	       (r->summary->settings.trials >= STREAK_SHORT ? 1 : STREAK_LONG);
}

enum stop recheck_row(struct recheck *r, const struct row *row, struct error *err)
{
	struct rundir *dir = &r->session->dir;
	int64_t in_a_row = r->failures.length;

	if (!recheck_is_due(r))
		return STOP_DONE;
	r->failures.length = 0;
	course_review(r->summary);

	int64_t from = row->course.open_from;
	bool needs_control = row->totals.failed == row->totals.trials && in_a_row >= STREAK_SHORT &&
	                     row->course.kind != COURSE_INHERITED && r->control &&
	                     r->control_launch == launch_now(r);

	if (!from || (!needs_control && row->course.kind == COURSE_STEADY))
		return STOP_DONE;

	cJSON *record = json_push_to(dir->manifest, "rechecks", json_new_object());

	json_set_string(record, "scenario", row->name);
	if (row->sweep)
		json_set_string(record, "config", row->config);
	json_set_integer(record, "from", from);

	enum stop stop = needs_control ? play_control(r, record, err) : STOP_DONE;

	course_review(r->summary);
	if (stop == STOP_DONE && may_restart(r, row, err))
		stop = try_restart(r, row, record, err);
	course_review(r->summary);
	return stop == STOP_DONE && rundir_save_manifest(dir, err) < 0 ? STOP_ERROR : stop;
}
