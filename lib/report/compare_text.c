/* A comparison as text. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/phrase.h"
#include "report/report.h"

#define WIDEST_AFTER "    after recovery"

enum { RATE_WIDTH = 36, NARROWEST = 4, MOST_DIFFERENCES = 12 };

static mode_set modes_seen(const struct scenario_comparison *c)
{
	mode_set seen = 0;

	for (size_t i = 0; i < c->count; i++)
		for (enum mode mode = 0; mode < MODE_OK; mode++)
			seen |= c->rows[i].row->totals.modes[mode] ? MODE_BIT(mode) : 0;
	return seen;
}

static void add_table(struct page *page, const struct scenario_comparison *c)
{
	mode_set seen = modes_seen(c);
	int width = (int)MAX(strlen(c->scenario), strlen(WIDEST_AFTER));

	for (size_t i = 0; i < c->count; i++)
		width = MAX(width, 2 + (int)utf8_count(c->rows[i].label, strlen(c->rows[i].label)));
	page_add(page, COLOUR_PLAIN, "\n");
	page_add_line(page, COLOUR_BOLD, c->scenario);
	page_pad(page, seen ? width + 2 + RATE_WIDTH : 0);
	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (seen & MODE_BIT(mode))
			page_add(page, COLOUR_BOLD, "  %*s", NARROWEST, modes[mode].name);
	for (const struct compared_row *entry = c->rows; entry < c->rows + c->count; entry++) {
		const struct totals *totals = &entry->row->totals;

		page_add(page, COLOUR_PLAIN, "\n  ");
		page_add_line(page, COLOUR_PLAIN, entry->label);
		page_pad(page, width + 2);
		report_row_rate(page, entry->row, totals->failed);
		page_pad(page, seen ? width + 2 + RATE_WIDTH : 0);
		for (enum mode mode = 0; mode < MODE_OK; mode++)
			if (seen & MODE_BIT(mode))
				page_add(page, totals->modes[mode] ? COLOUR_PLAIN : COLOUR_DIM,
				         "  %*lld", MAX((int)strlen(modes[mode].name), NARROWEST),
				         (long long)totals->modes[mode]);

		const char *after = phrase_after_rescue(entry->summary->settings);

		if (!after)
			continue;
		page_add(page, COLOUR_DIM, "\n    %s", after);
		page_pad(page, width + 2);
		report_row_rate(page, entry->row, totals->failed_after_rescue);
	}
	page_add(page, COLOUR_PLAIN, "\n");
}

static void add_caveats(struct page *page, const struct scenario_comparison *c)
{
	bool gated = false, counts_differ = false;
	mode_set counted = 0;

	for (const struct compared_row *entry = c->rows; entry < c->rows + c->count; entry++) {
		gated |= entry->summary->gated;
		counted |= entry->summary->settings->fail_on;
		counts_differ |=
			entry->summary->settings->fail_on != c->rows->summary->settings->fail_on;
	}
	if (modes_seen(c) & MODE_BIT(MODE_WRONG_ANSWER) & ~counted)
		page_wrap(page, COLOUR_DIM, 2, "wrong-answer is not counted as a failure.");
	if (c->scenario_differs)
		page_wrap(page, COLOUR_YELLOW, 2,
		          "The scenario itself differs between these runs.");
	if (summary_is_of_traffic(c->rows->summary))
		page_wrap(page, COLOUR_YELLOW, 2,
		          "Each watch saw its own requests, so a difference need not be the "
		          "server's.");
	if (counts_differ)
		page_wrap(
			page, COLOUR_YELLOW, 2,
			"--fail-on differs between these runs, so they are compared mode by mode.");
	if (gated)
		page_wrap(page, COLOUR_YELLOW, 2,
		          "A gate stops when the count looks good or bad, so these figures are "
		          "approximate.");
	for (const struct compared_row *entry = c->rows; entry < c->rows + c->count; entry++) {
		if (!entry->caveat)
			continue;
		page_add(page, COLOUR_YELLOW, "  ");
		page_add_line(page, COLOUR_YELLOW, entry->label);
		page_add(page, COLOUR_YELLOW, ": ");
		page_wrap(page, COLOUR_YELLOW, 4, entry->caveat);
	}
}

static void add_differences(struct page *page, const struct scenario_comparison *c)
{
	page_add(page, COLOUR_BOLD,
	         c->difference_count ? "  Real differences (95%% sure, all together):\n"
	                             : "  No difference is beyond chance.\n");
	for (size_t i = 0; i < MIN(c->difference_count, MOST_DIFFERENCES); i++) {
		char *text = difference_describe(c, &c->differences[i]);

		page_add(page, COLOUR_PLAIN, "    - ");
		page_wrap(page, COLOUR_PLAIN, 6, text);
		free(text);
	}
	if (c->difference_count > MOST_DIFFERENCES)
		page_add(page, COLOUR_DIM, "    and %zu more, which --json lists\n",
		         c->difference_count - MOST_DIFFERENCES);
}

void report_comparison(struct page *page, const struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->count; i++) {
		add_table(page, &comparison->scenarios[i]);
		add_caveats(page, &comparison->scenarios[i]);
		add_differences(page, &comparison->scenarios[i]);
	}
}
