/* The summary on a CI job's page. */
#include "base/text.h"
#include "report/markdown.h"
#include "report/phrase.h"

static void add_excerpts(struct buf *out, const struct summary *s)
{
	for (enum mode mode = 0; mode < MODE_OK; mode++) {
		if (!s->totals.modes[mode] || !summary_counts_as_failure(s, mode))
			continue;
		for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
			if (row->groups[mode] && row->trend.kind != TREND_INHERITED &&
			    md_has_room(out)) {
				md_excerpt(out, s, row, &row->groups[mode]->example);
				break;
			}
		}
	}
}

void render_job_summary(struct buf *out, const struct run_set *set)
{
	for (const struct stored_run *run = set->runs; run < set->runs + set->count; run++) {
		const struct server_record *server = &run->dir.manifest.server;
		const char *kind = run->summary.gated ? "gate" : "run";
		enum verdict verdict = stored_run_verdict(run);

		/* The file is appended to, and may not end in a blank line. */
		buf_addf(out, "\n## qwendiag %s: %s\n\n", run->bisect ? "bisect" : kind,
		         verdict == VERDICT_ERROR ? "could not test" : verdict_name(verdict));
		md_server(out, run);
		buf_adds(out, ", model ");
		md_code(out, text_or(server->model, "unknown"));
		buf_adds(out, "\n\n");
		md_opening(out, run);
		md_results(out, run);
		add_excerpts(out, &run->summary);
	}
	md_comparison(out, &set->comparison);
}
