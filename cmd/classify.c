/* qwendiag classify: name the failure in replies that someone already has. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "commands.h"
#include "report/report.h"
#include "store/reply_files.h"

struct classification {
	bool json;
	const struct reply_files *files;
	mode_set seen;
	struct log_totals totals;
};

static void judge(void *arg, const char *source, const struct facts *facts)
{
	struct classification *all = arg;
	struct page page = page_for(stdout);
	struct finding finding;

	classify(facts, &finding);
	/* A run saves such a reply only from the middle of a trial. */
	if (all->files->is_saved && facts->reply->ending == ENDING_UNREACHABLE)
		finding = server_went_away;
	all->seen |= MODE_BIT(finding.mode);

	const char *finish_reason = reply_choice(facts->reply, finding.choice).finish_reason;

	if (all->json)
		print_json(stdout, report_finding_json(source, finish_reason, &finding));
	else
		report_finding_text(&page, source, finish_reason, &finding);
	page_flush(&page);
	if (facts->reply->is_excerpt &&
	    (mode_has(finding.mode, TRAIT_EARLY_STOP) || finding.mode == MODE_BAD_CALL_JSON))
		print_message("warning: %s: this has no finish reason, and a token limit would "
		              "look the same",
		              source);
}

static void list_stalls(void *arg, const struct agent_log *log)
{
	struct classification *all = arg;
	struct log_totals *totals = &all->totals;
	struct page page = page_for(stdout);

	for (size_t i = 0; i < log->stall_count; i++) {
		const struct stall *stall = &log->stalls[i];
		bool is_failure = MODE_BIT(stall->finding.mode) & MODES_FAILING;

		all->seen |= MODE_BIT(stall->finding.mode);
		totals->stalls += is_failure;
		totals->setup_errors += !is_failure;
		totals->may_hide_caps |=
			log->lacks_finishes && mode_has(stall->finding.mode, TRAIT_EARLY_STOP);
		if (is_failure && file_is_plain(log->name))
			xreplace(&totals->replayable, log->name);
		if (all->json)
			print_json(stdout, report_stall_json(log, stall));
		else
			report_stall_text(&page, log, stall);
		page_flush(&page);
	}
	if (all->json && log->healthy)
		print_json(stdout, report_healthy_json(log));
	totals->logs++;
	totals->healthy += log->healthy;
	totals->unjudged += log->unjudged;
}

static cJSON *load_request(const char *path, struct error *err)
{
	struct scenario *scenario = scenario_load(path, err);
	cJSON *request = scenario && scenario->is_request ? scenario->doc : NULL;

	if (request)
		scenario->doc = NULL;
	else if (scenario)
		error_input(err,
		            "%s: --request takes a chat request with 'messages', not a scenario",
		            path);
	scenario_free(scenario);
	return request;
}

int cmd_classify(const struct options *o, struct error *err)
{
	cJSON *request = o->request ? load_request(o->request, err) : NULL;
	struct classification all = { o->publish.json };
	struct reply_files files = { judge, list_stalls, &all, request, o->bare_text };

	all.files = &files;
	if (o->request && !request)
		return -1;
	if (!o->arguments.count && isatty(STDIN_FILENO))
		print_message("paste a reply, then press Ctrl-D");
	if (!o->arguments.count)
		reply_files_read(&files, "-", true);
	for (size_t i = 0; i < o->arguments.count; i++)
		reply_files_read(&files, o->arguments.items[i], i + 1 == o->arguments.count);
	if (all.totals.logs && !all.json) {
		struct page page = page_for(stdout);

		report_log_totals(&page, &all.totals, o->publish.program);
		page_flush(&page);
	}
	free(all.totals.replayable);
	cJSON_Delete(files.request);
	cJSON_Delete(request);
	if (files.has_bad_input)
		return EXIT_BAD_INPUT;
	if (all.seen & MODES_FAILING)
		return EXIT_FAILURES;
	if (all.seen & MODE_BIT(MODE_SETUP_ERROR))
		return EXIT_UNTESTABLE;
	/* Logs may hold nothing that could be judged. */
	return all.totals.logs && !all.totals.healthy && !all.seen ? EXIT_UNTESTABLE : EXIT_OK;
}
