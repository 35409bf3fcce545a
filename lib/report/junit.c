/* JUnit XML, in the subset that both Jenkins and GitLab read. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "report/phrase.h"

#define OPENING "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"qwendiag\">\n"
#define CLOSING "</testsuites>\n"

struct suite {
	const char *name;
	struct buf cases;
	int counts[VERDICT_ERROR + 1];
};

struct test_case {
	const char *name;
	double seconds;
	enum verdict verdict;
	const char *message, *details;
};

static void add_attribute(struct buf *out, const char *name, const char *value)
{
	struct buf line = { 0 };

	quote_line(&line, value);
	buf_addf(out, " %s=\"", name);
	quote_xml(out, buf_str(&line));
	buf_addc(out, '"');
	buf_release(&line);
}

static void add_case(struct suite *suite, struct test_case test)
{
	static const char *const elements[] = {
		[VERDICT_PASS] = "system-out",
		[VERDICT_FAIL] = "failure",
		[VERDICT_INCONCLUSIVE] = "skipped",
		[VERDICT_ERROR] = "error",
	};
	struct buf *out = &suite->cases;

	suite->counts[test.verdict]++;
	buf_adds(out, "    <testcase");
	add_attribute(out, "classname", suite->name);
	add_attribute(out, "name", test.name);
	buf_addf(out, " time=\"%.3f\">\n      <%s", test.seconds, elements[test.verdict]);
	if (test.verdict != VERDICT_PASS)
		add_attribute(out, "message", test.message);
	buf_addc(out, '>');

	/* GitLab shows the text alone, so it repeats the message. */
	quote_xml(out, test.message);
	quote_xml(out, test.details ? test.details : "");
	buf_addf(out, "</%s>\n    </testcase>\n", elements[test.verdict]);
}

static void end_suite(struct buf *out, struct suite *suite, double seconds)
{
	const int *n = suite->counts;

	buf_adds(out, "  <testsuite");
	add_attribute(out, "name", suite->name);
	buf_addf(out, " tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n",
	         n[VERDICT_PASS] + n[VERDICT_FAIL] + n[VERDICT_ERROR] + n[VERDICT_INCONCLUSIVE],
	         n[VERDICT_FAIL], n[VERDICT_ERROR], n[VERDICT_INCONCLUSIVE], seconds);
	buf_addf(out, "%s  </testsuite>\n", buf_str(&suite->cases));
	buf_release(&suite->cases);
}

static void describe_modes(struct buf *text, const struct summary *s, const struct row *row)
{
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		const struct group *group = row->groups[mode];

		if (!group)
			continue;
		buf_addf(text, "\n\n%s: %lld%s. %s\nTrial %lld: %s", modes[mode].name,
		         (long long)group->count,
		         summary_counts_as_failure(s, mode) ? "" : ", not counted as failures",
		         mode_text(mode, "meaning"), (long long)group->example.number,
		         group->example.finding.evidence);
		if (*group->example.finding.tail)
			buf_addf(text, "\nThe text ends: %s", group->example.finding.tail);
	}
}

static void add_row(struct suite *suite, const struct summary *s, const struct row *row)
{
	char *message = phrase_row(s, row);
	char *rescue = phrase_rescue(s, &row->totals);
	char *caveats = phrase_caveats(s, row);
	struct buf details = { 0 };

	if (rescue)
		buf_addf(&details, "; %s", rescue);
	if (caveats)
		buf_addf(&details, "\n%s", caveats);
	free(caveats);
	free(rescue);
	describe_modes(&details, s, row);
	add_case(suite, (struct test_case){ row->title, row->totals.seconds, row_verdict(s, row),
	                                    message, details.data });
	buf_release(&details);
	free(message);
}

