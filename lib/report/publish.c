#include "report/publish.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "report/report.h"
#include "store/manifest.h"

enum { EXPORTS = 4 };

struct output_file {
	const char *path;                                           /* NULL if it is not wanted */
	void (*render)(struct buf *out, const struct run_set *set); /* NULL for the baseline */
	bool quotes_requests;
};

static void list_exports(const struct publish_params *params, struct output_file exports[EXPORTS])
{
	exports[0] = (struct output_file){ params->html, render_html, true };
	exports[1] = (struct output_file){ params->markdown, render_markdown, true };
	exports[2] = (struct output_file){ params->junit, render_junit };
	exports[3] = (struct output_file){ params->save_baseline };
}

int publish_check_path(const char *path, struct error *err)
{
	char *folder = path_dir(path);
	int rc = 0;

	/* Folders that are missing will be made, so it is the nearest one there is that counts. */
	while (access(folder, F_OK) < 0 && errno == ENOENT) {
		char *parent = path_dir(folder);

		xtake(&folder, parent);
	}
	if (dir_exists(path) || text_ends(path, "/"))
		rc = error_input(err, "'%s' is a folder; give the name of a file", path);
	else if (!file_exists(path) && (!dir_exists(folder) || access(folder, W_OK) < 0))
		rc = error_input(err, "cannot write '%s': '%s' is no folder that can be written to",
		                 path, folder);
	free(folder);
	return rc;
}

int publish_check(const struct publish_params *params, struct error *err)
{
	struct output_file exports[EXPORTS];

	list_exports(params, exports);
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
		if (is_stdout && params->json)
			return error_input(
				err, "--json needs standard output; export to a file, not to '-'");
		if (!is_stdout && publish_check_path(path, err) < 0)
			return -1;
	}
	return 0;
}

static void print(const struct run_set *set, bool json)
{
	struct page page = page_for(stdout);

	if (json)
		print_json(stdout, report_runs_json(set));
	else
		report_runs_text(&page, set);
	page_flush(&page);
}

static void warn_if_short(const struct baseline *baseline)
{
	int64_t fewest = gate_fewest_trials(
		(struct gate_rule){ GATE_NO_LIMIT, GATE_DEFAULT_MARGIN, .tests = 1 });

	for (size_t i = 0; i < baseline->count; i++) {
		size_t trials = strlen(baseline->scenarios[i].outcomes);

		if ((int64_t)trials < fewest)
			print_message("warning: the baseline has %zu trials of '%s', and a pass at "
			              "the default margin takes at least %lld",
			              trials, baseline->scenarios[i].name, (long long)fewest);
	}
}

static int render_baseline(struct buf *out, const struct run_set *set, struct error *err)
{
	struct baseline baseline = { 0 };
	int rc = baseline_from_run(&baseline, &set->runs->dir, err);

	if (rc == 0) {
		cJSON *json = record_write(map_baseline, &baseline);

		warn_if_short(&baseline);
		json_write_pretty(out, json);
		cJSON_Delete(json);
	}
	record_release(map_baseline, &baseline);
	return rc;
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

static int write_export(const struct run_set *set, const struct output_file *file,
                        struct error *err)
{
	struct buf text = { 0 };

	if (file->quotes_requests && run_set_is_private(set))
		print_message("warning: this run holds recorded requests, with any private code or "
		              "data in them; read '%s' before you share it",
		              file->path);
	if (file->render)
		file->render(&text, set);
	else if (render_baseline(&text, set, err) < 0)
		return -1;
	return write_out(file->path, &text, err);
}

int publish(struct run_set *set, const struct publish_params *params, struct error *err)
{
	struct output_file exports[EXPORTS];
	bool stdout_taken = false;
	int rc = 0;

	list_exports(params, exports);
	for (size_t i = 0; i < EXPORTS; i++)
		stdout_taken |= text_equal(exports[i].path, "-");
	/* Only the text, which is for the user, may spell out a service's whole environment. */
	if (!stdout_taken && !params->json)
		print(set, false);
	for (size_t i = 0; i < set->count; i++)
		if (set->runs[i].bisect)
			bisect_drop_private_overrides(&set->runs[i].bisect->found);
	if (!stdout_taken && params->json)
		print(set, true);
	for (size_t i = 0; i < EXPORTS; i++)
		if (exports[i].path && write_export(set, &exports[i], err) < 0)
			rc = -1;
	return rc;
}

void publish_untested(const struct publish_params *params, const char *why)
{
	struct buf text = { 0 };
	struct error err;

	if (!params->junit)
		return;
	render_junit_untested(&text, why);
	if (write_out(params->junit, &text, &err) < 0)
		print_message("warning: %s", err.message);
}

void publish_job_summary(const struct run_set *set)
{
	const char *path = getenv("GITHUB_STEP_SUMMARY");
	struct buf text = { 0 };

	if (!path || !*path)
		return;
	render_job_summary(&text, set);
	secret_redact(&text);

	FILE *file = fopen(path, "a");
	bool written = file && fwrite(buf_str(&text), 1, text.len, file) == text.len;

	/* The job summary is an extra, so a failure to write it is only a warning. */
	if (!file || fclose(file) != 0 || !written)
		print_message("warning: cannot write the job summary to '%s': %s", path,
		              strerror(errno));
	buf_release(&text);
}
