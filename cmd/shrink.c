/* qwendiag shrink: cut a failing conversation down to a small one that still fails. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "report/report.h"

/* An existing file, which may be the input, would be lost at the first save. */
static int check_output(const char *path, struct error *err)
{
	struct stat st;

	if (publish_check_path(path, err) < 0)
		return -1;
	if (lstat(path, &st) == 0)
		return error_input(err, "'%s' already exists; remove it, or choose another -o",
		                   path);
	return 0;
}

static int report(const struct options *o, const struct shrink_result *result)
{
	struct page page = page_for(stdout);

	if (result->preview && o->publish.json)
		return print_preview(o, result->preview);
	if (result->preview)
		report_shrink_preview(&page, &result->preview->tasks[result->previewed_task]);
	else if (o->publish.json)
		print_json(stdout, report_shrink_json(result, o->publish.program));
	else
		report_shrink_text(&page, result, o->publish.program);
	page_flush(&page);
	if (result->stop >= STOP_SERVER_DOWN)
		return result->stop == STOP_ERROR ? EXIT_UNTESTABLE : EXIT_FAILURES;
	return result->preview || result->verdict == SHRINK_CONFIRMED ? EXIT_OK : EXIT_INCONCLUSIVE;
}

int cmd_shrink(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct shrink_result result;

	if (o->arguments.count != 1)
		return error_input(err,
		                   "shrink takes one scenario, saved request or saved failure");
	if (!o->session.dry_run && (!o->output || text_equal(o->output, "-")))
		return error_input(err, "name the file for the small request with -o FILE");
	if (o->output && check_output(o->output, err) < 0)
		return -1;

	char *path = o->output ? path_absolute(o->output) : NULL;
	int status =
		shrink_run(&session, &o->step, path, &result, err) < 0 ? -1 : report(o, &result);

	free(path);
	return finish_session(&session, status);
}
