#include "report/fix.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "config/placeholder.h"
#include "report/next_command.h"
#include "report/phrase.h"
#include "report/remedy.h"
#include "report/report.h"
#include "trial/nudge.h"

static const struct manifest *manifest_of(const struct fix_result *f)
{
	return &f->step->dir.manifest;
}

static bool is_unfinished(const struct fix_result *f)
{
	return !f->fix && f->stop != STOP_DONE;
}

PRINTF(3) static void say(struct page *page, enum colour colour, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	page_wrap(page, colour, 0, text.data);
	buf_release(&text);
}

static bool missed_flags(const struct fix_result *f)
{
	return f->step->session->target.has_declined && f->search.manifest.out_of_reach.count;
}

static const char *why_no_fix(const struct fix_result *f)
{
	if (f->stop == STOP_BUDGET)
		return "The time that was allowed ran out before a fix was found.";
	if (f->stop != STOP_DONE)
		return "The search was stopped before a fix was found.";
	if (f->search.manifest.out_of_reach.count)
		return "No fix was found, but likely settings were not tried, since the server "
		       "could not be restarted.";
	if (f->verdict == BISECT_CURED_BY_RESTART)
		return "Restarting the server cured it for now, but no setting was shown to cause "
		       "it, so it may come back.";
	if (f->verdict == BISECT_NOT_REPRODUCED)
		return "It then became too rare to search for.";
	if (f->verdict == BISECT_NO_FLAG_MATTERS)
		return "None of the settings that were tried cures it.";
	return "No fix was found, but not every setting could be ruled out; see below.";
}

void report_fix_headline(struct page *page, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct fix_notes *notes = &f->notes;

	if (!notes->failure && !notes->seen.trials) {
		say(page, COLOUR_BOLD, "This was stopped before any trial had ended.");
		return;
	}
	if (!notes->failure) {
		say(page, COLOUR_BOLD, "%lld of %lld trials failed%s",
		    (long long)notes->seen.failed, (long long)notes->seen.trials,
		    is_unfinished(f) ? " before this was stopped, so nothing is known yet."
		    : notes->seen.failed
		            ? ", which is too rare to search for."
		            : ", so the failure could not be made to happen here. That does not "
		              "show that the server is sound in your own work.");
		return;
	}

	char *symptom = remedy_symptom(notes->mode, notes->seen);
	char *action = f->fix ? remedy_action(f->fix, &f->search.manifest.flags) : NULL;

	say(page, COLOUR_BOLD, "%s", symptom);
	if (action)
		say(page, COLOUR_BOLD, "The fix is to %s.", action);
	else
		say(page, COLOUR_BOLD, "%s", why_no_fix(f));
	if (!action && notes->is_beyond_model)
		say(page, COLOUR_BOLD,
		    "But the model never got through that scenario, so it may simply be "
		    "too hard for it. No other failure came often enough to search for.");
	free(symptom);
	free(action);
}

static void add_applied(struct page *page, const struct fix_result *f)
{
	const struct fix_notes *notes = &f->notes;
	struct buf files = { 0 };

	for (size_t i = 0; i < notes->changed_files.count; i++)
		buf_addf(&files, "%s%s", i ? " and " : "",
		         path_base(notes->changed_files.items[i]));

	char *done = files.len ? xasprintf("The change is now in %s", files.data)
	                       : xstrdup("The server now runs with the change");
	long long failed = notes->checked.failed, trials = notes->checked.trials;

	if (notes->verified)
		say(page, COLOUR_GREEN, "%s, and it works: none of %lld fresh trials failed.%s",
		    done, trials,
		    notes->change.client_edits.count ? " Your agent needs a change too, as below."
		                                     : "");
	else if (failed)
		say(page, COLOUR_RED, "%s, but %lld of %lld fresh trials still failed.", done,
		    failed, trials);
	else
		say(page, COLOUR_YELLOW, "%s, but it has not been checked in full.", done);
	if (!files.len)
		say(page, COLOUR_PLAIN,
		    "No file was changed, so start it with the command below next time.");
	free(done);
	buf_release(&files);
}

