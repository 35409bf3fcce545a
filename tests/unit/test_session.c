/* Several drivers in turn, in one session and on one server. */
#include "fixture.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "bisect/bisect.h"
#include "doctor/doctor.h"
#include "run/run.h"
#include "why/why.h"

static const struct launcher_kind *demo_kind;
static int64_t starts;

static int count_start(struct launcher *launcher, const struct launch_config *launch,
                       const struct strlist *edits, struct error *err)
{
	starts++;
	return demo_kind->start(launcher, launch, edits, err);
}

static void count_starts(struct launcher *launcher)
{
	static struct launcher_kind counting;

	demo_kind = launcher->kind;
	counting = *demo_kind;
	counting.start = count_start;
	launcher->kind = &counting;
}

static struct step_params chess(int64_t trials)
{
	static char *names[] = { "chess" };
	struct step_params params = STEP_PARAMS_INIT;

	params.scenarios = (struct strlist){ names, 1 };
	params.trials = trials;
	params.seed = 1;
	return params;
}

static void check_doctor(struct session *session)
{
	struct doctor_result result = { 0 };
	struct error err = { 0 };

	assert_int_equal(
		doctor_run(session, &(struct strlist){ 0 }, &(struct strlist){ 0 }, &result, &err),
		0);
	assert_false(result.unfinished);
	assert_true(result.server.simulated);
	assert_holds(result.findings.checked.items[0], "simulation of vLLM");
	doctor_result_release(&result);
}

/* The demo stops in its thinking while speculation is on. */
static const struct rundir *check_run(struct session *session)
{
	struct step_params step = chess(30);
	struct run_result result = { 0 };
	struct error err = { 0 };

	assert_int_equal(run_scenarios(session, &step, &(struct run_params){ 0 }, &result, &err),
	                 0);
	assert_int_equal(result.verdict, VERDICT_FAIL);
	assert_int_equal(result.summary.totals.trials, 30);
	assert_int_equal(summary_commonest(&result.summary, &result.summary.totals),
	                 MODE_STOP_IN_THINKING);

	const struct rundir *dir = result.summary.dir;

	run_result_release(&result);
	return dir;
}

static void check_why(struct session *session, const struct rundir *run)
{
	struct step_params step = STEP_PARAMS_INIT;
	struct why_result result = { 0 };
	struct error err = { 0 };

	assert_int_equal(why_run(session, &step, &(struct why_params){ run->path }, &result, &err),
	                 0);
	assert_int_equal(result.mode, MODE_STOP_IN_THINKING);
	assert_int_equal(result.verdict.layer, LAYER_MODEL);
	assert_non_null(result.scenario_to_bisect);
	why_result_release(&result);
}

static const struct bisect_record *check_bisect(struct session *session)
{
	struct step_params step = chess(-1);
	struct bisect_params params = { .flags = { (char *[]){ "spec,kv-cache" }, 1 } };
	struct bisect_result result;
	struct error err = { 0 };

	assert_int_equal(bisect_run(session, &step, &params, &result, &err), 0);
	assert_int_equal(result.stop, STOP_DONE);
	assert_int_equal(result.found->verdict, BISECT_FIXED);
	assert_int_equal(result.found->fix_count, 1);
	assert_text(strlist_join(&result.found->fixes->flags, "+"), "spec");

	/* Its control ran on the server as the earlier steps left it. */
	assert_string_equal(result.found->configurations->name, CURRENT_LABEL);
	assert_int_equal(result.found->configurations->launches->launch, 0);
	return result.found;
}

TEST(only_a_change_of_configuration_starts_the_server)
{
	struct session_params params = { .demo = true, .quiet = true, .wait = -1 };
	struct session session = { &params };

	check_doctor(&session);
	count_starts(session.target.launcher);
	check_why(&session, check_run(&session));
	assert_int_equal(starts, 0);

	int64_t restarts = check_bisect(&session)->restarts;

	assert_true(restarts > 0);
	assert_int_equal(starts, restarts);

	/* A later step gets the user's own configuration back, whichever the bisect ended on. */
	restarts += session.target.managed.edits.count > 0;
	check_run(&session);
	check_run(&session);
	assert_int_equal(starts, restarts);
	assert_int_equal(session_end(&session), 0);
}

static const struct bisect_record *first_fix(struct session *session, struct step_params step,
                                             const struct rundir *control)
{
	static const int64_t seen[MODE_COUNT] = { [MODE_STOP_IN_THINKING] = 1 };
	struct bisect_params params = { .first = true,
		                        .modes = seen,
		                        .control = control,
		                        .early = { (char *[]){ "spec" }, 1 } };
	struct bisect_result result;
	struct error err = { 0 };

	assert_int_equal(bisect_run(session, &step, &params, &result, &err), 0);
	assert_int_equal(result.found->verdict, BISECT_FIXED);
	assert_text(strlist_join(&result.found->fixes->flags, "+"), "spec");
	assert_true(result.found->stopped_early);
	assert_int_equal(result.found->configuration_count, 2);
	assert_string_equal(result.found->configurations->name, CURRENT_LABEL);
	return result.found;
}

TEST(a_bisect_takes_its_control_from_an_earlier_run_that_is_alike)
{
	struct session_params params = { .demo = true, .quiet = true, .wait = -1 };
	struct session session = { &params };
	const struct rundir *run = check_run(&session);
	const struct bisect_record *found = first_fix(&session, chess(-1), run);
	struct step_params other = chess(-1);

	assert_int_equal(found->borrowed_trials, 30);
	assert_int_equal(found->trials, 30 + found->fixes->after.tally.trials);
	assert_true(found->fixes->before.completed > 0);
	assert_int_equal(found->restarts, 1);

	char *path = xstrdup(session.steps->dir.path), *run_path = xstrdup(run->path);

	other.concurrency = 2;
	assert_int_equal(first_fix(&session, other, run)->borrowed_trials, 0);
	assert_int_equal(session_end(&session), 0);

	/* The proof is replayed without the run that gave its control. */
	struct step_params resume = STEP_PARAMS_INIT;
	struct bisect_result result;

	path_remove(run_path);
	resume.resume = path;
	session = (struct session){ &params };
	assert_int_equal(bisect_run(&session, &resume, &(struct bisect_params){ 0 }, &result,
	                            &(struct error){ 0 }),
	                 0);
	assert_int_equal(result.found->verdict, BISECT_FIXED);
	assert_non_null(result.found->fixes->bank);
	assert_false(result.found->stopped_early);
	assert_int_equal(session_end(&session), 0);
	free(path);
	free(run_path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_change_of_configuration_starts_the_server),
		cmocka_unit_test(a_bisect_takes_its_control_from_an_earlier_run_that_is_alike),
	};
	char *folder = path_join(text_or(getenv("TMPDIR"), "/tmp"), "qwendiag-session-XXXXXX");

	/* The runs, and the key that seals them, stay out of the user's own folders. */
	if (!mkdtemp(folder) || chdir(folder) < 0 || setenv("XDG_STATE_HOME", folder, 1) < 0)
		abort();

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	path_remove(folder);
	free(folder);
	return failed;
}
