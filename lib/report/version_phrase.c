/* What a bisect over versions has found, and what to do about it, in plain sentences. */
#include <stdlib.h>

#include "base/text.h"
#include "report/phrase.h"
#include "report/version_view.h"

/* Adds some words, and then the version's name. */
static void add_named(struct buf *text, const struct version_view *v, const char *words,
                      const char *version)
{
	char *name = version_name(v->history, version);

	buf_addf(text, "%s%s", words, name);
	free(name);
}

static void add_pair(struct buf *text, const struct version_view *v, const char *words,
                     const char *older, const char *newer)
{
	add_named(text, v, words, older);
	add_named(text, v, " and ", newer);
}

/* A list may leave releases out, so only of a commit is it said that the change is in it. */
static void add_boundary(struct buf *text, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const struct boundary_record *boundary = view->found.versions->boundary;
	const struct strlist *between = &boundary->between;

	buf_adds(text, boundary->direction == DIRECTION_BROKE ? "it broke" : "it was fixed");
	if (v->history->repository && !between->count) {
		char *title = version_title(v->history, boundary->after);

		buf_addf(text, " in commit %s", title);
		free(title);
		return;
	}
	buf_addf(text, " between %ss ", v->noun);
	add_pair(text, v, "", boundary->before, boundary->after);
	if (!between->count)
		return;
	if (between->count == 1)
		add_named(text, v, "; ", between->items[0]);
	else
		buf_addf(text, "; the %zu between them", between->count);
	buf_addf(text, " could not be tested, so the %s %s is ", v->sides[1].label, v->noun);
	if (between->count == 1)
		add_named(text, v, "", between->items[0]);
	else
		buf_adds(text, "one of those");
	add_named(text, v, " or ", boundary->after);
}

static double rate_of(const struct bisect_view *view, const char *version)
{
	const struct configuration_record *config = bisect_configuration(&view->found, version);
	struct tally none = { 0 };
	const struct tally *tally = !config            ? &none
	                            : config->separate ? config->separate
	                                               : &config->tally;

	return (double)tally->failed / (double)MAX(tally->trials, 1);
}

static void add_both_ways(struct buf *text, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const struct strlist *turn = &view->found.versions->turn;

	buf_adds(text, "the history goes both ways");
	if (turn->count == 3) {
		bool is_peak = rate_of(view, turn->items[1]) > rate_of(view, turn->items[0]);

		buf_addf(text, ": %s ", v->noun);
		add_named(text, v, "", turn->items[1]);
		add_pair(text, v,
		         is_peak ? " fails more often than both " : " fails less often than both ",
		         turn->items[0], turn->items[2]);
	}
	if (v->good) {
		buf_adds(text, ". One of the changes was found: ");
		add_boundary(text, view);
	}
}

static void add_inconclusive(struct buf *text, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	const struct strlist *narrowed = &view->found.versions->narrowed;
	const char *why = bisect_cut_short(view);

	if (why)
		buf_addf(text, "the search is inconclusive: %s", why);
	else if (text_equal(v->oldest, v->newest))
		buf_addf(text, "the search is inconclusive: fewer than two %ss would run", v->noun);
	else
		buf_adds(text, "the search is inconclusive: it ended without a proof");
	if (v->good) {
		buf_adds(text, ". This much is proved: ");
		add_boundary(text, view);
	} else if (narrowed->count == 2) {
		add_pair(text, v, ". The rate seems to change between ", narrowed->items[0],
		         narrowed->items[1]);
		buf_adds(text, ", but that is not proved");
	}
}

void version_add_verdict(struct buf *text, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;

	switch (view->found.verdict) {
	case BISECT_FIXED:
		add_boundary(text, view);
		break;
	case BISECT_BOTH_WAYS:
		add_both_ways(text, view);
		break;
	case BISECT_ENDS_ALIKE:
		add_pair(text, v, "the ends do not differ: both ", v->oldest, v->newest);
		buf_adds(text, " fail, at rates that these trials do not tell apart");
		break;
	case BISECT_NOT_REPRODUCED:
		add_named(text, v, "the failure was not reproduced: with ", v->oldest);
		if (!text_equal(v->oldest, v->newest))
			add_named(text, v, " and with ", v->newest);
		buf_adds(text, ", its rate in what was played is below 5% (95% sure)");
		if (view->found.versions->odd_slot >= 0)
			buf_addf(text, " on every server but server %lld, which fails by itself",
			         (long long)view->found.versions->odd_slot);
		break;
	default:
		add_inconclusive(text, view);
	}
}

static void add_pin(struct buf *text, const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	bool broke = view->found.versions->boundary->direction == DIRECTION_BROKE;

	buf_addf(text, "The nearest good %s is ", v->noun);
	add_named(text, v, "", v->good);
	buf_adds(text, broke ? ": use it for now." : ": use it.");
	/* A later version may have mended it already. */
	if (broke && view->found.verdict != BISECT_BOTH_WAYS)
		buf_adds(text, " If the newest release fails too, tell the server's maintainers.");
}

char *version_to_do(const struct bisect_view *view)
{
	const struct version_view *v = view->versions;
	enum bisect_verdict verdict = view->found.verdict;
	struct buf text = { 0 };
	const char *ends[2];

	if (v->good)
		add_pin(&text, view);
	if (version_open_part(view, ends)) {
		buf_separate(&text, " ");
		add_pair(&text, v,
		         v->good ? "To find another change, search between "
		                 : "Search each part alone, first between ",
		         ends[0], ends[1]);
		buf_addc(&text, '.');
	} else if (v->good && (bisect_cut_short(view) || view->found.stopped_early)) {
		buf_adds(&text, " The search ended before it had checked for a second change.");
	}
	if (text.len)
		return buf_detach(&text);
	if (verdict == BISECT_ENDS_ALIKE)
		return xasprintf("Search again with older or newer %ss, or look for a setting that "
		                 "cures it, with 'qwendiag fix'.",
		                 v->noun);
	if (verdict == BISECT_NOT_REPRODUCED)
		return xasprintf("Search again with a request that has failed for you, a longer "
		                 "--context, or a %s that you saw fail at one end.",
		                 v->noun);
	if (bisect_cut_short(view))
		return xstrdup(PHRASE_RESUME);
	return xstrdup(text_equal(v->oldest, v->newest)
	                       ? "See why the others were skipped, mend that, and search again."
	                       : "See to any notes below, or search again with a scenario that "
	                         "fails more often.");
}

char *version_side(const struct version_view *v, const char *version)
{
	const char *reported = version_reported(v->history, version);
	char *text = version_title(v->history, version);

	if (reported && !text_equal(reported, version))
		xtake(&text, xasprintf("%s, whose server calls itself %s", text, reported));
	return text;
}
