/* qwendiag run: play each scenario a number of times, or until a gate decides. */
#include "commands.h"

static int report(const struct options *o, const struct run_result *result, struct error *err)
{
	static const int statuses[] = {
		[VERDICT_PASS] = EXIT_OK,
		[VERDICT_FAIL] = EXIT_FAILURES,
		[VERDICT_INCONCLUSIVE] = EXIT_INCONCLUSIVE,
		[VERDICT_ERROR] = EXIT_UNTESTABLE,
	};
	struct run_set set;
	int rc = run_set_of_live_run(&set, result->summary.dir, o->publish.program, err);

	if (rc == 0) {
		publish_job_summary(&set);
		rc = publish(&set, &o->publish, err);
	}
	run_set_release(&set);
	return rc < 0 ? -1 : statuses[result->verdict];
}

int cmd_run(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct run_params params = o->run;
	struct run_result result = { 0 };
	int status = -1;

	params.is_for_baseline = o->publish.save_baseline != NULL;
	if (publish_check(&o->publish, err) < 0)
		return -1;
	if (run_scenarios(&session, &o->step, &params, &result, err) == 0)
		status =
			result.preview ? print_preview(o, result.preview) : report(o, &result, err);
	else if (err->kind != ERROR_INPUT && !o->session.dry_run)
		publish_untested(&o->publish, err->message);
	run_result_release(&result);
	return finish_session(&session, status);
}