void report_fix_state(struct page *page, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct fix_notes *notes = &f->notes;
	long long failed = notes->checked.failed, trials = notes->checked.trials;

	if (!f->fix)
		return;
	if (notes->applied && f->not_applied.kind) {
		say(page, COLOUR_RED,
		    "The change was written, but the server does not run with it:");
		page_add(page, COLOUR_PLAIN, "%s\n", f->not_applied.message);
	} else if (notes->applied) {
		add_applied(page, f);
	} else if (f->not_applied.kind) {
		say(page, COLOUR_RED, "The change could not be made, so your setup is as it was:");
		page_add(page, COLOUR_PLAIN, "%s\n", f->not_applied.message);
	} else if (failed) {
		say(page, COLOUR_RED,
		    "But in your own setup, %lld of %lld fresh trials still failed with it.",
		    failed, trials);
	} else {
		say(page, COLOUR_YELLOW,
		    "Nothing has been changed yet, so it will go on failing until you %s.",
		    f->can_apply ? "apply this; the command for that is at the end"
		                 : "make this change");
	}
}

void report_fix_change(struct page *page, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct remedy *remedy = &f->remedy;

	if (!f->fix)
		return;
	page_add(page, COLOUR_PLAIN, "\n");
	if (remedy->diff)
		remedy_add_diff(page, remedy->diff);
	if (remedy->no_patch && !manifest_of(f)->server.simulated)
		remedy_paragraph(page, "no patch", "%s", remedy->no_patch);
	if (remedy->by_hand.description)
		report_change(page, &remedy->by_hand, false);
	if (remedy->diff || remedy->by_hand.description)
		page_add(page, COLOUR_PLAIN, "\n");
	remedy_add_client(page, &remedy->change, &manifest_of(f)->server);
	remedy_add_cost(page, f->fix, &f->search.manifest.flags);
	/* They name launch options, which a default that has been set makes needless. */
	for (size_t i = 0; i < f->fix->notes.count && !remedy->change.defaulted.count; i++)
		remedy_paragraph(page, "note", "%s", f->fix->notes.items[i]);
}

/* The commands to go on with */

static void suggest(struct advice *advice, struct buf line, const char *reason)
{
	*PUSH(advice->steps, advice->count) =
		(struct suggestion){ buf_detach(&line), xstrdup(reason) };
}

static void suggest_resume(struct advice *advice, const struct fix_report *r, const char *option,
                           const char *reason)
{
	const struct session *s = r->result->step->session;
	const struct launch_spec *launcher = manifest_of(r->result)->launcher;
	struct buf line = next_command_begin(r->program, "fix");

	next_command_add_resume(&line, &r->result->step->dir);
	if (option)
		quote_argument(&line, option);
	if (launcher && launcher->found_running && (s->params->yes || !s->params->terminal))
		quote_argument(&line, "--yes");
	suggest(advice, line, reason);
}

static void suggest_patch(struct advice *advice, const struct fix_result *f)
{
	char *folder = file_patch_folder(&f->remedy.patch),
	     *command = remedy_patch_command(f->patch, folder);

	*PUSH(advice->steps, advice->count) = (struct suggestion){
		xasprintf("sudo %s", command),
		xasprintf("to make the change as root; then %s",
		          remedy_restart(manifest_of(f)->launcher)),
	};
	free(command);
	free(folder);
}

static void suggest_watch(struct advice *advice, const struct fix_report *r)
{
	const struct fix_notes *notes = &r->result->notes;
	const struct server_record *server = &manifest_of(r->result)->server;
	struct buf line =
		next_command_watch(r->program, (struct server_access){ .server = server });

	quote_argument(&line, "--nudge");
	if (notes->failure && mode_has(notes->mode, TRAIT_CALL_AS_TEXT))
		quote_argument(&line, "--recover-calls");
	suggest(advice, line,
	        notes->failure && nudge_rescues(notes->mode)
	                ? "to keep your agent going meanwhile, point it at the URL that this prints"
	                : "to catch it in your own work, point your agent at the URL that this "
	                  "prints, and then give its directory to 'qwendiag fix'");
}

