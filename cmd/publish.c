#include "publish.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "report/bisect_report.h"
#include "report/phrase.h"
#include "report/run_report.h"
#include "store/baseline.h"
#include "store/shareable.h"

enum { EXPORTS = 4 };

struct export
{
	const char *path;                                         /* NULL if it is not wanted */
	void (*render)(struct buf *out, const struct run_set *d); /* NULL for the baseline */
	bool quotes_requests;
};

static void list_exports(const struct options *o, struct export exports[EXPORTS])
{
	exports[0] = (struct export){ o->html, render_html, true };
	exports[1] = (struct export){ o->markdown, render_markdown, true };
	exports[2] = (struct export){ o->junit, render_junit };
	exports[3] = (struct export){ o->save_baseline };
}

int publish_check_path(const char *path, struct error *err)
{
	char *folder = path_dir(path);
	int rc = 0;

	/* Folders that are missing will be made, so it is the nearest one there is that counts. */
	while (access(folder, F_OK) < 0 && errno == ENOENT) {
		char *parent = path_dir(folder);

		free(folder);
		folder = parent;
	}
	if (dir_exists(path) || text_ends(path, "/"))
		rc = error_input(err, "'%s' is a folder; give the name of a file", path);
	else if (!file_exists(path) && (!dir_exists(folder) || access(folder, W_OK) < 0))
		rc = error_input(err, "cannot write '%s': '%s' is no folder that can be written to",
		                 path, folder);
	free(folder);
	return rc;
}

int publish_check(const struct options *o, struct error *err)
{
	struct export exports[EXPORTS];

	list_exports(o, exports);
	for (size_t i = 0; i < EXPORTS; i++) {
		const char *path = exports[i].path;
		bool is_stdout = text_equal(path, "-");

		if (!path)
			continue;
		for (size_t j = 0; j < i; j++)
			if (text_equal(path, exports[j].path))
				return error_input(err,
				                   "two exports go to '%s'; give each its own file",
				                   path);
		if (is_stdout && o->json)
			return error_input(
				err, "--json needs standard output; export to a file, not to '-'");
		if (!is_stdout && publish_check_path(path, err) < 0)
			return -1;
	}
	return 0;
}

static cJSON *run_json(const struct stored_run *run, const struct comparison *comparison)
{
	return run->bisect ? json_copy(run->bisect)
	                   : report_run_json(&run->summary, &run->advice, comparison);
}

static cJSON *run_set_json(const struct run_set *d)
{
	if (d->count == 1)
		return run_json(d->runs, &d->comparison);

	cJSON *json = json_new_object();

	json_set_integer(json, "format", RUN_FORMAT);

	cJSON *runs = json_set(json, "runs", json_new_array());

	for (size_t i = 0; i < d->count; i++)
		json_set_string(json_push(runs, run_json(&d->runs[i], &(struct comparison){ 0 })),
		                "label", d->runs[i].label);
	json_set(json, "differences", comparison_json(&d->comparison));
	return json;
}

static void add_caveats(struct page *page, const struct summary *s, const struct row *row)
{
	char *caveats = phrase_caveats(s, row);

	if (!caveats)
		return;
	page_add(page, COLOUR_YELLOW, "  ");
	page_add_line(page, COLOUR_YELLOW, row->title);
	page_add(page, COLOUR_YELLOW, ": ");
	page_wrap(page, COLOUR_YELLOW, 2, caveats);
	free(caveats);
}

static void add_runs(struct page *page, const struct run_set *d)
{
	for (size_t i = 0; i < d->count; i++) {
		page_add_line(page, COLOUR_BOLD, d->runs[i].label);
		page_add(page, COLOUR_PLAIN, ": ");
		report_server(page, json_get(d->runs[i].dir.manifest, "server"));
		for (const struct row *row = d->runs[i].summary.rows;
		     row < d->runs[i].summary.rows + d->runs[i].summary.count; row++) {
			if (!row->outcomes.len || comparison_has(&d->comparison, row))
				continue;
			page_add(page, COLOUR_PLAIN, "  only here: ");
			page_add_line(page, COLOUR_PLAIN, row->title);
			page_add(page, COLOUR_PLAIN, "  ");
			report_row_rate(page, row, row->totals.failed);
			page_add(page, COLOUR_PLAIN, "\n");
			add_caveats(page, &d->runs[i].summary, row);
		}
	}
	if (!d->comparison.count)
		page_add(page, COLOUR_YELLOW,
		         "\nThese runs share no scenario, so there is nothing to compare.\n");
	report_comparison(page, &d->comparison);
}

