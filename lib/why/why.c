#include "why/why.h"

#include <stdlib.h>
#include <string.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "session/earlier_run.h"
#include "why/investigation.h"

enum { DEFAULT_REPLAYS = 30, DEFAULT_SEED = 1 };

static void warn_of_translation(const struct step *step)
{
	struct strlist warnings = { 0 };

	step_doubt_fields(step, protocol_default(), &warnings);
	for (size_t i = 0; i < warnings.count; i++)
		print_message("warning: for raw tokens, %s", warnings.items[i]);
	strlist_release(&warnings);
}

static int prepare(struct investigation *inv, struct step *step, struct earlier_run *subject,
                   const struct why_params *params, struct error *err)
{
	if (earlier_run_open(subject, params->subject, err) < 0 ||
	    earlier_run_lend_server(subject, step, err) < 0)
		return -1;
	step->params.scenarios = subject->scenario;
	if (step_load(step, "", err) < 0 || earlier_run_connect(subject, step, err) < 0 ||
	    step_check_runnable(step, err) < 0)
		return -1;
	/* Seeds let one reply be had again: whole, or from a cold cache. */
	step->settings.seed = step->params.seed >= 0 ? step->params.seed : DEFAULT_SEED;
	*inv = (struct investigation){
		.found = inv->found,
		.runner = &step->runner,
		.plan = &step->plan,
		.saved = subject->saved.request ? &subject->saved : NULL,
		.most_replays = step->params.trials > 0 ? step->params.trials : DEFAULT_REPLAYS,
		.max_tokens = MAX(params->max_tokens, 0),
		.own_seed = request_seed(step->plan.scenarios[0]->doc, -1),
	};
	investigation_prepare(inv);
	if (inv->found->route.api)
		warn_of_translation(step);
	return 0;
}

static void describe_progress(void *arg, struct buf *line)
{
	const struct investigation *inv = arg;
	double seconds = clock_seconds() - inv->runner->started_at;

	buf_addf(line, "%s · %s of at most %s replays", format_seconds(seconds).s,
	         format_count(inv->found->replays).s, format_count(inv->wanted_replays).s);
	if (inv->found->replays)
		buf_addf(line, " · about %s each",
		         format_seconds(seconds / (double)inv->found->replays).s);
}

static int run_replays(struct investigation *inv, struct step *step, struct why_result *result,
                       struct error *err)
{
	step_show_progress(step, describe_progress, inv);

	enum stop stop = investigation_run(inv, err);
	enum layer layer = inv->found->verdict.layer;
	enum mode logged = step->plan.scenarios[0]->logged_mode;

	step_hide_progress(step);
	if (stop == STOP_ERROR && !inv->found->replays)
		return -1;
	if (stop >= STOP_SERVER_DOWN)
		print_message("%s", err->message);
	investigation_conclude(inv);
	if (logged != MODE_OK && result->failure.request && result->mode != logged)
		print_message(
			"warning: the log's stall was %s, but its replay fails as %s, which may "
			"be another fault",
			modes[logged].name, modes[result->mode].name);
	result->stop = stop;
	result->access = step_access(step);
	result->access.is_foreign = step->server_from && step->server_from->is_foreign &&
	                            step->session->target.endpoint.from_file;
	result->context = step->params.context;
	if (result->failure.request && layer != LAYER_REQUEST && layer != LAYER_TRANSPORT)
		result->scenario_to_bisect = step->plan.scenarios[0]->source;
	return 0;
}

int why_run(struct session *s, const struct step_params *step_params,
            const struct why_params *params, struct why_result *result, struct error *err)
{
	struct step *step = step_new(s, "why", step_params);
	struct investigation inv = { result };
	struct earlier_run subject = { 0 };
	int rc = prepare(&inv, step, &subject, params, err);

	if (rc == 0 && s->params->dry_run) {
		json_merge(step->settings.set, inv.whole.patch);
		step->settings.api = inv.whole.api;
		result->preview = step_preview_requests(step);
	} else if (rc == 0) {
		rc = run_replays(&inv, step, result, err);
	}
	investigation_release(&inv);
	/* The step outlives the subject. */
	step->server_from = NULL;
	step->params.scenarios = (struct strlist){ 0 };
	earlier_run_release(&subject);
	return rc;
}
