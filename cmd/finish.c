/* How the commands that use a session end. */
#include "commands.h"
#include "report/report.h"

int finish_preview(const struct options *o, struct preview *preview, int rc)
{
	struct page page = page_for(stdout);

	if (rc == 0 && o->publish.json)
		print_json(stdout, report_preview_json(preview));
	else if (rc == 0)
		report_preview_text(&page, preview);
	page_flush(&page);
	preview_release(preview);
	return rc;
}

int finish_session(struct session *session, int status)
{
	int signal = session_signal(session);

	if (session_end(session) < 0 && status == EXIT_OK)
		status = EXIT_UNTESTABLE;
	return signal ? EXIT_SIGNAL_BASE + signal : status;
}
