/* Which failing trials the page shows, and reading them from a directory that is not trusted. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "report/html_parts.h"
#include "report/phrase.h"
#include "store/saved.h"

enum {
	MOST_TRANSCRIPTS = 40,
	PAGE_BYTES = 2 << 20,     /* once they take this much, only tails follow */
	READ_BYTES = 48 << 20,    /* of large exchanges, all together */
	SMALL_EXCHANGE = 1 << 20, /* is read in any case */
};

/* The failures of one row in one mode. */
struct stratum {
	int64_t quota, seen;
};

struct excerpt {
	const struct summary *summary;
	struct stratum (*strata)[MODE_COUNT]; /* for each row */
	struct trial *trials;
	size_t count;
};

/* Gives one place to the stratum with the fewest; among equals, to the mode with the fewest. */
static void allot_one(struct excerpt *pick, int64_t of_mode[MODE_COUNT], int64_t *of_row)
{
	const struct summary *s = pick->summary;
	int64_t least = INT64_MAX;
	size_t best_row = 0;
	enum mode best_mode = MODE_OK;

	for (size_t row = 0; row < s->count; row++) {
		for (enum mode mode = 0; mode < MODE_OK; mode++) {
			int64_t quota = pick->strata[row][mode].quota;
			int64_t load =
				(quota * MOST_TRANSCRIPTS + of_mode[mode]) * MOST_TRANSCRIPTS +
				of_row[row];

			if (summary_counts_as_failure(s, mode) &&
			    quota < s->rows[row].totals.modes[mode] && load < least) {
				least = load;
				best_row = row;
				best_mode = mode;
			}
		}
	}
	if (best_mode == MODE_OK)
		return;
	pick->strata[best_row][best_mode].quota++;
	of_mode[best_mode]++;
	of_row[best_row]++;
}

/* Takes a stratum's first trial, and the rest of its quota at even steps through the run. */
static void consider(void *arg, const struct trial *trial)
{
	struct excerpt *pick = arg;
	const struct row *row = summary_row_of(pick->summary, trial);

	if (!row)
		return;

	struct stratum *stratum = &pick->strata[row - pick->summary->rows][trial->finding.mode];
	int64_t total = row->totals.modes[trial->finding.mode], index = stratum->seen++;

	if (index < total && index * stratum->quota % total < stratum->quota)
		*PUSH(pick->trials, pick->count) = *trial;
}

static void select_trials(struct excerpt *pick, size_t room)
{
	const struct summary *s = pick->summary;
	int64_t of_mode[MODE_COUNT] = { 0 }, *of_row = xcalloc(s->count, sizeof(*of_row));
	struct error err;

	pick->strata = xcalloc(s->count, sizeof(*pick->strata));
	while (room--)
		allot_one(pick, of_mode, of_row);
	/* If the log has become unreadable, the page says how many trials it lacks. */
	(void)rundir_each_trial(s->dir, consider, pick, &err);
	free(pick->strata);
	free(of_row);
}

/* With links resolved; NULL if it is missing or lies outside the run directory. */
static char *folder_within(const struct rundir *dir, const char *saved)
{
	char *path = path_join(dir->path, saved);
	char *root = realpath(dir->path, NULL), *folder = realpath(path, NULL);

	if (!root || !text_starts(folder, root) || folder[strlen(root)] != '/') {
		free(folder);
		folder = NULL;
	}
	free(root);
	free(path);
	return folder;
}

/* -1 unless it holds only plain files: a link could lead anywhere, and a pipe would block. */
static int64_t folder_bytes(const char *folder)
{
	struct strlist names = { 0 };
	int64_t bytes = 0;

	dir_list(folder, &names);
	for (size_t i = 0; i < names.count && bytes >= 0; i++) {
		char *path = path_join(folder, names.items[i]);
		struct stat st;

		bytes = lstat(path, &st) == 0 && S_ISREG(st.st_mode) ? bytes + st.st_size : -1;
		free(path);
	}
	strlist_release(&names);
	return bytes;
}

