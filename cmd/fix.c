/* qwendiag fix: from the symptom to the user's own file, mended. */
#include <stdlib.h>

#include "base/file.h"
#include "commands.h"
#include "report/fix.h"

static char *write_bug_report(const struct fix_result *f, const struct run_set *set)
{
	struct buf text = { 0 };
	struct error err;

	render_markdown(&text, set);
	if (store_bytes(f->step->dir.path, FIX_BUG_REPORT, &text, &err) == 0)
		return path_join(f->step->dir.path, FIX_BUG_REPORT);
	print_message("%s", err.message);
	return NULL;
}

/* Shows the change first. */
static bool agrees(const struct options *o, const struct fix_report *report, struct page *page)
{
	const struct fix_result *f = report->result;

	report_fix_headline(page, report);
	report_fix_change(page, report);
	page_add(page, COLOUR_PLAIN, "\n");
	page_flush(page);
	return o->session.terminal->confirm(
		f->step->session->loop,
		f->remedy.patch.count
			? "Make this change, keeping a backup, and restart the server?"
			: "Restart the server with this change, and leave it running so?");
}

static int status_of(const struct fix_result *f)
{
	const struct fix_notes *notes = &f->notes;

	if (f->not_applied.kind)
		return f->not_applied.kind == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_UNTESTABLE;
	if (notes->checked.failed)
		return EXIT_FAILURES;
	if (notes->applied && !notes->verified)
		return EXIT_INCONCLUSIVE;
	return bisect_exit_status(f->verdict, f->stop);
}

static void conclude(const struct options *o, struct fix_result *f, const struct run_set *set)
{
	struct session *s = f->step->session;
	char *bug_report = !f->fix && f->notes.failure && !f->notes.is_beyond_model &&
	                                   f->stop != STOP_INTERRUPTED
	                           ? write_bug_report(f, set)
	                           : NULL;
	struct fix_report report = { f, set, bug_report, o->publish.program };
	struct page page = page_for(stdout);
	bool goes_on = f->fix && !session_signal(s);
	bool asks =
		goes_on && f->can_apply && !o->fix.apply && o->session.terminal && !o->publish.json;

	if (goes_on && f->can_apply && (o->fix.apply || (asks && agrees(o, &report, &page))))
		fix_apply(f);
	/* Where there is something to apply, the check waits for that, since it takes long. */
	if (goes_on && (f->notes.applied || !f->can_apply) && !f->notes.verified &&
	    !f->notes.checked.failed && !f->not_applied.kind)
		fix_verify(f);
	if (o->publish.json) {
		print_json(stdout, report_fix_json(&report));
	} else {
		page_add(&page, COLOUR_PLAIN, "%s", o->session.quiet ? "" : "\n");
		if (!asks)
			report_fix_headline(&page, &report);
		report_fix_state(&page, &report);
		if (asks)
			page_add(&page, COLOUR_PLAIN, "\n");
		else
			report_fix_change(&page, &report);
		report_fix_details(&page, &report);
		page_flush(&page);
	}
	free(bug_report);
}

int cmd_fix(const struct options *o, struct error *err)
{
	struct session session = { &o->session };
	struct fix_result result = { 0 };
	struct run_set set = { 0 };
	int status = -1;

	if (check_scenario_arguments(o, err) < 0)
		return -1;

	int rc = fix_find(&session, &o->step, &o->bisect, &o->fix, &result, err);

	if (rc == 0 && result.preview) {
		status = print_preview(o, result.preview);
	} else if (rc == 0 && run_set_of_live_run(
				      &set, result.search.path ? &result.search : &result.step->dir,
				      o->publish.program, err) == 0) {
		conclude(o, &result, &set);
		status = status_of(&result);
	}
	run_set_release(&set);
	fix_result_release(&result);
	return finish_session(&session, status);
}
