/*
 * A run directory, with each file after a line "==> NAME <==", as `tail -n +1` prints them. It is
 * refused, or else every format can show it, and what it holds stays text in each of them.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/report.h"
#include "trial/stored_plan.h"

#define RUN "run"
#define OPENER "==> "
#define CLOSER " <==\n"

enum { MOST_FILES = 32 };

enum syntax { PLAIN, XML, MARKDOWN };

static void unpack(const struct buf *input)
{
	const char *p = input->data, *end = p + input->len;

	for (int files = 0; files < MOST_FILES && text_starts(p, OPENER); files++) {
		const char *name = p + strlen(OPENER), *text = name;

		while (is_alnum(*text) || (*text && strchr("/._-+=,@~", *text)))
			text++;
		if (!text_starts(text, CLOSER))
			return;

		char *path = xasprintf(RUN "/%.*s", (int)(text - name), name);

		text += strlen(CLOSER);
		p = text_find(text, (size_t)(end - text), "\n" OPENER);
		p = p ? p : end;
		if (!strstr(path, ".."))
			fuzz_write(path, text, (size_t)(p - text));
		p += p < end;
		free(path);
	}
}

/* Markdown takes what stands between equal runs of backticks as text. */
static void blank_out_code(char *p)
{
	while ((p = strchr(p, '`'))) {
		size_t fence = strspn(p, "`"), run = 0;
		char *end = p + fence;

		while (run != fence && (end = strchr(end, '`')))
			end += run = strspn(end, "`");
		REQUIRE(end);
		memset(p, ' ', (size_t)(end - p));
	}
}

static void check_format(const char *name, void (*render)(struct buf *, const struct run_set *),
                         const struct run_set *set, enum syntax syntax)
{
	struct buf text = { 0 };

	render(&text, set);
	REQUIRE(text.len);
	require_printable(name, &text);
	if (syntax == MARKDOWN)
		blank_out_code(text.data);
	if (syntax != PLAIN && strstr(text.data, INTRUDER))
		fuzz_fail("%s has foreign markup: %.200s", name, strstr(text.data, INTRUDER));
	buf_release(&text);
}

static void render_text(struct buf *out, const struct run_set *set)
{
	struct page page = { .width = 80 };

	report_runs_text(&page, set);
	*out = page.text;
}

static void check_counts(const struct summary *s)
{
	int64_t trials = 0, failed = 0;

	for (size_t i = 0; i < s->count; i++) {
		trials += s->rows[i].totals.trials;
		failed += s->rows[i].totals.failed;
	}
	REQUIRE(trials == s->totals.trials && failed == s->totals.failed && failed <= trials);
	REQUIRE(summary_verdict(s) != VERDICT_PASS || (trials && (s->gated || !failed)));
}

/* What the other commands take from it. */
static void check_reuse(const struct rundir *dir)
{
	struct error err = { 0 };
	struct plan plan = { 0 };
	struct baseline baseline = { 0 };

	if (baseline_from_run(&baseline, dir, &err) < 0)
		require_refusal(&err);

	cJSON *json = record_write(map_baseline, &baseline);

	require_json_round_trip(json);
	if (plan_load(&plan, dir, &err) < 0)
		require_refusal(&err);
	plan_release(&plan);
	record_release(map_baseline, &baseline);
	cJSON_Delete(json);
}

static void check_run(const struct run_set *set)
{
	const struct stored_run *run = set->runs;
	cJSON *json = report_runs_json(set);

	require_json_round_trip(json);
	check_counts(&run->summary);
	check_reuse(&run->dir);
	cJSON_Delete(json);
}

void fuzz_rundir(const struct buf *input)
{
	struct rng rng = fuzz_rng(input);
	struct strlist paths = { (char *[]){ RUN, RUN }, rng_below(&rng, 4) ? 1 : 2 };
	struct run_set set = { 0 };
	struct error err = { 0 };

	unpack(input);
	if (run_set_open(&set, &paths, "qwendiag", &err) < 0) {
		require_refusal(&err);
	} else {
		check_run(&set);
		check_format("the text report", render_text, &set, PLAIN);
		check_format("the HTML report", render_html, &set, XML);
		check_format("the JUnit report", render_junit, &set, XML);
		check_format("the Markdown report", render_markdown, &set, MARKDOWN);
		check_format("the job summary", render_job_summary, &set, MARKDOWN);
	}
	run_set_release(&set);
}
