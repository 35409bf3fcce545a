/* qwendiag classify: name the failure in replies that someone already has. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "input/text_file.h"
#include "protocol/reply_reader.h"
#include "report/run_report.h"
#include "store/saved.h"

enum { DETAIL_INDENT = 4 };

struct job {
	const struct options *options;
	cJSON *request; /* from --request, or from an earlier file that held nothing else */
	mode_set seen;
	bool bad_input;
};

static void print_finding(const char *source, const struct reply *reply, const struct finding *f)
{
	struct page page = page_for(stdout);

	page_add_line(&page, COLOUR_PLAIN, source);
	page_add(&page, COLOUR_PLAIN, ": ");
	page_add(&page, f->mode == MODE_OK ? COLOUR_GREEN : COLOUR_RED, "%s", modes[f->mode].name);
	if (f->where)
		page_add(&page, COLOUR_PLAIN, " · in the %s", field_name(f->where));
	if (reply->finish_reason) {
		page_add(&page, COLOUR_PLAIN, " · finish_reason ");
		page_add_line(&page, COLOUR_PLAIN, reply->finish_reason);
	}
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (f->also & MODE_BIT(mode))
			page_add(&page, COLOUR_PLAIN, " · also %s", modes[mode].name);
	page_add(&page, COLOUR_PLAIN, "\n");
	if (f->mode != MODE_OK) {
		char *text = xasprintf("%s Evidence: %s.", modes[f->mode].meaning, f->evidence);

		report_tail(&page, DETAIL_INDENT, f->tail);
		page_wrap(&page, COLOUR_PLAIN, DETAIL_INDENT, text);
		free(text);
	}
	page_flush(&page);
}

static void judge(struct job *job, const char *source, const struct facts *facts)
{
	struct finding f;

	classify(facts, &f);
	/* Only a run saves such a reply, and only from the middle of a trial. */
	if (facts->reply->ending == ENDING_UNREACHABLE)
		f = server_went_away;
	job->seen |= MODE_BIT(f.mode);

	struct reply choice = reply_choice(facts->reply, f.choice);

	if (!job->options->json) {
		print_finding(source, &choice, &f);
		return;
	}

	cJSON *json = json_new_object();

	json_set_string(json, "source", source);
	json_set_string(json, "mode", modes[f.mode].name);
	json_set_string(json, "where", field_name(f.where));
	json_set_string(json, "finish_reason", choice.finish_reason);
	json_set(json, "also", mode_set_to_json(f.also));
	json_set_string(json, "evidence", f.evidence);
	json_set_string(json, "tail", f.tail);
	print_json(stdout, json);
}

static int classify_saved(struct job *job, const char *folder, const char *source,
                          struct error *err)
{
	struct saved_exchange saved = { 0 };
	int rc = saved_exchange_load(&saved, folder, err);

	if (job->options->request)
		saved.facts.request = job->request;
	if (rc == 0)
		judge(job, source, &saved.facts);
	saved_exchange_release(&saved);
	return rc;
}

/* Returns how many replies there were. Each is named by its line if there are several. */
static int classify_paste(struct job *job, const char *name, struct reply_reader *reader)
{
	struct reply reply = { 0 }, next = { 0 };
	cJSON *pasted = NULL;
	int count = 0;

	for (bool more = reply_reader_next(reader, &reply); more; count++) {
		int line = reader->line;

		/* Looking ahead may find the next request. */
		if (reader->request && !job->options->request) {
			cJSON_Delete(pasted);
			pasted = reader->request;
			reader->request = NULL;
		}
		more = reply_reader_next(reader, &next);

		char *source = more || count ? xasprintf("%s:%d", name, line) : xstrdup(name);

		judge(job, source, &(struct facts){ &reply, pasted ? pasted : job->request });
		free(source);
		reply_release(&reply);
		reply = next;
		next = (struct reply){ 0 };
	}
	cJSON_Delete(pasted);
	reply_release(&reply);
	return count;
}

/* Such bytes read as garbage, and either the server or an editor may have put them there. */
static void doubt_encoding(const char *name, const struct buf *text)
{
	const char *fault = encoding_fault(buf_str(text), text->len);

	if (fault)
		print_message(
			"warning: %s:%d: this line is not UTF-8, which counts as garbage; if an "
			"editor saved it as Windows-1252 or GBK, save it again as UTF-8",
			name, text_line_at(text->data, (size_t)(fault - text->data)));
}

static int explain_absence(const char *name, const struct buf *text, struct error *err)
{
	error_input(err, "%s: no reply is in here; ", name);
	if (memchr(buf_str(text), '\0', text->len))
		return error_append(err, "it is not text, so unpack it, or save it as UTF-8");
	if (strstr(buf_str(text), "ChatCompletion("))
		return error_append(err, "print the SDK's reply with model_dump_json()");
	return error_append(err, "give a chat completion as JSON, JSON Lines, an event stream or "
	                         "'curl -i' output");
}