static void print(const struct run_set *d, bool json)
{
	struct page page = page_for(stdout);

	if (json)
		print_json(stdout, run_set_json(d));
	else if (d->count > 1)
		add_runs(&page, d);
	else if (d->runs->bisect)
		bisect_report_text(&page, d->runs->bisect);
	else
		report_run_text(&page, &d->runs->summary, &d->runs->advice, &d->comparison);
	page_flush(&page);
}

static void warn_if_short(const cJSON *baseline)
{
	int64_t fewest = gate_fewest_trials(
		(struct gate_rule){ GATE_NO_LIMIT, GATE_DEFAULT_MARGIN, .tests = 1 });

	json_foreach(scenario, json_array(baseline, "scenarios")) {
		size_t trials = strlen(json_string_or(scenario, "outcomes", ""));

		if ((int64_t)trials < fewest)
			print_message("warning: the baseline has %zu trials of '%s', and a pass at "
			              "the default margin takes at least %lld",
			              trials, json_string_or(scenario, "name", ""),
			              (long long)fewest);
	}
}

static int render_baseline(struct buf *out, const struct run_set *d, struct error *err)
{
	cJSON *baseline = baseline_from_run(&d->runs->dir, err);

	if (!baseline)
		return -1;
	warn_if_short(baseline);
	json_write_pretty(out, baseline);
	cJSON_Delete(baseline);
	return 0;
}

/* Releases the text. */
static int write_out(const char *path, struct buf *text, struct error *err)
{
	char *folder = path_dir(path);
	int rc = 0;

	secret_redact(text);
	if (text_equal(path, "-"))
		fwrite(buf_str(text), 1, text->len, stdout);
	else
		rc = dir_create(folder, err) < 0 ? -1 : file_write(path, text, err);
	buf_release(text);
	free(folder);
	return rc;
}

static int write_export(const struct run_set *d, const struct export *export, struct error *err)
{
	struct buf text = { 0 };

	if (export->quotes_requests && run_set_is_private(d))
		print_message("warning: this run holds recorded requests, with any private code or "
		              "data in them; "
		              "read '%s' before you share it",
		              export->path);
	if (export->render)
		export->render(&text, d);
	else if (render_baseline(&text, d, err) < 0)
		return -1;
	return write_out(export->path, &text, err);
}

int publish(const struct run_set *d, const struct options *o, struct error *err)
{
	struct export exports[EXPORTS];
	bool stdout_taken = false;
	int rc = 0;

	list_exports(o, exports);
	for (size_t i = 0; i < EXPORTS; i++)
		stdout_taken |= text_equal(exports[i].path, "-");
	/* Only the text, which is for the user, may spell out a service's whole environment. */
	if (!stdout_taken && !o->json)
		print(d, false);
	for (size_t i = 0; i < d->count; i++)
		make_result_shareable(d->runs[i].bisect);
	if (!stdout_taken && o->json)
		print(d, true);
	for (size_t i = 0; i < EXPORTS; i++)
		if (exports[i].path && write_export(d, &exports[i], err) < 0)
			rc = -1;
	return rc;
}

void publish_untested(const struct options *o, const char *why)
{
	struct buf text = { 0 };
	struct error err;

	if (!o->junit)
		return;
	render_junit_untested(&text, why);
	if (write_out(o->junit, &text, &err) < 0)
		print_message("warning: %s", err.message);
}

void publish_job_summary(const struct run_set *d)
{
	const char *path = getenv("GITHUB_STEP_SUMMARY");
	struct buf text = { 0 };

	if (!path || !*path)
		return;
	render_job_summary(&text, d);
	secret_redact(&text);

	FILE *file = fopen(path, "a");
	bool written = file && fwrite(buf_str(&text), 1, text.len, file) == text.len;

	/* The verdict stands without it. */
	if (!file || fclose(file) != 0 || !written)
		print_message("warning: cannot write the job summary to '%s': %s", path,
		              strerror(errno));
	buf_release(&text);
}
