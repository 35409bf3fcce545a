#include "report/version_view.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "config/command.h"
#include "config/placeholder.h"
#include "stats/interval.h"

enum { LONGEST_SUBJECT = 100, MOST_NAMED = 8, MOST_SKIPPED_IN_A_ROW = 3 };

const char *version_reported(const struct history_record *history, const char *version)
{
	int i = version_index(history, version);

	return i < 0 ? NULL : history->versions[i].reported;
}

static char *one_line(const char *text, size_t limit, const char *if_cut)
{
	struct buf line = { 0 };

	quote_line(&line, text);
	if (line.len > limit) {
		buf_truncate(&line, utf8_floor(line.data, limit));
		buf_adds(&line, if_cut);
	}
	return buf_detach(&line);
}

char *version_subject(const struct history_record *history, const char *version)
{
	int i = version_index(history, version);
	const char *subject = i < 0 ? NULL : history->versions[i].subject;

	return subject && *subject ? one_line(subject, LONGEST_SUBJECT, "…") : NULL;
}

char *version_name(const struct history_record *history, const char *version)
{
	return one_line(version, history->repository ? SHORT_COMMIT_ID : SIZE_MAX, "");
}

char *version_title(const struct history_record *history, const char *version)
{
	char *title = version_name(history, version), *subject = version_subject(history, version);

	if (subject)
		xtake(&title, xasprintf("%s (%s)", title, subject));
	free(subject);
	return title;
}

bool version_open_part(const struct bisect_view *view, const char *ends[2])
{
	const struct version_view *v = view->versions;
	const struct strlist *turn = &view->found.versions->turn;

	for (size_t i = 1; i < turn->count && view->found.verdict == BISECT_BOTH_WAYS; i++) {
		int from = version_index(v->history, turn->items[i - 1]);
		int to = version_index(v->history, turn->items[i]);
		bool holds_boundary = version_index(v->history, v->sides[0].version) >= from &&
		                      version_index(v->history, v->sides[1].version) <= to;

		ends[0] = turn->items[i - 1];
		ends[1] = turn->items[i];
		if (from >= 0 && from < to && !holds_boundary)
			return true;
	}
	return false;
}

/* A killed search may have stored no result, and a damaged one half of it. */
static void mend_result(struct bisect_record *found, const struct history_record *history)
{
	if (!found->versions)
		found->versions = versions_result_new(history);

	struct versions_result *result = found->versions;

	result->count = (int64_t)history->count;
	if (result->boundary && found->fix_count == 1)
		return;

	struct bisect_record half = { .fixes = found->fixes, .fix_count = found->fix_count };

	half.versions = xcalloc(1, sizeof(*half.versions));
	half.versions->boundary = result->boundary;
	record_release(map_bisect, &half);
	found->fixes = NULL;
	found->fix_count = 0;
	result->boundary = NULL;
	if (found->verdict == BISECT_FIXED)
		found->verdict = BISECT_INCONCLUSIVE;
}

/* A killed search's are recounted in the order in which they were tried. */
static void sort_configurations(struct bisect_record *found, const struct history_record *history)
{
	struct configuration_record *configs = found->configurations;
	size_t sorted = 0;

	for (size_t i = 0; i <= history->count; i++) {
		const struct configuration_record *config = bisect_configuration(
			found, i ? history->versions[i - 1].name : SURVEY_LABEL);

		if (!config || config < configs + sorted)
			continue;

		struct configuration_record moved = *config;

		configs[config - configs] = configs[sorted];
		configs[sorted++] = moved;
	}
}

static void find_ends(struct version_view *v)
{
	v->oldest = v->newest = "";
	for (size_t i = 0; i < v->history->count; i++) {
		if (v->history->versions[i].skipped)
			continue;
		v->newest = v->history->versions[i].name;
		v->oldest = *v->oldest ? v->oldest : v->newest;
	}
}

static void find_sides(struct version_view *v, const struct bisect_record *found)
{
	const struct boundary_record *boundary = found->versions->boundary;
	struct tally bad = found->fixes->before.tally, good = found->fixes->after.tally;
	bool broke = boundary->direction == DIRECTION_BROKE;

	v->sides[0] = (struct boundary_side){ broke ? "last good" : "last bad", boundary->before,
		                              broke ? good : bad };
	v->sides[1] = (struct boundary_side){ broke ? "first bad" : "first good", boundary->after,
		                              broke ? bad : good };
	v->good = v->sides[!broke].version;
	v->bad = v->sides[broke].version;
}

/* Where both ends fail, maintainers want to hear of the newer. Else it is the surest to fail. */
static const char *choose_failing(const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const struct bisect_record *found = &view->found;
	const char *failing = NULL;
	double surest = 0;

	if (v->bad || found->verdict == BISECT_ENDS_ALIKE)
		return text_or(v->bad, v->newest);
	for (size_t i = 0; i < found->configuration_count; i++) {
		const struct configuration_record *config = &found->configurations[i];
		double rate = wilson_interval(config->tally.failed, config->tally.trials).low;

		if (config->tally.failed && rate >= surest &&
		    !text_equal(config->name, SURVEY_LABEL)) {
			failing = config->name;
			surest = rate;
		}
	}
	return failing;
}

