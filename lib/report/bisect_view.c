#include "report/bisect_view.h"

#include <math.h>
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "report/next_command.h"
#include "report/phrase.h"
#include "report/remedy.h"
#include "report/version_view.h"
#include "server/patch.h"

const struct configuration_record *bisect_configuration(const struct bisect_record *found,
                                                        const char *name)
{
	for (size_t i = 0; i < found->configuration_count; i++)
		if (text_equal(found->configurations[i].name, name))
			return &found->configurations[i];
	return NULL;
}

char *fix_title(const struct bisect_view *view, const struct fix_record *fix)
{
	const struct version_view *v = view->versions;

	if (!v)
		return flags_in_words(view->flags, &fix->flags);

	char *name = version_name(v->history, v->good),
	     *title = xasprintf("use %s %s", v->noun, name);

	free(name);
	return title;
}

char *fix_speed(const struct fix_record *fix)
{
	if (isnan(fix->before.tokens_per_second + fix->after.tokens_per_second))
		return NULL;
	return xasprintf("%s → %s tokens/s · %s → %s a trial",
	                 format_count(llround(fix->before.tokens_per_second)).s,
	                 format_count(llround(fix->after.tokens_per_second)).s,
	                 format_seconds(fmax(fix->before.seconds_per_trial, 0)).s,
	                 format_seconds(fmax(fix->after.seconds_per_trial, 0)).s);
}

static void add_counts(struct buf *text, const struct mode_tally *counts)
{
	const char *separator = " (";

	buf_addf(text, " %lld/%lld", (long long)counts->tally.failed,
	         (long long)counts->tally.trials);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!(MODE_BIT(mode) & MODES_FAILING) || !counts->modes[mode])
			continue;
		buf_addf(text, "%s%lld %s", separator, (long long)counts->modes[mode],
		         modes[mode].name);
		separator = ", ";
	}
	buf_adds(text, *separator == ',' ? ")" : "");
}

static const char *const effects[] = {
	[EFFECT_UNDECIDED] = "had too few trials",
	[EFFECT_FIXED] = "stops failing",
	[EFFECT_UNAFFECTED] = "did not fail either way",
	[EFFECT_FAILS] = "still fails",
	[EFFECT_WORSE] = "gets worse",
};

void fix_scenarios(const struct fix_record *fix, struct strlist *lines)
{
	for (size_t i = 0; fix->scenario_count > 1 && i < fix->scenario_count; i++) {
		const struct fix_scenario *scenario = &fix->scenarios[i];
		struct buf text = { 0 };

		buf_addf(&text, "%s %s:", scenario->name, effects[scenario->effect]);
		add_counts(&text, &scenario->before);
		buf_adds(&text, " →");
		add_counts(&text, &scenario->after);
		strlist_take(lines, buf_detach(&text));
	}
}

/* A search that was killed stored its result some trials ago, or never. */
static void recount(struct bisect_record *found, const struct summary *s)
{
	struct bisect_record stale = { .configurations = found->configurations,
		                       .configuration_count = found->configuration_count };

	record_release(map_bisect, &stale);
	found->configurations = NULL;
	found->configuration_count = 0;
	found->verdict = BISECT_INCONCLUSIVE;
	found->trials = s->totals.trials;
	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		size_t i = 0;

		while (i < found->configuration_count &&
		       !text_equal(found->configurations[i].name, row->config))
			i++;
		if (i == found->configuration_count)
			PUSH(found->configurations, found->configuration_count)->name =
				xstrdup(row->config);

		struct configuration_record *config = &found->configurations[i];

		config->tally.failed += row->totals.failed;
		config->tally.trials += row->totals.trials;
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			config->modes[mode] += row->totals.modes[mode];
	}
}

/* Adds which scenarios the fixes leave failing, or may. Returns whether each fix leaves one. */
static bool add_exceptions(struct buf *text, const struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;
	bool all_fail = true;

	for (size_t i = 0; i < found->fix_count; i++) {
		const struct fix_record *fix = &found->fixes[i];
		bool fails = false;

		for (size_t k = 0; k < fix->scenario_count; k++) {
			enum fix_effect effect = fix->scenarios[k].effect;

			fails |= effect == EFFECT_FAILS || effect == EFFECT_WORSE;
			if (effect == EFFECT_FIXED || effect == EFFECT_UNAFFECTED)
				continue;
			buf_addf(text, "; %s %s with ", fix->scenarios[k].name, effects[effect]);
			if (view->versions)
				buf_addf(text, "the good %s", view->versions->noun);
			else
				buf_addf(text, found->fix_count > 1 ? "change %zu" : "it", i + 1);
		}
		all_fail &= fails;
	}
	return all_fail;
}

