/* A bug report for a server's tracker. */
#include "report/markdown.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "protocol/credentials.h"
#include "report/phrase.h"
#include "report/repro.h"
#include "report/version_view.h"
#include "stats/interval.h"

/* GitHub takes 65,536 characters; the rest is room for redactions and the reporter's own words. */
enum { REPORT_BYTES = 62000 };

#define SAVED_REQUEST "request.json"
#define PASTED_REQUEST "qwendiag-request.json"

/* The failure that the report shows. */
struct example {
	const struct stored_run *run;
	const struct row *row;
	const struct group *group; /* NULL if nothing failed */
	cJSON *request;            /* NULL if it cannot be read */
};

static cJSON *load_request(const struct rundir *dir, const struct trial *trial)
{
	char *folder = path_join(dir->path, trial->saved);
	struct error ignored;
	cJSON *request = *trial->saved ? stored_json(folder, SAVED_REQUEST, &ignored) : NULL;
	cJSON *facts = request ? stored_json(folder, "facts.json", &ignored) : NULL;

	protocol_mark(facts_api(facts), request);
	cJSON_Delete(facts);
	/* Version 0.1.0 stored credentials with the request. */
	credentials_hide(request);
	free(folder);
	return request;
}

static double lowest_rate(const struct example *e)
{
	int64_t count = e->group->count, trials = e->row->totals.trials;

	/* On a server that stays bad, what counts is how often a fresh one goes bad. */
	for (size_t i = 0; e->run->bisect && i < e->run->bisect->found.configuration_count; i++) {
		const struct configuration_record *config =
			&e->run->bisect->found.configurations[i];

		if (config->separate && text_equal(config->name, e->row->config))
			return wilson_interval(config->separate->failed, config->separate->trials)
			        .low;
	}
	return e->run->summary.gated ? anytime_bounds(count, trials).low
	                             : wilson_interval(count, trials).low;
}

/* Did the row run on the server as the launch command gives it? */
static bool is_unchanged(const struct example *e)
{
	const struct version_view *versions = stored_run_versions(e->run);

	if (versions)
		return text_equal(e->row->config, versions->failing);
	return !*e->row->config || text_is_one_of(e->row->config, SURVEY_LABEL " " CURRENT_LABEL);
}

enum relevance { ONLY_SURVEYED, SEARCHED, CURED };

/* What the row's scenario has to do with a bisect's result. In other runs, all are alike. */
static enum relevance relevance_of(const struct example *e)
{
	const struct summary *s = &e->run->summary;

	if (!e->run->bisect)
		return CURED;
	if (e->run->bisect->versions && !is_unchanged(e))
		return ONLY_SURVEYED;
	for (size_t i = 0; i < e->run->bisect->found.fix_count; i++) {
		const struct fix_record *fix = &e->run->bisect->found.fixes[i];

		for (size_t k = 0; k < fix->scenario_count; k++)
			if (text_equal(fix->scenarios[k].name, e->row->name) &&
			    fix->scenarios[k].effect == EFFECT_FIXED)
				return CURED;
	}
	for (const struct row *row = s->rows; row < s->rows + s->count; row++)
		if (row->totals.trials && text_equal(row->name, e->row->name) &&
		    !text_equal(row->config, SURVEY_LABEL))
			return SEARCHED;
	return ONLY_SURVEYED;
}

static bool is_better(const struct example *a, const struct example *b)
{
	if (b->group && relevance_of(a) != relevance_of(b))
		return relevance_of(a) > relevance_of(b);
	if (!b->group || !a->request != !b->request)
		return !b->group || a->request;
	if (is_unchanged(a) != is_unchanged(b))
		return is_unchanged(a);
	/* The title's counts are to be those of the search. */
	if (text_equal(a->row->config, SURVEY_LABEL) != text_equal(b->row->config, SURVEY_LABEL))
		return text_equal(b->row->config, SURVEY_LABEL);
	return lowest_rate(a) > lowest_rate(b);
}

/* Of the failures whose request is at hand, the surest to come again. */
static struct example choose_example(const struct run_set *set)
{
	struct example best = { set->runs };

	for (const struct stored_run *run = set->runs; run < set->runs + set->count; run++) {
		const struct summary *s = &run->summary;

		for (const struct row *row = s->rows; row < s->rows + s->count; row++) {
			struct example e = { run, row };
			enum mode mode = summary_commonest(s, &row->totals);

			if (mode == MODE_OK || row->trend.kind == TREND_INHERITED)
				continue;
			e.group = row->groups[mode];
			e.request = load_request(&run->dir, &e.group->example);
			if (is_better(&e, &best)) {
				cJSON_Delete(best.request);
				best = e;
			} else {
				cJSON_Delete(e.request);
			}
		}
	}
	return best;
}

static void add_title(struct buf *out, const struct example *e)
{
	const struct server_record *server = &e->run->dir.manifest.server;

	if (e->group && e->row->stays_bad)
		buf_addf(out, "# `%s` that lasts until a restart, with ",
		         modes[e->group->example.finding.mode].name);
	else if (e->group)
		buf_addf(out, "# `%s` in %lld of %lld trials with ",
		         modes[e->group->example.finding.mode].name, (long long)e->group->count,
		         (long long)e->row->totals.trials);
	else
		buf_addf(out, "# No %s with ",
		         e->run->summary.totals.trials ? "failure seen" : "trial finished");
	md_code(out, text_or(server->model, "unknown"));
	buf_adds(out, " on ");
	md_server(out, e->run);
	if (stored_run_versions(e->run))
		md_version_title(out, e->run->bisect);
	buf_adds(out, "\n\n");
}

