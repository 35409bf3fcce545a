/* qwendiag doctor: check a launch command, a log or a live server for known trouble. */
#include "commands.h"
#include "report/report.h"

static int report(const struct options *o, const struct doctor_result *result)
{
	struct page page = page_for(stdout);

	if (o->publish.json)
		print_json(stdout, report_doctor_json(result, o->publish.program));
	else
		report_doctor_text(&page, result, o->publish.program);
	page_flush(&page);
	if (result->unfinished)
		return -1;
	return doctor_findings_count(&result->findings, SEVERITY_NOTE) < result->findings.count
	               ? EXIT_FAILURES
	               : EXIT_OK;
}

int cmd_doctor(const struct options *o, struct error *err)
{
	struct session_params params = o->session;
	struct session session = { &params };
	struct doctor_result result = { 0 };

	params.never_launch = true;

	int status = doctor_run(&session, &o->arguments, &o->doctor, &result, err) < 0
	                     ? -1
	                     : report(o, &result);

	doctor_result_release(&result);
	return finish_session(&session, status);
}