/* If so, the server may have gone bad before the first trial. */
static bool never_passed_or_restarted(const struct bisect_record *found)
{
	for (size_t i = 0; i < found->configuration_count; i++)
		if (found->configurations[i].tally.failed < found->configurations[i].tally.trials)
			return false;
	return !found->restarts;
}

const char *bisect_cut_short(const struct bisect_view *view)
{
	const struct stop_record *stopped = view->summary->dir->manifest.stopped;

	if (stopped && stopped->reason == STOP_BUDGET)
		return "the budget ran out first";
	return stopped && stopped->reason == STOP_DONE ? NULL : "the search was stopped";
}

static const char *explain_inconclusive(const struct bisect_view *view)
{
	if (bisect_cut_short(view))
		return bisect_cut_short(view);
	return view->found.cleared.count || view->found.undecided.count
	               ? "what can still be run would not decide it"
	               : "no flag could be tested";
}

/* Adds nothing for a fix by flags. */
static void add_other_verdict(struct buf *text, const struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;

	if (view->versions)
		version_add_verdict(text, view);
	else if (found->verdict == BISECT_NO_FLAG_MATTERS)
		buf_addf(text, "no setting that was tried cures it: %s",
		         never_passed_or_restarted(found)
		                 ? "every trial failed, but a restart was not tried"
		                 : "none accounts for most of the failures");
	else if (found->verdict == BISECT_CURED_BY_RESTART)
		buf_adds(text, "a restart cures it: no setting was shown to matter");
	else if (found->verdict == BISECT_NOT_REPRODUCED)
		buf_adds(text, "the failure was not reproduced: its rate is below 5% (95% sure)");
	else if (found->verdict != BISECT_FIXED)
		buf_addf(text, "the search is inconclusive: %s%s", explain_inconclusive(view),
		         found->fix_count ? ", but what follows is proved" : "");
}

static void phrase_verdict(struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;
	const char *doubt = found->may_be_greedy ? "; but this may rest on one observation" : "";
	struct buf text = { 0 }, exceptions = { 0 };
	bool in_part = add_exceptions(&exceptions, view);
	bool has_no_cure =
		found->verdict == BISECT_NO_FLAG_MATTERS || found->verdict == BISECT_ENDS_ALIKE;

	view->tone = found->verdict == BISECT_FIXED ? VERDICT_PASS
	             : has_no_cure                  ? VERDICT_FAIL
	                                            : VERDICT_INCONCLUSIVE;
	add_other_verdict(&text, view);
	if (!text.len && found->fix_count > 1)
		buf_addf(&text, "%zu %sfixes were found", found->fix_count,
		         in_part ? "partial " : "");
	else if (!text.len)
		buf_addf(&text, "a %sfix was found", in_part ? "partial " : "");
	view->verdict = xasprintf("%s%s%s", text.data, buf_str(&exceptions), doubt);
	for (size_t i = 0; i < found->fix_count && !view->versions; i++) {
		char *words = flags_in_words(view->flags, &found->fixes[i].flags);

		buf_addf(&text, "%s%s", i ? ", or " : ": ", words);
		free(words);
	}
	view->sentence = xasprintf("%s%s%s", text.data, buf_str(&exceptions), doubt);
	buf_release(&exceptions);
	buf_release(&text);
}

static void add_names(struct bisect_view *view, enum flag_fate fate, const struct strlist *names)
{
	if (names->count)
		*PUSH(view->lines, view->line_count) =
			(struct flag_line){ fate, strlist_join(names, ", ") };
}

static void add_reasons(struct bisect_view *view, enum flag_fate fate, const struct dict *reasons)
{
	const struct dict *untested =
		fate == FATE_NOT_RUN ? &view->found.untested_reasons : &(struct dict){ 0 };

	for (const struct dict_entry *reason = reasons->entries;
	     reason < reasons->entries + reasons->count; reason++) {
		struct strlist flags = { 0 };

		if (dict_get(untested, reason->name))
			continue;

		struct flag_line *line = PUSH(view->lines, view->line_count);

		*line = (struct flag_line){ fate, xasprintf("%s: %s", reason->name, reason->text) };
		strlist_split(&flags, reason->name, '+');
		for (size_t i = 0; i < flags.count; i++)
			line->has_untested_part |= dict_get(untested, flags.items[i]) != NULL;
		strlist_release(&flags);
	}
}

