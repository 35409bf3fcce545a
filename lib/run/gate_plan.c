/* From --max-fail-rate, --baseline and --margin to a gate, before any server is started. */
#include <stdlib.h>
#include <string.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "input/quantity.h"
#include "run/run.h"

enum { DEFAULT_CAP = 300, ADVISED_BASELINE = 100 };

#define LEAST_MARGIN 0.001

static int read_rate(double *rate, const char *option, const char *text, double least,
                     struct error *err)
{
	if (text && (!parse_rate(text, rate) || *rate >= 1 || *rate < least))
		return error_input(err, "--%s takes a rate such as 5%% or 0.05, not '%s'", option,
		                   text);

	return 0;
}

static int explain_mismatch(const struct baseline *baseline, const struct task *task,
                            const char *path, struct error *err)
{
	struct buf names = { 0 };
	bool same_name = false;

	for (size_t i = 0; i < baseline->count; i++) {
		buf_addf(&names, "%s%s", names.len ? ", " : "", baseline->scenarios[i].name);
		same_name |= text_equal(baseline->scenarios[i].name, task->name);
	}
	if (same_name)
		error_input(err,
		            "the scenario '%s' has changed since the baseline '%s' was recorded",
		            task->name, path);
	else
		error_input(err, "the baseline '%s' is of other scenarios (%s), and lacks '%s'",
		            path, buf_str(&names), task->name);
	buf_release(&names);
	return error_append(err,
	                    "; gate the same scenarios, or record it again with 'qwendiag run -n "
	                    "%d --save-baseline FILE'",
	                    ADVISED_BASELINE);
}

static int check_baseline(const struct step *step, const char *path, const struct task *task,
                          int64_t fewest, struct error *err)
{
	const struct baseline *baseline = step->dir.manifest.gate->baseline;
	char *fingerprint = scenario_fingerprint(task->scenario);
	const struct baseline_scenario *old = baseline_find(baseline, fingerprint, task->size);
	const char *why;

	free(fingerprint);
	if (!old)
		return explain_mismatch(baseline, task, path, err);
	/* To forget --api in CI would gate a route that no agent uses. */
	if (baseline->api && !step->settings.api && scenario_api(task->scenario) != baseline->api)
		return error_input(
			err,
			"the baseline '%s' was recorded on %s; add --api %s, or name another "
			"route to compare the two",
			path, baseline->api->title, baseline->api->name);

	char *evidence = baseline_evidence(baseline, old, step->settings.fail_on, &why);
	int64_t trials = (int64_t)strlen(evidence);

	free(evidence);
	if (why && trials < fewest)
		return error_input(
			err,
			"the baseline of '%s' is of no use: %s; mend that, and record it again",
			task->name, why);
	if (why)
		print_message(
			"warning: only %lld of the baseline's %zu trials of '%s' can be used: %s",
			(long long)trials, strlen(old->outcomes), task->name, why);
	if (trials < fewest)
		return error_input(err,
		                   "the baseline is too short: it has %lld trial%s of '%s', and a "
		                   "pass takes at least %lld; record it again with -n %lld",
		                   (long long)trials, plural(trials), task->name, (long long)fewest,
		                   (long long)MAX(2 * fewest, ADVISED_BASELINE));
	return 0;
}

static int check_task(const struct step *step, const char *path, const struct task *task,
                      struct error *err)
{
	const struct gate_record *gate = step->dir.manifest.gate;
	double limit = scenario_max_fail_rate(task->scenario, gate->max_fail_rate);
	int64_t fewest = gate_fewest_trials((struct gate_rule){ limit, gate->margin, .tests = 1 });

	if (gate->baseline && check_baseline(step, path, task, fewest, err) < 0)
		return -1;
	if (step->settings.trials < fewest)
		return error_input(err,
		                   "a cap of %lld trials is too small: even without a failure, "
		                   "'%s' takes %lld to pass; "
		                   "raise -n to that or more",
		                   (long long)step->settings.trials, task->name, (long long)fewest);
	return 0;
}

static int read_baseline(struct step *step, const char *path, struct error *err)
{
	struct baseline *baseline = xcalloc(1, sizeof(*baseline));

	step->dir.manifest.gate->baseline = baseline;
	if (baseline_load(baseline, path, err) < 0)
		return -1;
	if (baseline->simulated && !step->session->target.simulated)
		return error_input(err,
		                   "the baseline '%s' is of the built-in simulation; record one on "
		                   "your server",
		                   path);
	if (baseline->stopped_early)
		print_message("warning: a gate stopped the run in '%s' when it looked good or bad, "
		              "which biases it as a baseline; record one without a gate",
		              path);
	return 0;
}

/* A lower cap would drop trials that have been judged, and with them a verdict. */
static int check_resumed_cap(const struct step *step, struct error *err)
{
	int64_t cap = step->dir.manifest.settings.trials;

	if (step->dir.manifest.gate && step->settings.trials < cap)
		return error_input(err, "a gate's cap can only be raised; give -n %lld or more",
		                   (long long)cap);
	return 0;
}

int gate_plan(struct step *step, const struct run_params *params, struct error *err)
{
	if (step->params.resume)
		return check_resumed_cap(step, err);
	if (params->margin && !params->baseline)
		return error_input(err, "--margin goes with --baseline");
	if (!params->max_fail_rate && !params->baseline)
		return 0;
	if (params->vary.count)
		return error_input(err,
		                   "a gate judges one setup and --vary compares several; keep one");
	if (step->params.trials < 0)
		step->settings.trials = DEFAULT_CAP;

	struct gate_record *gate = step->dir.manifest.gate = xmalloc(sizeof(*gate));

	*gate = (struct gate_record){ GATE_NO_LIMIT, params->baseline ? GATE_DEFAULT_MARGIN : 0 };
	if (read_rate(&gate->max_fail_rate, "max-fail-rate", params->max_fail_rate, 0, err) < 0 ||
	    read_rate(&gate->margin, "margin", params->margin, LEAST_MARGIN, err) < 0 ||
	    (params->baseline && read_baseline(step, params->baseline, err) < 0))
		return -1;
	for (size_t i = 0; i < step->plan.count; i++)
		if (check_task(step, params->baseline, &step->plan.tasks[i], err) < 0)
			return -1;
	return 0;
}