static int classify_file(struct job *job, const char *path, bool is_last, struct error *err)
{
	const char *name = path_shown(path);
	struct buf text = { 0 };

	if (file_read_text(path, &text, err) < 0)
		return -1;

	struct reply_reader reader = { buf_str(&text), text.len };
	int count = classify_paste(job, name, &reader), rc = 0;

	if (count)
		doubt_encoding(name, &text);
	if (reader.broken_line && !(reader.broken_amid_words && (count || reader.request))) {
		rc = error_input(err, "%s:%d: this looks like a reply, but %s; %s", name,
		                 reader.broken_line, reader.broken_why, reader.broken_remedy);
	} else if (!count && reader.request && (!is_last || job->seen) && !job->options->request) {
		cJSON_Delete(job->request);
		job->request = reader.request;
		reader.request = NULL;
	} else if (!count && reader.request) {
		rc = error_input(
			err, "%s: this holds a request but no reply; 'qwendiag run' can send it",
			name);
	} else if (!count) {
		rc = explain_absence(name, &text, err);
	}
	reply_reader_release(&reader);
	buf_release(&text);
	return rc;
}

struct stored_run {
	struct job *job;
	const char *path;
	struct error *err;
	int rc;
};

static void classify_trial(void *arg, const struct trial *trial)
{
	struct stored_run *run = arg;
	char *folder = path_join(run->path, trial->saved);

	if (trial->saved[0] && classify_saved(run->job, folder, folder, run->err) < 0)
		run->rc = -1;
	free(folder);
}

static int classify_run(struct job *job, const char *path, struct error *err)
{
	struct stored_run run = { job, path, err };
	struct rundir dir = { 0 };

	if (rundir_open(&dir, path, err) < 0 ||
	    rundir_each_trial(&dir, classify_trial, &run, err) < 0)
		run.rc = -1;
	else if (!job->seen)
		print_message("%s: this run saved no failure", path);
	rundir_release(&dir);
	return run.rc;
}

static void classify_path(struct job *job, const char *path, bool is_last);

/* A run directory, or else any folder of replies. */
static int classify_folder(struct job *job, const char *path, struct error *err)
{
	struct strlist names = { 0 };

	dir_list(path, &names);
	if (!names.count)
		return error_input(
			err, "the folder '%s' is empty or cannot be read; give a run, or replies",
			path);

	bool is_run = strlist_has(&names, "run.json");

	for (size_t i = 0; i < names.count && !is_run; i++) {
		char *child = path_join(path, names.items[i]);

		if (*names.items[i] != '.' && (file_exists(child) || saved_exchange_in(child)))
			classify_path(job, child, false);
		free(child);
	}
	strlist_release(&names);
	return is_run ? classify_run(job, path, err) : 0;
}

static void classify_path(struct job *job, const char *path, bool is_last)
{
	char *folder = path_dir(path);
	bool in_saved = file_exists(path) && saved_exchange_in(folder);
	struct error err = { 0 };
	int rc = 0;

	if (saved_exchange_in(path))
		rc = classify_saved(job, path, path, &err);
	else if (dir_exists(path))
		rc = classify_folder(job, path, &err);
	else if (in_saved && text_starts(path_base(path), "reply."))
		rc = classify_saved(job, folder, path, &err);
	else if (!(in_saved && text_equal(path_base(path), "facts.json")))
		rc = classify_file(job, path, is_last, &err);
	if (rc < 0)
		print_message("%s", err.message);
	job->bad_input |= rc < 0;
	free(folder);
}

static cJSON *load_request(const char *path, struct error *err)
{
	struct scenario *scenario = scenario_load(path, err);
	cJSON *request = scenario && scenario->is_request ? scenario->doc : NULL;

	if (request)
		scenario->doc = NULL;
	else if (scenario)
		error_input(err,
		            "%s: --request takes a chat request with 'messages', not a scenario",
		            path);
	scenario_free(scenario);
	return request;
}

int cmd_classify(const struct options *o, struct error *err)
{
	struct job job = { o, o->request ? load_request(o->request, err) : NULL };

	if (o->request && !job.request)
		return -1;
	if (!o->arguments.count && isatty(STDIN_FILENO))
		print_message("paste a reply, then press Ctrl-D");
	if (!o->arguments.count)
		classify_path(&job, "-", true);
	for (size_t i = 0; i < o->arguments.count; i++)
		classify_path(&job, o->arguments.items[i], i + 1 == o->arguments.count);
	cJSON_Delete(job.request);
	if (job.bad_input)
		return EXIT_BAD_INPUT;
	if (job.seen & MODES_FAILING)
		return EXIT_FAILURES;
	return job.seen & MODE_BIT(MODE_SETUP_ERROR) ? EXIT_UNTESTABLE : EXIT_OK;
}
