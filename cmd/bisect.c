/* qwendiag bisect: find the smallest change of settings that removes the failures. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "commands.h"

int check_scenario_arguments(const struct options *o, struct error *err)
{
	for (size_t i = 0; i < o->arguments.count; i++) {
		const char *word = o->arguments.items[i];
		char *name = xstrndup(word, strcspn(word, ",="));
		bool is_flag = flag_info(name) && !file_exists(word) && !dir_exists(word);

		free(name);
		if (is_flag)
			return error_input(err,
			                   "'%s' is no scenario; flags go in one list, as in "
			                   "--flags spec,thinking",
			                   word);
	}
	return 0;
}

int bisect_exit_status(enum bisect_verdict verdict, enum stop stop)
{
	if (verdict == BISECT_FIXED)
		return EXIT_OK;
	if (verdict == BISECT_NO_FLAG_MATTERS || verdict == BISECT_ENDS_ALIKE ||
	    stop == STOP_SERVER_DOWN)
		return EXIT_FAILURES;
	return stop == STOP_ERROR ? EXIT_UNTESTABLE : EXIT_INCONCLUSIVE;
}

static int report(const struct options *o, const struct bisect_result *result, struct error *err)
{
	struct run_set set;
	int rc = run_set_of_live_run(&set, result->dir, o->publish.program, err);

	if (rc == 0)
		rc = publish(&set, &o->publish, err);
	run_set_release(&set);
	return rc < 0 ? -1 : bisect_exit_status(result->found->verdict, result->stop);
}

int cmd_bisect(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct bisect_result result;
	int status = -1;

	if (check_scenario_arguments(o, err) < 0)
		return -1;
	if (bisect_run(&session, &o->step, &o->bisect, &result, err) == 0)
		status =
			result.preview ? print_preview(o, result.preview) : report(o, &result, err);
	return finish_session(&session, status);
}
