/* Several drivers in turn, in one session and on one server. */
#include "fixture.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "bisect/bisect.h"
#include "doctor/doctor.h"
#include "run/run.h"
#include "why/why.h"

static const struct launcher_kind *demo_kind;
static int64_t starts;
static struct buf started_slots; /* " N" for each start */
static const char *refused_slots;

static int count_start(struct launcher *launcher, const struct launch_config *launch,
                       const struct strlist *edits, struct error *err)
{
	char *slots = launch_config_get(launch, "--max-num-seqs");
	bool is_refused = slots && text_equal(slots, refused_slots);

	starts++;
	buf_addf(&started_slots, " %s", text_or(slots, "-"));
	free(slots);
	if (is_refused)
		return error_setup(err, "out of memory");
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

	assert_int_equal(doctor_run(session, &(struct strlist){ 0 }, &(struct doctor_params){ 0 },
	                            &result, &err),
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

/* Makes the demo a running server that its user gave this many slots. */
static void give_slots(struct session *session, const char *edit)
{
	struct error err = { 0 };

	if (!session->steps)
		check_doctor(session);
	count_starts(session->target.launcher);
	assert_int_equal(edits_apply(&(struct strlist){ (char **)&edit, 1 },
	                             session_launch_config(session), &err),
	                 0);
	buf_release(&started_slots);
	starts = 0;
	refused_slots = NULL;
}

static struct step *connected(struct session *session, struct step_params params)
{
	struct step *step = step_new(session, "run", &params);
	struct error err = { 0 };

	if (step_load(step, NULL, &err) < 0 || step_connect(step, &err) < 0)
		fail_msg("%s", err.message);
	return step;
}

static struct step *widened(struct session *session, struct step_params params, int restarts)
{
	struct step *step = connected(session, params);
	struct error err = { 0 };

	assert_int_equal(step_widen(step, &err), restarts);
	assert_int_equal(step_open_dir(step, &err), 0);
	return step;
}

static void assert_streams(const struct step *step, int64_t streams, int64_t slots)
{
	assert_int_equal(step->dir.manifest.settings.concurrency, streams);
	assert_int_equal(step->dir.manifest.settings.slots, slots);
}

TEST(added_slots_last_until_the_session_is_narrowed)
{
	struct session_params params = {
		.demo = true, .quiet = true, .yes = true, .wait = -1, .slots = 4
	};
	struct session session = { &params };
	struct step_params three = chess(1);

	give_slots(&session, "args:--max-num-seqs 2");
	assert_streams(widened(&session, chess(1), 1), 4, 4);
	assert_streams(widened(&session, chess(1), 0), 4, 4);
	three.concurrency = 3;
	assert_streams(widened(&session, three, 0), 3, 4);
	assert_string_equal(started_slots.data, " 4");

	/* The starts of a bisect have them, and its fix does not. */
	struct step_params step = chess(-1);
	struct bisect_params flags = { .flags = { (char *[]){ "spec" }, 1 } };
	struct bisect_result result;
	struct error err = { 0 };

	assert_int_equal(bisect_run(&session, &step, &flags, &result, &err), 0);
	assert_true(starts > 1);
	assert_int_equal(strspn(started_slots.data, " 4"), started_slots.len);
	assert_int_equal(result.found->fix_count, 1);

	const char *command = result.found->fixes->change.command;

	assert_holds(command, "--max-num-seqs 2");
	assert_null(strstr(command, "--speculative-config"));

	buf_release(&started_slots);
	session_narrow(&session);
	assert_streams(widened(&session, chess(1), 0), 2, 0);
	assert_string_equal(started_slots.data, " 2");
	assert_int_equal(session_end(&session), 0);
}

TEST(a_server_that_will_not_start_with_more_slots_keeps_its_own)
{
	struct session_params params = {
		.demo = true, .quiet = true, .yes = true, .wait = -1, .slots = 4
	};
	struct session session = { &params };

	give_slots(&session, "args:--max-num-seqs 2");
	refused_slots = "4";
	assert_streams(widened(&session, chess(1), 1), 2, 0);
	assert_streams(widened(&session, chess(1), 0), 2, 0);
	assert_string_equal(started_slots.data, " 4 2");
	assert_int_equal(session_end(&session), 0);
}

TEST(a_server_with_enough_slots_is_not_restarted)
{
	struct session_params params = {
		.demo = true, .quiet = true, .yes = true, .wait = -1, .slots = 4
	};
	struct session session = { &params };

	give_slots(&session, "args:--max-num-seqs 64");
	assert_streams(widened(&session, chess(1), 0), 8, 0);
	assert_int_equal(starts, 0);
	assert_int_equal(session_end(&session), 0);
}

TEST(a_resumed_run_gets_its_slots_again_or_does_not_go_on)
{
	struct session_params params = {
		.demo = true, .quiet = true, .yes = true, .wait = -1, .slots = 4
	};
	struct session session = { &params };
	struct step_params resume = STEP_PARAMS_INIT;
	struct error err = { 0 };

	give_slots(&session, "args:--max-num-seqs 1");

	char *path = xstrdup(widened(&session, chess(1), 1)->dir.path);

	assert_int_equal(session_end(&session), 0);
	params.slots = 0;
	resume.resume = path;

	session = (struct session){ &params };

	struct step *step = connected(&session, resume);

	give_slots(&session, "args:--max-num-seqs 1");
	assert_int_equal(step_widen(step, &err), 1);
	assert_int_equal(step_open_dir(step, &err), 0);
	assert_streams(step, 4, 4);
	assert_streams(widened(&session, chess(1), 0), 4, 4);
	assert_string_equal(started_slots.data, " 4");
	assert_int_equal(session_end(&session), 0);

	session = (struct session){ &params };
	step = connected(&session, resume);
	give_slots(&session, "args:--max-num-seqs 1");
	refused_slots = "4";
	assert_int_equal(step_widen(step, &err), -1);
	assert_string_equal(started_slots.data, " 4");
	assert_int_equal(session_end(&session), 0);
	free(path);
}

TEST(auto_is_advised_only_where_it_saves_time)
{
	struct session_params params = { .demo = true, .quiet = true, .wait = -1 };
	struct session session = { &params };
	struct step_params step = chess(1);

	give_slots(&session, "args:--max-num-seqs 2");

	char *advice = step_streams_advice(connected(&session, step), 3600);

	assert_holds(advice, "2 trials at once");
	assert_holds(advice, format_seconds(3600 * 1.08 / 2).s);
	free(advice);
	assert_null(step_streams_advice(session.steps, 100));
	step.concurrency = 2;
	assert_null(step_streams_advice(connected(&session, step), 3600));
	step.concurrency = CONCURRENCY_AUTO;
	assert_null(step_streams_advice(connected(&session, step), 3600));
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
		cmocka_unit_test(added_slots_last_until_the_session_is_narrowed),
		cmocka_unit_test(a_server_that_will_not_start_with_more_slots_keeps_its_own),
		cmocka_unit_test(a_server_with_enough_slots_is_not_restarted),
		cmocka_unit_test(a_resumed_run_gets_its_slots_again_or_does_not_go_on),
		cmocka_unit_test(auto_is_advised_only_where_it_saves_time),
		cmocka_unit_test(a_bisect_takes_its_control_from_an_earlier_run_that_is_alike),
	};
	char *folder = path_join(text_or(getenv("TMPDIR"), "/tmp"), "qwendiag-session-XXXXXX");

	/* The runs, and the key that seals them, stay out of the user's own folders. */
	if (!mkdtemp(folder) || chdir(folder) < 0 || setenv("XDG_STATE_HOME", folder, 1) < 0)
		abort();

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	buf_release(&started_slots);
	path_remove(folder);
	free(folder);
	return failed;
}
