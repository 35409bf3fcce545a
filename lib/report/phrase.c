#include "report/phrase.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "report/streams.h"
#include "report/version_view.h"
#include "run/share.h"
#include "stats/interval.h"
#include "trial/variation.h"

char *phrase_rate(const struct summary *s, int64_t failed, int64_t trials)
{
	struct interval range =
		s->gated ? anytime_bounds(failed, trials) : wilson_interval(failed, trials);

	if (s->gated)
		return xasprintf("between %s and %s (each 95%% sure)", format_percent(range.low).s,
		                 format_percent(range.high).s);
	return xasprintf("%s (95%%: %s to %s)",
	                 format_percent((double)failed / (double)MAX(trials, 1)).s,
	                 format_percent(range.low).s, format_percent(range.high).s);
}

char *phrase_row(const struct summary *s, const struct row *row)
{
	struct buf text = { 0 };

	if (!row->totals.trials && row->totals.ended_early)
		return xstrdup("every trial ended before a counted failure could show");
	if (!row->totals.trials)
		return row_skipped(row) ? xasprintf("it was skipped: %s", row_skipped(row))
		                        : xstrdup("no trial finished");
	buf_addf(&text, "%lld/%lld failed", (long long)row->totals.failed,
	         (long long)row->totals.trials);
	if (s->gated) {
		char *why = gating_explain(s, row);

		buf_addf(&text, "; %s", why);
		free(why);
	} else if (row->trend.kind == TREND_INHERITED) {
		buf_adds(&text, "; the server had gone bad");
	} else if (row_verdict(s, row) == VERDICT_ERROR) {
		buf_adds(&text, "; too many trials ended before a counted failure could show");
	} else if (row_verdict(s, row) == VERDICT_INCONCLUSIVE) {
		buf_adds(&text, "; the run stopped before the other trials");
	}
	return buf_detach(&text);
}

const char *phrase_after_rescue(const struct settings *settings)
{
	if (settings->recovers_calls)
		return settings->nudges ? "after rescue" : "after recovery";
	return settings->nudges ? "after nudging" : NULL;
}

char *phrase_recovered(const struct totals *totals)
{
	return xasprintf("%s call%s in %s repl%s", format_count(totals->recovered_calls).s,
	                 plural(totals->recovered_calls), format_count(totals->recovered_replies).s,
	                 totals->recovered_replies == 1 ? "y" : "ies");
}

char *phrase_rescue(const struct summary *s, const struct totals *totals)
{
	const char *after = phrase_after_rescue(s->settings);
	struct buf text = { 0 };

	if (!after || !totals->trials)
		return NULL;
	buf_addf(&text, "%s, %lld/%lld failed", after, (long long)totals->failed_after_rescue,
	         (long long)totals->trials);
	if (s->settings->recovers_calls) {
		char *recovered = phrase_recovered(totals);

		buf_addf(&text, " (recovered: %s)", recovered);
		free(recovered);
	}
	return buf_detach(&text);
}

char *phrase_ended_early(const struct summary *s, const struct totals *totals)
{
	struct buf list = { 0 };

	if (!totals->ended_early)
		return NULL;
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (!totals->modes[mode] || !summary_ends_early(s, mode))
			continue;
		buf_separate(&list, ", ");
		buf_addf(&list, "%s ×%lld", modes[mode].name, (long long)totals->modes[mode]);
	}

	char *text = xasprintf("Left out: %lld trial%s that ended early (%s), before a counted "
	                       "failure could show.",
	                       (long long)totals->ended_early, plural(totals->ended_early),
	                       buf_str(&list));

	buf_release(&list);
	return text;
}

char *phrase_caveats(const struct summary *s, const struct row *row)
{
	char *parts[] = {
		phrase_ended_early(s, &row->totals),
		row_is_untestable(row) ? xstrdup("That is too many for a pass or a rate.") : NULL,
		trend_describe(row),
		row_may_be_copies(row) ? xstrdup(PHRASE_COPIES) : NULL,
		row->task->may_be_greedy && !s->dir->manifest.result ? xstrdup(GREEDY_CAVEAT)
								     : NULL,
	};
	struct buf text = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		if (parts[i])
			buf_addf(&text, "%s%s", text.len ? " " : "", parts[i]);
		free(parts[i]);
	}
	return text.data;
}

