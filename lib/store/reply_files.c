#include "store/reply_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "classify/bare_text.h"
#include "input/source_code.h"
#include "input/text_file.h"
#include "protocol/reply_reader.h"
#include "store/saved.h"

static void visit(struct reply_files *files, const char *source, struct facts facts)
{
	if (files->given_request)
		facts.request = files->given_request;
	files->has_replies = true;
	files->visit(files->arg, source, &facts);
}

static int read_saved(struct reply_files *files, const char *folder, const char *source,
                      struct error *err)
{
	struct saved_exchange saved = { 0 };
	int rc = saved_exchange_load(&saved, folder, err);

	files->is_saved = true;
	if (rc == 0)
		visit(files, source, saved.facts);
	files->is_saved = false;
	saved_exchange_release(&saved);
	return rc;
}

/* Returns how many replies there were. Each is named by its line if there are several. */
static int read_replies(struct reply_files *files, const char *name, struct reply_reader *reader)
{
	struct reply reply = { 0 }, next = { 0 };
	cJSON *request = NULL;
	int count = 0;

	for (bool more = reply_reader_next(reader, &reply); more; count++) {
		int line = reader->line;

		/* Looking ahead may find the next request. */
		if (reader->request && !files->given_request) {
			cJSON_Delete(request);
			request = reader->request;
			reader->request = NULL;
		}
		more = reply_reader_next(reader, &next);

		char *source = more || count ? xasprintf("%s:%d", name, line) : xstrdup(name);

		visit(files, source, (struct facts){ &reply, request ? request : files->request });
		free(source);
		reply_release(&reply);
		reply = next;
		next = (struct reply){ 0 };
	}
	cJSON_Delete(request);
	reply_release(&reply);
	return count;
}

/* Bytes that are not UTF-8 read as garbage, but an editor may have put them there. */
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
	const char *language = source_language(buf_str(text), text->len);

	error_input(err, "%s: no reply is in here; ", name);
	if (memchr(buf_str(text), '\0', text->len))
		return error_append(err, "it is not text, so unpack it, or save it as UTF-8");
	if (text_is_blank(buf_str(text), text->len))
		return error_append(err, "it is empty");
	if (language)
		return error_append(err,
		                    "it looks like a %s script, so give what it prints; or, %s",
		                    language, source_remedy);
	return error_append(err, "give a completion as JSON, an event stream, 'curl -i' output or "
	                         "an SDK's printed object, or an agent's log; if this is a model's "
	                         "own text, add --text");
}

/* Unless the user has said that it is a model's, it must plainly be one that has failed. */
static int read_bare_text(struct reply_files *files, const char *name, const struct buf *text,
                          struct error *err)
{
	const char *s = buf_str(text);
	struct reply reply = { 0 };

	if (memchr(s, '\0', text->len) || text_is_blank(s, text->len))
		return explain_absence(name, text, err);
	bare_text_reply(&reply, s, text->len);

	bool counts = files->is_bare_text ||
	              (!encoding_fault(s, text->len) && bare_text_plainly_fails(&reply));

	if (counts && !files->is_bare_text)
		print_message(
			"%s: no server's reply is in here, so it is read as a model's own text",
			name);
	if (counts) {
		doubt_encoding(name, text);
		visit(files, name, (struct facts){ &reply, files->request });
	}
	reply_release(&reply);
	return counts ? 0 : explain_absence(name, text, err);
}

static int read_text(struct reply_files *files, const char *name, const struct buf *text,
                     bool is_last, struct error *err)
{
	/* Whatever looks like a reply in a program is an example, or the makings of one. */
	if (text_is_one_of(strrchr(name, '.'), ".py .js .mjs .ts") &&
	    source_language(buf_str(text), text->len))
		return explain_absence(name, text, err);

	struct reply_reader reader = { buf_str(text), text->len };
	int count = read_replies(files, name, &reader), rc = 0;

	if (count)
		doubt_encoding(name, text);
	if (reader.broken_line && !(reader.broken_amid_words && (count || reader.request))) {
		rc = error_input(err, "%s:%d: this looks like a reply, but %s; %s", name,
		                 reader.broken_line, reader.broken_why, reader.broken_remedy);
	} else if (!count && reader.request && (!is_last || files->has_replies) &&
	           !files->given_request) {
		cJSON_Delete(files->request);
		files->request = reader.request;
		reader.request = NULL;
	} else if (!count && reader.request) {
		rc = error_input(
			err, "%s: this holds a request but no reply; 'qwendiag run' can send it",
			name);
	} else if (!count) {
		rc = read_bare_text(files, name, text, err);
	}
	reply_reader_release(&reader);
	return rc;
}

static void visit_log(struct reply_files *files, const struct agent_log *log)
{
	if (log->damaged_line)
		print_message(
			"warning: %s:%d: this record is cut short or damaged; the rest is judged",
			log->name, log->damaged_line);
	files->has_replies = true;
	files->visit_log(files->arg, log);
}

static int read_file(struct reply_files *files, const char *path, bool is_last, struct error *err)
{
	struct buf text = { 0 };
	struct agent_log log = { 0 };

	if (file_read_text(path, &text, err) < 0)
		return -1;

	int rc = files->is_bare_text
	                 ? read_bare_text(files, path_shown(path), &text, err)
	                 : agent_log_read(&log, path_shown(path), &text, files->given_request, err);

	if (rc > 0)
		visit_log(files, &log);
	else if (rc == 0 && !files->is_bare_text)
		rc = read_text(files, path_shown(path), &text, is_last, err);
	agent_log_release(&log);
	buf_release(&text);
	return MIN(rc, 0);
}

struct run_reader {
	struct reply_files *files;
	const char *path;
	struct error *err;
	int rc;
};

static void read_trial(void *arg, const struct trial *trial)
{
	struct run_reader *run = arg;
	char *folder = path_join(run->path, trial->saved);

	if (trial->saved[0] && read_saved(run->files, folder, folder, run->err) < 0)
		run->rc = -1;
	free(folder);
}

static int read_run(struct reply_files *files, const char *path, struct error *err)
{
	struct run_reader run = { files, path, err };
	struct rundir dir = { 0 };

	if (rundir_open(&dir, path, err) < 0 || rundir_each_trial(&dir, read_trial, &run, err) < 0)
		run.rc = -1;
	else if (!files->has_replies)
		print_message("%s: this run saved no failure", path);
	rundir_release(&dir);
	return run.rc;
}

/* A run directory, or else any folder of replies. */
static int read_folder(struct reply_files *files, const char *path, struct error *err)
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
			reply_files_read(files, child, false);
		free(child);
	}
	strlist_release(&names);
	return is_run ? read_run(files, path, err) : 0;
}

void reply_files_read(struct reply_files *files, const char *path, bool is_last)
{
	char *folder = path_dir(path);
	bool in_saved = file_exists(path) && saved_exchange_in(folder);
	struct error err = { 0 };
	int rc = 0;

	if (saved_exchange_in(path))
		rc = read_saved(files, path, path, &err);
	else if (dir_exists(path))
		rc = read_folder(files, path, &err);
	else if (in_saved && text_starts(path_base(path), "reply."))
		rc = read_saved(files, folder, path, &err);
	else if (!(in_saved && text_equal(path_base(path), "facts.json")))
		rc = read_file(files, path, is_last, &err);
	if (rc < 0)
		print_message("%s", err.message);
	files->has_bad_input |= rc < 0;
	free(folder);
}
