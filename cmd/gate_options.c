#include "gate_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "input/quantity.h"
#include "stats/gate.h"
#include "store/baseline.h"

enum { DEFAULT_CAP = 300, ADVISED_BASELINE = 100 };

static int read_rate(cJSON *gate, const char *key, const char *option, const char *text,
                     struct error *err)
{
	double rate;

	if (!text)
		return 0;
	if (!parse_rate(text, &rate) || rate >= 1 || (rate < 0.001 && text_equal(key, "margin")))
		return error_input(err, "--%s takes a rate such as 5%% or 0.05, not '%s'", option,
		                   text);
	json_set_number(gate, key, rate);
	return 0;
}

static int explain_mismatch(const cJSON *baseline, const struct task *task, const char *path,
                            struct error *err)
{
	struct buf names = { 0 };
	bool same_name = false;

	json_foreach(scenario, json_array(baseline, "scenarios")) {
		buf_addf(&names, "%s%s", names.len ? ", " : "",
		         json_string_or(scenario, "name", ""));
		same_name |= text_equal(json_string(scenario, "name"), task->name);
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

static int check_baseline(const cJSON *baseline, const struct session *s, const struct task *task,
                          int64_t fewest, struct error *err)
{
	char *fingerprint = scenario_fingerprint(task->scenario);
	const cJSON *old = baseline_scenario(baseline, fingerprint, task->size);
	const char *why;

	free(fingerprint);
	if (!old)
		return explain_mismatch(baseline, task, s->options->baseline, err);

	char *evidence = baseline_evidence(baseline, old, s->settings.fail_on, &why);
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
			(long long)trials, strlen(json_string_or(old, "outcomes", "")), task->name,
			why);
	if (trials < fewest)
		return error_input(err,
		                   "the baseline is too short: it has %lld trial%s of '%s', and a "
		                   "pass takes at least %lld; record it again with -n %lld",
		                   (long long)trials, plural(trials), task->name, (long long)fewest,
		                   (long long)MAX(2 * fewest, ADVISED_BASELINE));
	return 0;
}

static int check_task(const cJSON *gate, const struct session *s, const struct task *task,
                      struct error *err)
{
	const cJSON *baseline = json_get(gate, "baseline");
	double limit = scenario_max_fail_rate(task->scenario,
	                                      json_number(gate, "max_fail_rate", GATE_NO_LIMIT));
	int64_t fewest = gate_fewest_trials(
		(struct gate_rule){ limit, json_number(gate, "margin", 0), .tests = 1 });

	if (baseline && check_baseline(baseline, s, task, fewest, err) < 0)
		return -1;
	if (s->settings.trials < fewest)
		return error_input(err,
		                   "a cap of %lld trials is too small: even without a failure, "
		                   "'%s' takes %lld to pass; "
		                   "raise -n to that or more",
		                   (long long)s->settings.trials, task->name, (long long)fewest);
	return 0;
}

static int read_baseline(cJSON *gate, const struct session *s, struct error *err)
{
	const char *path = s->options->baseline;
	cJSON *baseline = baseline_load(path, err);

	if (!baseline)
		return -1;
	json_set(gate, "baseline", baseline);
	if (json_true(json_get(baseline, "server"), "simulated") && !s->target.simulated)
		return error_input(err,
		                   "the baseline '%s' is of the built-in simulation; record one on "
		                   "your server",
		                   path);
	if (json_true(baseline, "stopped_early"))
		print_message("warning: a gate stopped the run in '%s' when it looked good or bad, "
		              "which biases it as a "
		              "baseline; record one without a gate",
		              path);
	return 0;
}

/* A lower cap would drop trials that have been judged, and with them a verdict. */
static int check_resumed_cap(const struct session *s, struct error *err)
{
	int64_t cap = json_integer(json_get(s->dir.manifest, "settings"), "trials", 0);

	if (json_get(s->dir.manifest, "gate") && s->settings.trials < cap)
		return error_input(err, "a gate's cap can only be raised; give -n %lld or more",
		                   (long long)cap);
	return 0;
}

int gate_options_read(cJSON **gate, struct session *s, struct error *err)
{
	const struct options *o = s->options;

	if (o->resume)
		return check_resumed_cap(s, err);
	if (o->margin && !o->baseline)
		return error_input(err, "--margin goes with --baseline");
	if (!o->max_fail_rate && !o->baseline)
		return 0;
	if (o->vary.count)
		return error_input(err,
		                   "a gate judges one setup and --vary compares several; keep one");
	if (o->trials < 0)
		s->settings.trials = DEFAULT_CAP;
	*gate = json_new_object();
	if (o->baseline)
		json_set_number(*gate, "margin", GATE_DEFAULT_MARGIN);
	if (read_rate(*gate, "max_fail_rate", "max-fail-rate", o->max_fail_rate, err) < 0 ||
	    read_rate(*gate, "margin", "margin", o->margin, err) < 0 ||
	    (o->baseline && read_baseline(*gate, s, err) < 0))
		return -1;
	for (size_t i = 0; i < s->plan.count; i++)
		if (check_task(*gate, s, &s->plan.tasks[i], err) < 0)
			return -1;
	return 0;
}