char *phrase_servers(const struct summary *s)
{
	struct buf text = { 0 };
	int odd = share_odd_slot(s);

	for (int slot = 0; slot < s->servers && s->servers > 1; slot++) {
		struct tally total = share_total(s, slot);

		buf_separate(&text, ", ");
		buf_addf(&text, "%lld/%lld%s on server %d", (long long)total.failed,
		         (long long)total.trials, slot ? "" : " failed", slot);
	}
	if (odd >= 0)
		buf_addf(&text,
		         ". Server %d fails more often than the others with the same setup. "
		         "Suspect its GPU or its machine.",
		         odd);
	return text.data;
}

const char *phrase_stop(const struct summary *s)
{
	const struct stop_record *stopped = s->dir->manifest.stopped;

	if (!stopped)
		return "the run was killed, or is still going";
	if (stopped->reason == STOP_BUDGET)
		return "the budget ran out";
	if (stopped->reason == STOP_INTERRUPTED)
		return "the run was interrupted";
	return stopped->reason == STOP_DONE
	               ? NULL
	               : text_or(stopped->message, stop_names[stopped->reason]);
}

const char *phrase_dialect(const struct server_record *server)
{
	const struct dialect *dialect = dialect_named(server->dialect);

	return dialect ? dialect->title : "Server";
}

enum verdict stored_run_verdict(const struct stored_run *run)
{
	if (!run->bisect)
		return summary_verdict(&run->summary);
	if (run->bisect->found.verdict == BISECT_NOT_REPRODUCED)
		return VERDICT_PASS;
	if (run->summary.totals.failed)
		return VERDICT_FAIL;
	return summary_verdict(&run->summary) == VERDICT_ERROR ? VERDICT_ERROR
	                                                       : VERDICT_INCONCLUSIVE;
}

char *phrase_config(const struct manifest *manifest, const char *name)
{
	struct strlist names = { 0 };

	if (text_equal(name, SURVEY_LABEL))
		return xstrdup("first look");
	if (manifest->history)
		return version_name(manifest->history, text_or(name, ""));
	if (text_equal(name, CURRENT_LABEL))
		return xstrdup("as it is");
	strlist_split(&names, text_or(name, ""), '+');

	char *text = flags_in_words(&manifest->flags, &names);

	strlist_release(&names);
	return text;
}

char *phrase_title(const struct summary *s, const struct row *row)
{
	if (!manifest_is_of(&s->dir->manifest, "bisect") || !*row->config)
		return xstrdup(row->title);

	char *config = phrase_config(&s->dir->manifest, row->config),
	     *title = xasprintf("%s: %s", row->name, config);

	free(config);
	return title;
}

char *phrase_flag_line(const struct bisect_view *view, const struct flag_line *line)
{
	if (view->versions)
		return xstrdup(line->text);

	const char *colon = strstr(line->text, ": "), *reason = text_or(colon, "");
	char *list = xstrndup(line->text, strlen(line->text) - strlen(reason));
	struct strlist names = { 0 };
	struct buf text = { 0 };

	strlist_split(&names, list, ',');
	for (size_t i = 0; i < names.count; i++) {
		char *plain = phrase_config(&view->summary->dir->manifest, names.items[i]);

		buf_separate(&text, "; ");
		buf_adds(&text, plain);
		/* The name is what --flags takes. */
		if (flag_usual_text(view->flags, names.items[i], "plain") ||
		    strchr(names.items[i], '+'))
			buf_addf(&text, " (%s)", names.items[i]);
		free(plain);
	}
	buf_adds(&text, reason);
	strlist_release(&names);
	free(list);
	return buf_detach(&text);
}

char *phrase_streams(const struct settings *settings)
{
	struct buf text = { 0 };

	buf_addf(&text, "%lld request%s at a time", (long long)settings->concurrency,
	         plural(settings->concurrency));
	streams_add_servers(&text, settings);
	if (settings->slots)
		buf_addf(&text,
		         ", with the server restarted to take %lld at once in place of its own "
		         "number",
		         (long long)settings->slots);
	return buf_detach(&text);
}

const char *phrase_command_caption(const struct change *change)
{
	if (text_starts(change->command, "git -C "))
		return "to check it out, before you build it";
	return command_is_excerpt(text_or(change->command, "")) ? "the server's part of your script"
	                                                        : "the whole command";
}

char *phrase_sentence(const char *text)
{
	char *sentence = xasprintf("%s%s", text, text_ends(text, ".") ? "" : ".");

	if (!text_starts(text, "qwendiag"))
		*sentence = (char)toupper((unsigned char)*sentence);
	return sentence;
}