/* One line for all the flags that share a reason. */
static void add_not_tried(struct bisect_view *view)
{
	const struct dict *reasons = &view->found.not_tried;
	const struct dict_entry *end = reasons->entries + reasons->count;
	struct strlist told = { 0 };

	for (const struct dict_entry *first = reasons->entries; first < end; first++) {
		struct buf text = { 0 };

		if (strlist_has(&told, first->text))
			continue;
		strlist_add(&told, first->text);
		for (const struct dict_entry *entry = first; entry < end; entry++)
			if (text_equal(entry->text, first->text))
				buf_addf(&text, "%s%s", text.len ? ", " : "", entry->name);
		buf_addf(&text, ": %s", first->text);
		*PUSH(view->lines, view->line_count) =
			(struct flag_line){ FATE_NOT_TRIED, text.data };
	}
	strlist_release(&told);
}

static void add_flags(struct bisect_view *view)
{
	const struct manifest *manifest = &view->summary->dir->manifest;
	const struct bisect_record *found = &view->found;

	add_names(view, FATE_CLEARED, &found->cleared);
	if (found->verdict != BISECT_NOT_REPRODUCED)
		add_names(view, FATE_UNDECIDED, &found->undecided);
	add_reasons(view, FATE_UNTESTED, &found->untested_reasons);
	add_reasons(view, FATE_NOT_RUN, &found->unrunnable);
	add_not_tried(view);
	add_names(view, FATE_OUT_OF_REACH, &manifest->out_of_reach);
	for (size_t i = 0; i < found->configuration_count; i++) {
		const struct configuration_record *config = &found->configurations[i];

		*PUSH(view->rates, view->rate_count) =
			(struct rate_line){ phrase_config(manifest, config->name), config };
	}
}

/* A command that plays the same scenarios, on the server that this launcher starts. */
static struct buf begin_replay(const struct rundir *dir, const char *program, const char *command,
                               const struct launch_spec *launcher)
{
	struct buf line = next_command_begin(program, command);
	struct server_access access = rundir_access(dir);

	for (size_t i = 0; i < dir->manifest.task_count; i++)
		if (!dir->manifest.tasks[i].skipped)
			next_command_add_scenario(&line, dir, &dir->manifest.tasks[i]);
	access.launcher = access.launcher ? launcher : NULL;
	next_command_add_server(&line, access);
	return line;
}

static char *next_command(const struct bisect_view *view, const char *program)
{
	const struct rundir *dir = view->summary->dir;
	const struct bisect_record *found = &view->found;
	bool is_done = dir->manifest.stopped && dir->manifest.stopped->reason == STOP_DONE &&
	               !found->stopped_early;
	const struct configuration_record *shown =
		view->versions ? bisect_configuration(found, view->versions->failing)
			       : found->configurations;
	enum mode commonest = shown && !found->fix_count
	                              ? mode_commonest(shown->modes, ~(MODE_BIT(MODE_OK) |
	                                                               MODE_BIT(MODE_WRONG_ANSWER)))
	                              : MODE_OK;
	const char *ends[2];

	if (view->versions && !dir->is_foreign && version_open_part(view, ends)) {
		struct buf search = begin_replay(dir, program, "bisect", dir->manifest.launcher);

		version_add_search(&search, view, ends);
		return search.data;
	}
	if (is_done && commonest == MODE_OK)
		return NULL;

	struct buf line = next_command_begin(program, is_done ? "explain" : "bisect");

	if (is_done)
		quote_argument(&line, modes[commonest].name);
	else
		next_command_add_resume(&line, dir);
	return line.data;
}

/* Where no patch makes a request's change for good, the gate has to send it as a client would. */
static char *check_command(const struct bisect_view *view, const char *program,
                           const struct launch_spec *launcher)
{
	const struct rundir *dir = view->summary->dir;
	const struct fix_record *fix = view->found.fixes;
	struct buf line = begin_replay(dir, program, "run", launcher);
	struct strlist fields = { 0 };

	if (view->found.fix_count == 1 && !fix->patch)
		patch_assignments(fix->change.request, &fields);
	for (size_t i = 0; i < fix->defaults.count && view->found.fix_count == 1; i++)
		strlist_addf(&fields, "%s=null", fix->defaults.items[i]);
	for (size_t i = 0; i < fields.count; i++)
		next_command_add(&line, "--set", fields.items[i]);
	next_command_add(&line, "--max-fail-rate", "5%");
	strlist_release(&fields);
	return line.data;
}

