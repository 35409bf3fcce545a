/* qwendiag why: replay a failure with raw tokens on, and name the layer at fault. */
#include "base/text.h"
#include "commands.h"
#include "report/report.h"

#define DEMO_SCENARIO "chess"

static int report(const struct options *o, const struct why_result *result)
{
	struct page page = page_for(stdout);

	if (o->publish.json)
		print_json(stdout, report_why_json(result, o->publish.program));
	else
		report_why_text(&page, result, o->publish.program);
	page_flush(&page);
	if (result->verdict.layer)
		return EXIT_OK;
	return result->stop == STOP_ERROR ? EXIT_UNTESTABLE : EXIT_INCONCLUSIVE;
}

int cmd_why(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct why_params params = { o->arguments.count ? o->arguments.items[0] : DEMO_SCENARIO,
		                     o->max_tokens };
	struct why_result result = { 0 };
	int status = -1;

	if (o->arguments.count > 1 || (!o->arguments.count && !o->session.demo))
		return error_input(err, "why takes one run, saved failure or scenario, such as the "
		                        "folder that a run printed after 'saved'");
	if (text_starts(params.subject, "http://") || text_starts(params.subject, "https://"))
		return error_input(
			err, "give the server with --url, after a run, saved failure or scenario");
	if (why_run(&session, &o->step, &params, &result, err) == 0)
		status = result.preview ? print_preview(o, result.preview) : report(o, &result);
	why_result_release(&result);
	return finish_session(&session, status);
}