/* CI systems show skipped cases as a success, so a run that did not pass needs a red one. */
static void add_outcome(struct suite *suite, const struct summary *s)
{
	enum verdict verdict = summary_verdict(s);
	const char *stop = phrase_stop(s);

	if (verdict == VERDICT_PASS || suite->counts[VERDICT_FAIL] ||
	    (verdict == VERDICT_ERROR && suite->counts[VERDICT_ERROR] && !stop) ||
	    (verdict == VERDICT_INCONCLUSIVE && !s->gated && s->totals.trials))
		return;

	char *message = xasprintf(
		"%s: %s", verdict == VERDICT_ERROR ? "could not test" : verdict_name(verdict),
		stop                      ? stop
		: verdict == VERDICT_FAIL ? "the server went bad during the run"
					  : "not every scenario was decided");

	add_case(suite, (struct test_case){ s->gated ? "(gate)" : "(run)", 0,
	                                    verdict == VERDICT_FAIL ? VERDICT_FAIL : VERDICT_ERROR,
	                                    message });
	free(message);
}

static void describe_versions(struct buf *text, const struct bisect_view *view)
{
	for (const struct rate_line *line = view->rates; line < view->rates + view->rate_count;
	     line++) {
		buf_addf(text, "\n%s%s%s:", line->name, line->subject ? " " : "",
		         text_or(line->subject, ""));
		if (line->config)
			buf_addf(text, " %lld/%lld failed", (long long)line->config->tally.failed,
			         (long long)line->config->tally.trials);
		if (line->mark)
			buf_addf(text, line->config ? " (%s)" : " %s", line->mark);
	}
	for (size_t i = 0; i < view->line_count; i++)
		buf_addf(text, "\n%s: %s", phrase_fates[view->lines[i].fate], view->lines[i].text);
}

/* One case, since most of a bisect's configurations are meant to fail. */
static void add_bisect(struct suite *suite, const struct stored_run *run)
{
	const struct summary *s = &run->summary;
	const struct bisect_record *found = &run->bisect->found;
	struct buf details = { 0 };

	if (phrase_stop(s))
		buf_addf(&details, "\nStopped: %s", phrase_stop(s));
	for (size_t i = 0; i < found->fix_count; i++)
		buf_addf(&details, "\nFix: %s", found->fixes[i].change.description);
	if (run->bisect->versions)
		describe_versions(&details, run->bisect);
	for (const struct row *row = s->rows; row < s->rows + s->count && !run->bisect->versions;
	     row++)
		buf_addf(&details, "\n%s: %lld/%lld failed", row->title,
		         (long long)row->totals.failed, (long long)row->totals.trials);
	add_case(suite, (struct test_case){ "bisect", s->totals.seconds, stored_run_verdict(run),
	                                    run->bisect->sentence, details.data });
	buf_release(&details);
}

static void add_suite(struct buf *out, const struct stored_run *run, bool is_alone)
{
	const struct summary *s = &run->summary;
	bool simulated = run->dir.manifest.server.simulated;
	/* CI systems track a case by its name, so a lone run's leaves out the dated label. */
	char *name = xasprintf("qwendiag%s%s%s", simulated ? ".simulation" : "",
	                       is_alone ? "" : ".", is_alone ? "" : run->label);
	struct suite suite = { name };

	if (run->bisect) {
		add_bisect(&suite, run);
	} else {
		for (const struct row *row = s->rows; row < s->rows + s->count; row++)
			add_row(&suite, s, row);
		add_outcome(&suite, s);
	}
	end_suite(out, &suite, summary_seconds(s));
	free(name);
}

void render_junit(struct buf *out, const struct run_set *set)
{
	buf_adds(out, OPENING);
	for (size_t i = 0; i < set->count; i++)
		add_suite(out, &set->runs[i], set->count == 1);
	buf_adds(out, CLOSING);
}

void render_junit_untested(struct buf *out, const char *why)
{
	struct suite suite = { "qwendiag" };
	char *message = xasprintf("could not test: %s", why);

	add_case(&suite, (struct test_case){ "(run)", 0, VERDICT_ERROR, message });
	buf_adds(out, OPENING);
	end_suite(out, &suite, 0);
	buf_adds(out, CLOSING);
	free(message);
}