/* Only a container's version can be changed by a flag. */
static void suggest_version(struct advice *advice, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const char *image = manifest_of(f)->launcher ? manifest_of(f)->launcher->image : NULL;

	if (!image || !f->search.path)
		return;

	const struct dialect *dialect = f->step->session->target.server.dialect;
	const char *name = path_base(image), *official = dialect_text(dialect, "releases.image");
	char *repository = xstrndup(image, (size_t)(name - image) + strcspn(name, ":@"));
	const char *newest = official && text_ends(repository, official)
	                             ? dialect_text(dialect, "releases.newest_tag")
	                             : NULL;
	bool is_other = newest && !text_ends(image, newest);
	char *flag = xasprintf("image=%s:%s", repository, is_other ? newest : "TAG");
	struct buf line = next_command_begin(r->program, "fix");

	quote_argument(&line, f->notes.scenario);
	next_command_add(&line, "--context",
	                 f->notes.context ? format_size(f->notes.context).s : NULL);
	next_command_add_server(&line, rundir_access(&f->step->dir));
	next_command_add(&line, "--flags", flag);
	suggest(advice, line,
	        is_other ? "to try the newest release"
	                 : "to try another version, put its tag in place of TAG");
	free(repository);
	free(flag);
}

static struct advice advice_for(const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct bisect_record *found = f->search.manifest.result;
	const struct fix_notes *notes = &f->notes;
	struct advice advice = { 0 };

	if (is_unfinished(f))
		suggest_resume(&advice, r, NULL, "to go on from here");
	else if (!f->fix && missed_flags(f))
		suggest_resume(&advice, r, NULL, "to try the settings that take a restart");
	if (f->can_apply && !notes->applied &&
	    (!f->not_applied.kind || f->step->session->target.has_declined ||
	     session_signal(f->step->session)))
		suggest_resume(&advice, r, "--apply",
		               "to make the change, restart the server and check it");
	if (f->is_unwritable && f->patch)
		suggest_patch(&advice, f);
	if (notes->applied && !notes->verified && !notes->checked.failed && !f->not_applied.kind)
		suggest_resume(&advice, r, NULL, "to check it");
	if (f->fix && !notes->applied && (found->undecided.count || missed_flags(f)))
		suggest_resume(&advice, r, "--keep-looking",
		               "to look on for a fix that costs less");
	if (!f->fix || notes->checked.failed ||
	    (!notes->applied && mode_has(notes->mode, TRAIT_CALL_AS_TEXT)))
		suggest_watch(&advice, r);
	if (!f->fix && !is_unfinished(f))
		suggest_version(&advice, r);
	return advice;
}

/* The details */

static void add_proof(struct page *page, const struct fix_result *f)
{
	const struct fix_notes *notes = &f->notes;
	const struct settings *settings = &f->search.manifest.settings;
	struct buf text = { 0 };

	buf_addf(&text,
	         "%s %lld of %lld trials failed without the change, and %lld of %lld with it. ",
	         notes->replays_turn ? "Replaying the one request that fails," : "In the search,",
	         (long long)f->fix->before.tally.failed, (long long)f->fix->before.tally.trials,
	         (long long)f->fix->after.tally.failed, (long long)f->fix->after.tally.trials);
	if (f->search.manifest.result->streams > 1)
		buf_addf(&text, "They ran %lld at a time",
		         (long long)f->search.manifest.result->streams);
	else
		buf_adds(&text, "They ran one at a time");
	buf_adds(&text,
	         settings->slots ? ", on a server that was given more slots for that." : ".");
	if (notes->verified && !notes->applied)
		buf_addf(&text, " In your own setup, none of %lld fresh trials failed with it.",
		         (long long)notes->checked.trials);
	else if (notes->undo && f->step->session->target.launcher &&
	         f->step->session->target.launcher->kind->hand_over)
		buf_adds(&text,
		         " The server was then given the arguments that your file now has; the "
		         "script itself was not run.");
	else if (!notes->checked.trials)
		buf_adds(&text, " It has not yet been checked on fresh trials of your own setup.");
	remedy_paragraph(page, "proof", "%s", text.data);
	buf_release(&text);
}