static void add_check(struct bisect_view *view, const char *program)
{
	const struct manifest *manifest = &view->summary->dir->manifest;
	struct launch_spec launcher = { 0 };

	record_copy(map_launch_spec, &launcher, manifest->launcher);
	view->before_check = view->versions
	                             ? version_pin_launcher(&launcher, view)
	                             : xasprintf("make one change; %s", remedy_restart(&launcher));
	view->check = check_command(view, program, manifest->launcher ? &launcher : NULL);
	record_release(map_launch_spec, &launcher);
}

struct bisect_view *bisect_view_new(const struct summary *s, const char *program)
{
	const struct manifest *manifest = &s->dir->manifest;
	struct bisect_view *view = xcalloc(1, sizeof(*view));
	struct bisect_record *found = &view->found;

	view->summary = s;
	view->flags = &manifest->flags;
	record_copy(map_bisect, found, manifest->result);
	if (!manifest->stopped)
		recount(found, s);
	for (size_t i = 0; i < manifest->task_count; i++)
		if (!manifest->tasks[i].skipped)
			strlist_add(&view->scenarios, manifest->tasks[i].name);
	if (manifest->history)
		version_view_fill(view);
	else
		add_flags(view);
	phrase_verdict(view);
	if (found->fix_count)
		add_check(view, program);
	/* An excerpt leaves out what a script does with the version. */
	if (manifest->history && found->fix_count &&
	    command_is_excerpt(text_or(found->fixes->change.command, "")))
		xreplace(&found->fixes->change.command, NULL);
	view->next = next_command(view, program);
	return view;
}

void bisect_view_free(struct bisect_view *view)
{
	if (!view)
		return;
	record_release(map_bisect, &view->found);
	strlist_release(&view->scenarios);
	for (size_t i = 0; i < view->line_count; i++)
		free(view->lines[i].text);
	free(view->lines);
	for (size_t i = 0; i < view->rate_count; i++) {
		free(view->rates[i].name);
		free(view->rates[i].subject);
	}
	free(view->rates);
	free(view->versions);
	free(view->before_check);
	free(view->verdict);
	free(view->sentence);
	free(view->check);
	free(view->next);
	free(view);
}

/* Only what can be counted from the trials. */
static void add_recount(cJSON *json, const struct bisect_record *found)
{
	cJSON *list = json_set(json, "configurations", json_new_array());

	json_set_integer(json, "format", RUN_FORMAT);
	json_set_string(json, "verdict", bisect_verdict_names[found->verdict]);
	json_set_integer(json, "trials", found->trials);
	for (size_t i = 0; i < found->configuration_count; i++) {
		const struct configuration_record *config = &found->configurations[i];
		cJSON *entry = json_push(list, json_new_object());

		json_set_string(entry, "name", config->name);
		json_set(entry, "modes", mode_counts_to_json(config->modes));
		json_set_integer(entry, "failed", config->tally.failed);
		json_set_integer(entry, "trials", config->tally.trials);
	}
}

cJSON *bisect_view_json(const struct bisect_view *view)
{
	const struct summary *s = view->summary;
	const struct manifest *manifest = &s->dir->manifest;
	cJSON *json = manifest->result || view->versions ? record_write(map_bisect, &view->found)
	                                                 : json_new_object();

	if (!manifest->stopped)
		add_recount(json, &view->found);
	if (view->versions)
		version_view_json(json, view);
	json_set_integer(json, "servers", settings_servers(&manifest->settings));
	json_set_number(json, "slots",
	                manifest->settings.slots ? (double)manifest->settings.slots : NAN);
	json_set(json, "out_of_reach", json_new_strings(&manifest->out_of_reach));
	json_set(json, "scenarios", json_new_strings(&view->scenarios));
	json_set_integer(json, "prompt_tokens", s->totals.prompt_tokens);
	json_set_integer(json, "output_tokens", s->totals.output_tokens);
	json_set_number(json, "seconds", summary_seconds(s));
	json_set(json, "stopped", record_write(map_stop, manifest->stopped));
	json_set(json, "server", record_write(map_server, &manifest->server));
	json_set(json, "next", next_commands_json(view->next));
	json_set_string(json, "dir", s->dir->path);
	return json;
}
