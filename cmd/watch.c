/* qwendiag watch: stand between an agent and its server, and keep what goes wrong. */
#include "watch/watch.h"
#include "base/units.h"
#include "commands.h"
#include "report/report.h"

static void print_url(const void *arg, const char *url)
{
	const struct options *o = arg;

	/* With --json, standard output holds the one object and nothing else. */
	fprintf(o->publish.json ? stderr : stdout, "%s\n", url);
	fflush(stdout);
}

static void print_failure(const void *arg, const struct rundir *dir, const struct trial *trial)
{
	const struct options *o = arg;
	struct page page = page_for(stderr);

	report_watched_failure(&page, dir, trial, o->publish.program);
	page_flush(&page);
}

/* The summary has only what the disk took, so the status does not go by it alone. */
static int status_of(const struct watch_result *result, const struct totals *stored)
{
	int64_t lost = result->requests - stored->trials;

	if (lost > 0)
		print_message("the summary lacks %s request%s that could not be recorded, of which "
		              "%s failed",
		              format_count(lost).s, plural(lost),
		              format_count(result->failed - stored->failed).s);
	return result->failed ? EXIT_FAILURES : lost > 0 ? EXIT_UNTESTABLE : EXIT_OK;
}

int cmd_watch(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct watch_params params = { o->listen, o->max_disk,
		                       print_url, o->session.quiet ? NULL : print_failure,
		                       o,         o->recover_calls };
	struct watch_result result;
	struct run_set set = { 0 };
	int status = -1;

	if (o->arguments.count)
		return error_input(err, "watch takes no '%s'; name the server with --url",
		                   o->arguments.items[0]);
	if (watch_run(&session, &o->step, &params, &result, err) == 0 &&
	    run_set_of_live_run(&set, result.dir, o->publish.program, err) == 0 &&
	    publish(&set, &o->publish, err) == 0)
		status = status_of(&result, &set.runs->summary.totals);
	run_set_release(&set);
	/* A signal is how a watch ends, so it does not change the status. */
	session_end(&session);
	return status;
}