static void add_search(struct page *page, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct bisect_view *view = r->set->runs->bisect;
	const struct target *target = &f->step->session->target;

	if (f->fix)
		add_proof(page, f);
	for (size_t i = 1; f->fix && i < view->found.fix_count; i++) {
		size_t other = ((size_t)f->notes.chosen + i) % view->found.fix_count;
		char *action = remedy_action(&view->found.fixes[other], view->flags);

		remedy_paragraph(page, "also", "It would also work to %s, but that costs no less.",
		                 action);
		free(action);
	}
	for (const struct flag_line *line = view->lines; line < view->lines + view->line_count;
	     line++)
		if (line->fate != FATE_NOT_TRIED && !line->has_untested_part &&
		    (!f->fix || line->fate != FATE_UNDECIDED))
			report_flag_line(page, view, line, "others");
	if (f->search.manifest.out_of_reach.count && target->no_owner)
		remedy_paragraph(page, "restarts", "This server cannot be restarted: %s",
		                 target->no_owner);
	if (!f->fix && view->found.unrunnable.count && f->search.manifest.settings.slots)
		remedy_paragraph(page, "note",
		                 "What would not start may lack memory only because of "
		                 "--slots; try again without that.");
	for (size_t i = 0; i < view->found.findings.count; i++)
		remedy_paragraph(page, "note", "%s", view->found.findings.items[i]);
}