static const char *mark_of(const struct version_view *v, const struct version_record *version)
{
	for (size_t i = 0; i < ARRAY_LEN(v->sides); i++)
		if (text_equal(v->sides[i].version, version->name))
			return v->sides[i].label;
	return version->skipped ? "skipped" : NULL;
}

static size_t count_skipped_from(const struct history_record *history, size_t first)
{
	size_t end = first;

	while (end < history->count && history->versions[end].skipped)
		end++;
	return end - first;
}

static void add_rates(struct bisect_view *view)
{
	const struct history_record *history = view->versions->history;
	const struct configuration_record *survey =
		bisect_configuration(&view->found, SURVEY_LABEL);

	if (survey)
		*PUSH(view->rates, view->rate_count) =
			(struct rate_line){ xstrdup("first look, at the ends"), survey };
	for (size_t i = 0; i < history->count; i++) {
		const struct version_record *version = &history->versions[i];
		struct rate_line line = { .config =
			                          bisect_configuration(&view->found, version->name),
			                  .mark = mark_of(view->versions, version) };
		size_t skipped = count_skipped_from(history, i);

		if (!line.config && !skipped)
			continue;
		line.name = version_name(history, version->name);
		if (skipped > MOST_SKIPPED_IN_A_ROW) {
			xtake(&line.name, xasprintf("%s and the next %zu", line.name, skipped - 1));
			line.config = NULL;
			i += skipped - 1;
		} else {
			line.subject = version_subject(history, version->name);
		}
		line.follows_change = text_equal(version->name, view->versions->sides[1].version);
		*PUSH(view->rates, view->rate_count) = line;
	}
}

static void add_line(struct bisect_view *view, enum flag_fate fate, char *text)
{
	*PUSH(view->lines, view->line_count) = (struct flag_line){ fate, text };
}

static void add_skipped(struct bisect_view *view)
{
	const struct history_record *history = view->versions->history;
	size_t count = 0;

	for (size_t i = 0; i < history->count; i++) {
		const struct version_record *version = &history->versions[i];

		if (!version->skipped || ++count > MOST_NAMED)
			continue;

		char *title = version_title(history, version->name);

		add_line(view, FATE_SKIPPED,
		         xasprintf("%s %s: %s", view->versions->noun, title, version->skipped));
		free(title);
	}
	if (count > MOST_NAMED)
		add_line(view, FATE_SKIPPED,
		         xasprintf("%zu more, whose reasons --json gives", count - MOST_NAMED));
}

/* The survey's trials do not say which end they were of, so neither is called untried. */
static bool is_untried(const struct bisect_view *view, const struct version_record *version)
{
	const struct version_view *v = view->versions;
	bool is_end = text_equal(version->name, v->oldest) || text_equal(version->name, v->newest);

	return !version->skipped && !bisect_configuration(&view->found, version->name) &&
	       !(is_end && bisect_configuration(&view->found, SURVEY_LABEL));
}

static void add_untried(struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	struct buf names = { 0 }, text = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < v->history->count; i++) {
		if (!is_untried(view, &v->history->versions[i]) || ++count > MOST_NAMED)
			continue;
		buf_separate(&names, ", ");
		buf_adds(&names, v->history->versions[i].name);
	}
	if (!count)
		return;
	if (count > MOST_NAMED || v->history->repository)
		buf_addf(&text, "%zu of the %zu %ss.", count, v->history->count, v->noun);
	else
		buf_addf(&text, "version%s %s.", plural((int64_t)count), buf_str(&names));
	buf_release(&names);
	if (view->found.verdict != BISECT_INCONCLUSIVE)
		buf_adds(&text, " A change that came and went there would be missed.");
	add_line(view, FATE_NOT_TRIED, buf_detach(&text));
}

/* For a search that was killed before it stored a result. */
static bool seems_of_images(const struct manifest *manifest)
{
	const struct launch_spec *launcher = manifest->launcher;
	const char *command = launcher ? text_or(launcher->command, "") : "";

	return launcher && !launcher->start && !placeholder_is_in(command, "{version}") &&
	       !command_is_excerpt(command);
}

void version_view_fill(struct bisect_view *view)
{
	const struct manifest *manifest = &view->summary->dir->manifest;
	const struct history_record *history = manifest->history;
	struct version_view *v = view->versions = xmalloc(sizeof(*v));
	struct bisect_record *found = &view->found;

	*v = (struct version_view){ history, history->repository ? "commit" : "version" };
	v->of_images = found->versions ? found->versions->image != NULL
	                               : !history->repository && seems_of_images(manifest);
	mend_result(found, history);
	sort_configurations(found, history);
	find_ends(v);
	if (found->fix_count)
		find_sides(v, found);
	v->failing = choose_failing(view);
	add_rates(view);
	add_skipped(view);
	add_untried(view);
}

void version_view_json(cJSON *json, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	cJSON *reported = json_set(json, "reported", json_new_object());

	json_set_string(json, "nearest_good", v->good);
	for (size_t i = 0; i < v->history->count; i++)
		if (v->history->versions[i].reported)
			json_set_string(reported, v->history->versions[i].name,
			                v->history->versions[i].reported);
}