static void add_run(struct buf *out, const struct stored_run *run, bool is_alone)
{
	const char *heading = is_alone ? "##" : "###";

	if (!is_alone) {
		buf_adds(out, "## Run ");
		md_code(out, run->label);
		buf_adds(out, "\n\n");
	}
	md_opening(out, run);
	md_setup(out, run, heading);
	buf_addf(out, "%s Results\n\n", heading);
	md_results(out, run);
}

static void add_loop(struct buf *out, const struct example *e, const char *request_path)
{
	const struct server_record *server = &e->run->dir.manifest.server;
	/* Any request up to the latest that failed may have had its share in the trials' rate. */
	double requests = (double)MAX(e->group->turn.high, 1) * (double)MAX(e->group->step.high, 1);
	int64_t repeats = repro_repeats(lowest_rate(e) / requests);
	struct repro repro = {
		.base_url = text_or(server->url, "http://localhost:8000/v1"),
		.headers = &server->headers,
		.request_path = request_path,
		.api = protocol_of_request(e->request),
		.concurrency = e->run->summary.settings->concurrency,
		.repeats = MAX(repeats, e->run->summary.settings->concurrency),
	};
	struct buf script = { 0 };

	buf_addf(out,
	         "Then paste this into `sh` or `bash`. It sends the request %lld times, %lld at "
	         "a time, ",
	         (long long)repro.repeats, (long long)repro.concurrency);
	if (summary_is_of_traffic(&e->run->summary))
		buf_adds(out, "which is a guess: this request was seen only once. ");
	else if (repeats < REPRO_REPEATS_MAX)
		buf_adds(out, "for about a 95% chance of a failure at the low end of the measured "
		              "rate. ");
	else
		buf_adds(out, "which may be too few for so rare a failure. ");
	buf_adds(out, "Each line shows how a reply ended, with the bytes in each of its parts. Set "
	              "`API_KEY` if the server needs one.\n\n");
	if (server->ca_file)
		buf_adds(out, "Set `CURL_CA_BUNDLE` to the file that vouches for the server's "
		              "certificate.\n\n");
	if (json_present(request_field(e->request, "seed")))
		buf_adds(out,
		         "The request has a `seed`. If it does not fail on your machine, remove "
		         "that, or every reply may be the same.\n\n");
	if (server->simulated)
		buf_adds(out,
		         "The simulation has ended, so put a server's address after `--url`.\n\n");
	repro_curl(&script, &repro);
	md_block(out, "sh", script.data);
	buf_release(&script);
}

static void add_request(struct buf *out, const struct example *e)
{
	struct buf script = { 0 };

	repro_save_request(&script, PASTED_REQUEST, e->request);
	buf_adds(out,
	         "<details><summary>First paste this, which saves the exact request</summary>\n\n");
	md_block(out, "sh", script.data);
	buf_adds(out, "</details>\n\n");
	buf_release(&script);
}

static void add_reproduction(struct buf *out, const struct example *e)
{
	buf_adds(out, "## To reproduce\n\n");
	if (!e->request) {
		buf_adds(out, "The run directory does not hold this trial's request.\n");
		return;
	}
	if (!is_unchanged(e) && stored_run_versions(e->run)) {
		buf_adds(out, "This trial may have run on another version than the launch command "
		              "above starts.\n\n");
	} else if (!is_unchanged(e)) {
		char *config = phrase_config(&e->run->dir.manifest, e->row->config);

		buf_adds(out, "This trial ran with the configuration ");
		md_code(out, e->run->bisect ? config : e->row->config);
		free(config);
		buf_adds(out,
		         ". The request has its fields, but the launch command above lacks any "
		         "server options that it changed.\n\n");
	}

	size_t start = out->len;

	add_request(out, e);
	add_loop(out, e, PASTED_REQUEST);
	if (out->len <= REPORT_BYTES)
		return;

	char *path = path_join(e->group->example.saved, SAVED_REQUEST);

	buf_truncate(out, start);
	buf_adds(out, "The request is too large to show. **Attach** ");
	md_code(out, path);
	buf_adds(out, " from the run directory; to reproduce, save it in the current folder.\n\n");
	add_loop(out, e, SAVED_REQUEST);
	free(path);
}

void render_markdown(struct buf *out, const struct run_set *set)
{
	struct example e = choose_example(set);

	add_title(out, &e);
	for (size_t i = 0; i < set->count && md_has_room(out); i++)
		add_run(out, &set->runs[i], set->count == 1);
	buf_adds(out, set->comparison.count ? "## Comparison\n\n" : "");
	md_comparison(out, &set->comparison);
	if (!e.group)
		return;
	buf_adds(out, "## A failing reply");
	if (set->count > 1) {
		buf_adds(out, " from ");
		md_code(out, e.run->label);
	}
	buf_adds(out, "\n\n");
	md_excerpt(out, &e.run->summary, e.row, &e.group->example);
	add_reproduction(out, &e);
	cJSON_Delete(e.request);
}