static void add_way_forward(struct page *page, const struct fix_report *r)
{
	const struct server_record *server = &manifest_of(r->result)->server;

	remedy_paragraph(
		page, "version",
		"Such faults are often cured by another version of the server. Yours is %s %s; "
		"try the newest release, or the last that worked for you. 'qwendiag bisect "
		"--versions' finds where it changed.",
		phrase_dialect(server), text_or(server->version, "of an unknown version"));
	remedy_paragraph(
		page, "report",
		"A bug report for the server's makers is ready. Read it before you post it:");
	page_pad(page, REMEDY_COLUMN);
	page_add_line(page, COLOUR_PLAIN, r->bug_report);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_unwrapped(struct page *page, const char *label, const char *text)
{
	page_label(page, REMEDY_COLUMN, label);
	page_add_line(page, COLOUR_PLAIN, text);
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_whereabouts(struct page *page, const struct fix_result *f)
{
	const struct target *t = &f->step->session->target;
	pid_t pid = t->seen.running.process.pid;

	if (t->launcher && t->launcher->base.is_job)
		remedy_paragraph(
			page, "server",
			"No job of this run is left. Submit the script as you usually do%s.",
			placeholder_is_in(t->launcher->base.command, "{port}")
				? ", with a number for {port}"
				: "");
	else if (!t->launcher || !t->launcher->found_running)
		remedy_paragraph(page, "server",
		                 "It is not running now, as it was not before. Start it as "
		                 "you usually do.");
	else if (t->launcher->kind->hand_over && pid)
		remedy_paragraph(
			page, "server",
			"It now runs in the background, as process %ld, so a file in which you "
			"keep that number is out of date. To stop it, run: kill %ld",
			(long)pid, (long)pid);
}

void report_fix_details(struct page *page, const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct fix_notes *notes = &f->notes;
	const cJSON *layer = json_get(data_file("layers"), text_or(notes->layer, ""));
	struct advice advice = advice_for(r);

	if (!f->fix)
		page_add(page, COLOUR_PLAIN, "\n");
	if (notes->failure)
		remedy_paragraph(
			page, "failure", "It is called %s, and was seen in the scenario '%s'. %s",
			modes[notes->mode].name, notes->name,
			json_string_or(layer, "sentence", "Which part is at fault is not known."));
	if (f->search.path)
		add_search(page, r);
	for (size_t i = 0; i < notes->warnings.count; i++)
		remedy_paragraph(page, "warning", "%s", notes->warnings.items[i]);
	for (size_t i = 0; i < notes->findings.count && !f->fix; i++)
		remedy_paragraph(page, "settings", "%s", notes->findings.items[i]);
	if (r->bug_report)
		add_way_forward(page, r);
	remedy_paragraph(page, "took", "%s", format_seconds(notes->seconds).s);
	add_unwrapped(page, "saved", f->patch ? f->patch : f->step->dir.path);
	if (notes->undo) {
		add_unwrapped(page, "undo", notes->undo);
		remedy_paragraph(page, "", "and then %s", remedy_restart(manifest_of(f)->launcher));
	}
	if (notes->applied && !f->not_applied.kind)
		add_whereabouts(page, f);
	for (size_t i = 0; i < advice.count; i++) {
		page_label(page, REMEDY_COLUMN, i ? "" : "next");
		page_add(page, COLOUR_DIM, "# %s\n", advice.steps[i].reason);
		add_unwrapped(page, "", advice.steps[i].command);
	}
	advice_release(&advice);
}

static cJSON *fix_json(const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	cJSON *search = bisect_view_json(r->set->runs->bisect);
	cJSON *json =
		json_copy(cJSON_GetArrayItem(json_get(search, "fixes"), (int)f->notes.chosen));
	const struct lasting_change *change = &f->remedy.change;
	char *launch = change->launch_edits.count ? edits_describe(&change->launch_edits) : NULL;

	json_set_string(json, "launch_change", launch);
	json_set(json, "defaults", json_new_strings(&change->defaulted));
	json_set(json, "client_edits", json_new_strings(&change->client_edits));
	json_remove(json, "patch");
	json_remove(json, "patch_folder");
	json_set(json, "clients", remedy_client_json(change, &manifest_of(f)->server));
	cJSON_Delete(search);
	free(launch);
	return json;
}

cJSON *report_fix_json(const struct fix_report *r)
{
	const struct fix_result *f = r->result;
	const struct fix_notes *notes = &f->notes;
	const struct manifest *last = f->search.path ? &f->search.manifest : manifest_of(f);
	struct advice advice = advice_for(r);
	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(
		json, "verdict",
		bisect_verdict_names[notes->checked.failed ? BISECT_INCONCLUSIVE : f->verdict]);
	json_set_string(json, "mode", notes->failure ? modes[notes->mode].name : NULL);
	json_set_string(json, "layer", notes->layer);
	json_set_string(json, "evidence", notes->evidence);
	json_set_string(json, "scenario", notes->failure ? notes->name : NULL);
	json_set(json, "fix", f->fix ? fix_json(r) : cJSON_CreateNull());
	json_set_string(json, "patch", f->patch);
	json_set_string(json, "diff", f->remedy.diff);
	json_set_string(json, "no_patch", f->remedy.no_patch);
	json_set_bool(json, "applied", notes->applied);
	json_set_string(json, "not_applied", f->not_applied.kind ? f->not_applied.message : NULL);
	json_set_string(json, "undo", notes->undo);
	json_set_bool(json, "verified", notes->verified);

	cJSON *check = json_set(json, "check", json_new_object());

	json_set_integer(check, "failed", notes->checked.failed);
	json_set_integer(check, "trials", notes->checked.trials);
	json_set_integer(json, "streams",
	                 last->result ? last->result->streams : last->settings.concurrency);
	json_set_bool(json, "one_turn", notes->replays_turn);
	json_set(json, "findings", json_new_strings(&notes->findings));
	json_set(json, "warnings", json_new_strings(&notes->warnings));
	json_set_string(json, "bug_report", r->bug_report);
	json_set_number(json, "seconds", notes->seconds);
	json_set(json, "stopped", record_write(map_stop, last->stopped));
	json_set(json, "server", record_write(map_server, &manifest_of(f)->server));
	json_set(json, "next", json_new_array());
	for (size_t i = 0; i < advice.count; i++)
		json_push_to(json, "next", json_new_string(advice.steps[i].command));
	json_set_string(json, "search", f->search.path);
	json_set_string(json, "dir", f->step->dir.path);
	advice_release(&advice);
	return json;
}