const char *const phrase_fates[FATE_COUNT] = {
	[FATE_CLEARED] = "Tried, and not the main cause",
	[FATE_UNDECIDED] = "Too few trials to tell",
	[FATE_UNTESTED] = "Could not be tested",
	[FATE_NOT_RUN] = "Could not be run",
	[FATE_NOT_TRIED] = "Not tried",
	[FATE_OUT_OF_REACH] = "Not tried, as that takes a restart",
	[FATE_SKIPPED] = "Skipped",
};

static void add_totals(struct totals *sum, const struct summary *s, const char *config)
{
	for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
		if (!text_equal(row->config, config))
			continue;
		sum->trials += row->totals.trials;
		sum->failed += row->totals.failed;
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			sum->modes[mode] += row->totals.modes[mode];
	}
}

static void add_where(struct buf *text, const struct stored_run *run)
{
	const struct version_view *v = stored_run_versions(run);

	if (v && v->failing) {
		char *name = version_name(v->history, v->failing);

		buf_addf(text, " with %s %s", v->noun, name);
		free(name);
	} else if (run->bisect) {
		buf_adds(text, v ? " of a first look at the ends" : " on the server as it is");
	} else if (run->summary.rows->sweep) {
		buf_adds(text, ", over all the settings that were tried");
	}
}

static char *how_often(const struct stored_run *run, const struct totals *totals, enum mode mode)
{
	const struct summary *s = &run->summary;
	int64_t others = totals->failed - totals->modes[mode];
	struct buf text = { 0 };

	buf_addf(&text, "This happened in %s of %s %s%s", format_count(totals->modes[mode]).s,
	         format_count(totals->trials).s, summary_is_of_traffic(s) ? "request" : "trial",
	         plural(totals->trials));
	add_where(&text, run);
	if (others > 0)
		buf_addf(&text, ", and %s more failed in another way", format_count(others).s);
	buf_addc(&text, '.');
	if (run->bisect && run->bisect->found.stays_bad)
		buf_adds(&text, " Once it has begun, it goes on until the server is restarted.");
	return buf_detach(&text);
}

static char *how_to_apply(const struct bisect_view *view)
{
	const struct bisect_record *found = &view->found;
	struct buf text = { 0 };

	buf_addf(&text, "The search left your setup as it was. Make %s: ",
	         found->fix_count > 1 ? "any one of these changes" : "this change");
	for (size_t i = 0; i < found->fix_count; i++) {
		char *flags = flags_in_words(view->flags, &found->fixes[i].flags);

		buf_addf(&text, "%s%s", i ? "; or " : "", flags);
		free(flags);
	}
	buf_addc(&text, '.');
	return buf_detach(&text);
}

static char *what_to_do(const struct stored_run *run, enum mode mode)
{
	const struct bisect_record *found = run->bisect ? &run->bisect->found : NULL;

	if (found && found->fix_count)
		return how_to_apply(run->bisect);
	if (mode == MODE_OK)
		return NULL;
	if (!found)
		return xstrdup("To search for a change that stops it, run: qwendiag fix");
	if (found->verdict == BISECT_CURED_BY_RESTART)
		return xstrdup("Restart the server when it happens, and tell its maintainers.");
	if (phrase_stop(&run->summary))
		return xstrdup(PHRASE_RESUME);
	return xstrdup("Try another version of the server, and tell its maintainers. 'qwendiag "
	               "bisect --versions' searches a list of them.");
}

struct opening phrase_opening(const struct stored_run *run)
{
	const struct summary *s = &run->summary;
	struct totals totals = run->bisect ? (struct totals){ 0 } : s->totals;
	const struct version_view *versions = stored_run_versions(run);

	if (run->bisect)
		add_totals(&totals, s, versions ? versions->failing : CURRENT_LABEL);
	if (run->bisect && !totals.failed)
		add_totals(&totals, s, SURVEY_LABEL);

	enum mode mode = summary_commonest(s, &totals);
	bool is_good = stored_run_verdict(run) == VERDICT_PASS;

	return (struct opening){ mode, mode == MODE_OK ? NULL : how_often(run, &totals, mode),
		                 versions  ? version_to_do(run->bisect)
		                 : is_good ? NULL
		                           : what_to_do(run, mode) };
}

void opening_release(struct opening *opening)
{
	free(opening->how_often);
	free(opening->to_do);
}

struct buf redacted(const char *text)
{
	struct buf copy = { 0 };

	buf_adds(&copy, text_or(text, ""));
	secret_redact(&copy);
	return copy;
}