struct allowance {
	size_t page_end;
	int64_t read_bytes;
};

/* Returns NULL, or why the exchange is not shown. */
static const char *add_saved(struct buf *out, const struct rundir *dir, const struct trial *trial,
                             struct allowance *left)
{
	char *folder = folder_within(dir, trial->saved);
	int64_t bytes = folder ? folder_bytes(folder) : -1;
	struct saved_exchange saved = { 0 };
	const char *why = NULL;
	struct error err;

	if (bytes < 0) {
		why = "Its request and reply are not in the run directory.";
	} else if (out->len > left->page_end || bytes > MAX(left->read_bytes, SMALL_EXCHANGE)) {
		why = "Its request and reply are too large to show here.";
	} else {
		left->read_bytes -= bytes > SMALL_EXCHANGE ? bytes : 0;
		if (saved_exchange_load(&saved, folder, &err) == 0)
			html_exchange(out, saved.request, &saved.reply, &trial->finding);
		else
			why = "Its request and reply cannot be read.";
	}
	saved_exchange_release(&saved);
	free(folder);
	return why;
}

static void add_transcript(struct buf *out, const struct summary *s, const struct trial *trial,
                           struct allowance *left)
{
	const struct finding *finding = &trial->finding;

	buf_addf(out, "<details><summary><b>%s</b> ", modes[finding->mode].name);

	char *title = phrase_title(s, summary_row_of(s, trial));

	html_text(out, title);
	free(title);
	buf_addf(out, " <span>· trial %lld</span></summary>\n", (long long)trial->number);
	html_element_take(out, "p", xasprintf("Evidence: %s.", finding->evidence));
	html_element_take(out, "p class=note",
	                  xasprintf("finish_reason %s · after %s token%s · turn %lld, step %lld · "
	                            "context %s%s%s",
	                            trial->finish_reason, format_count(trial->output_tokens).s,
	                            plural(trial->output_tokens), (long long)trial->turn,
	                            (long long)trial->step, format_count(trial->prompt_tokens).s,
	                            *trial->saved ? " · " : "", trial->saved));

	const char *why = add_saved(out, s->dir, trial, left);

	if (why) {
		html_element(out, "p class=warning", why);
		html_tail(out, finding);
	}
	buf_adds(out, "</details>\n");
}

static int by_mode_and_row(const void *left, const void *right)
{
	const struct trial *a = left, *b = right;
	int order = (int)a->finding.mode - (int)b->finding.mode;

	order = order ? order : strcmp(a->task, b->task);
	order = order ? order : strcmp(a->config, b->config);
	return order ? order : (a->number > b->number) - (a->number < b->number);
}

void html_transcripts(struct buf *out, const struct summary *s, size_t share)
{
	struct excerpt pick = { .summary = s };
	struct allowance left = { out->len + PAGE_BYTES / share, (int64_t)(READ_BYTES / share) };

	if (!s->totals.failed)
		return;
	select_trials(&pick, MAX(MOST_TRANSCRIPTS / share, 1));
	if (pick.count)
		qsort(pick.trials, pick.count, sizeof(*pick.trials), by_mode_and_row);
	buf_adds(out, "<section class=transcripts><h2>Failing transcripts</h2>\n<p class=note>");
	if ((int64_t)pick.count < s->totals.failed)
		buf_addf(out,
		         "%zu of %s, spread over modes, scenarios and time. The %s left out can be "
		         "found in the run directory. ",
		         pick.count, format_count(s->totals.failed).s,
		         format_count(s->totals.failed - (int64_t)pick.count).s);
	buf_adds(out,
	         "The evidence is underlined: from where a text decays, or else its end.</p>\n");
	for (size_t i = 0; i < pick.count; i++)
		add_transcript(out, s, &pick.trials[i], &left);
	buf_adds(out, "</section>\n");
	free(pick.trials);
}
