#include "report/advice.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "chat/dialect.h"

enum { TRIALS_FOR_5_PERCENT = 60 };

static void add_option(struct buf *command, const char *option, const char *value)
{
	if (!value)
		return;
	quote_argument(command, option);
	quote_argument(command, value);
}

/* A secret's place is taken by a variable named after its header. */
static void add_header(struct buf *command, const char *header)
{
	size_t len = strcspn(header, ":");

	if (!text_ends(header, REDACTED)) {
		add_option(command, "-H", header);
		return;
	}

	char *name = xasprintf("%.*s: ", (int)len, header);

	add_option(command, "-H", name);
	buf_adds(command, "\"$");
	for (size_t i = 0; i < len; i++)
		buf_addc(command, (char)(is_alpha(name[i]) ? name[i] & ~0x20 : '_'));
	buf_addc(command, '"');
	free(name);
}

static void add_server(struct buf *command, const struct summary *s)
{
	const cJSON *server = json_get(s->dir->manifest, "server");
	struct strlist assignments = { 0 };

	if (json_true(server, "simulated")) {
		quote_argument(command, "--demo");
	} else {
		add_option(command, "--url", json_string(server, "url"));
		add_option(command, "--model", json_string(server, "model"));
		add_option(command, "--ca-file", json_string(server, "ca_file"));
		json_foreach(header, json_array(server, "headers"))
			if (cJSON_IsString(header))
				add_header(command, header->valuestring);
	}
	patch_assignments(s->settings.set, &assignments);
	for (size_t i = 0; i < assignments.count; i++)
		add_option(command, "--set", assignments.items[i]);
	strlist_release(&assignments);
	if (s->settings.concurrency > 1)
		buf_addf(command, " -j %lld", (long long)s->settings.concurrency);
}

static void add_scenario(struct buf *command, const struct summary *s, const struct row *row)
{
	const char *source = json_string_or(row->entry, "source", "-");
	int64_t size = json_integer(row->entry, "size", 0);
	/* Standard input, or a file that is gone, lives on in the run directory. */
	bool is_gone = text_equal(source, "-") ||
	               (source[0] == '/' && (!file_exists(source) || text_starts(source, "/dev/")));
	char *stored = path_join(s->dir->path, json_string_or(row->entry, "file", ""));

	quote_argument(command, is_gone ? stored : source);
	add_option(command, "--context", size ? format_size(size).s : NULL);
	free(stored);
}

static struct buf begin(const char *program, const char *verb)
{
	struct buf command = { 0 };

	quote_argument(&command, program);
	quote_argument(&command, verb);
	return command;
}

static void add_step(struct advice *advice, struct buf *command, char *reason)
{
	*PUSH(advice->steps, advice->count) = (struct step){ buf_detach(command), reason };
}

/* A change to the request that would test the flag; NULL if only a restart can. */
static const char *assignment_for(const char *flag, const struct dialect *dialect)
{
	if (text_equal(flag, "thinking"))
		return dialect->thinking_off;
	if (text_equal(flag, "stream"))
		return "stream=false";
	if (text_equal(flag, "temperature"))
		return "temperature=1.0";
	return text_equal(flag, "presence-penalty") ? "presence_penalty=0" : NULL;
}

static void advise_change(struct advice *advice, const struct summary *s, const struct row *row,
                          const char *program)
{
	const cJSON *server = json_get(s->dir->manifest, "server");
	const struct dialect *dialect = dialect_named(json_string(server, "dialect"));
	enum mode mode = summary_commonest(s, &row->totals);
	struct strlist flags = { 0 };
	const char *assignment = NULL;

	strlist_split(&flags, modes[mode].flags, ' ');
	for (size_t i = 0; i < flags.count && dialect && !assignment; i++)
		assignment = assignment_for(flags.items[i], dialect);
	strlist_release(&flags);

	struct buf command = begin(program, assignment ? "run" : "explain");

	if (assignment) {
		add_scenario(&command, s, row);
		add_server(&command, s);
		add_option(&command, "--set", assignment);
	} else {
		quote_argument(&command, modes[mode].name);
	}
	add_step(advice, &command,
	         xasprintf("%s %s", assignment ? "try the first suspect for" : "the suspects for",
	                   modes[mode].name));
}

static void advise_more_trials(struct advice *advice, const struct summary *s, const char *program)
{
	struct buf command = begin(program, "run");

	if (s->settings.trials < TRIALS_FOR_5_PERCENT) {
		add_option(&command, "--resume", s->dir->path);
		buf_addf(&command, " -n %d", TRIALS_FOR_5_PERCENT);
		add_step(advice, &command, xstrdup("rule out a rate of 5%"));
	} else {
		quote_argument(&command, "--all");
		add_server(&command, s);
		add_step(advice, &command, xstrdup("try every scenario"));
	}
}

struct advice advise(const struct summary *s, const char *program)
{
	struct advice advice = { 0 };
	int64_t left = summary_trials_left(s);

	if (left) {
		struct buf command = begin(program, "run");

		add_option(&command, "--resume", s->dir->path);
		add_step(&advice, &command,
		         xasprintf("play the %s trial%s left", format_count(left).s, plural(left)));
	}
	for (size_t i = 0; i < s->count; i++)
		if (s->rows[i].totals.failed)
			advise_change(&advice, s, &s->rows[i], program);
	if (!advice.count && s->totals.trials)
		advise_more_trials(&advice, s, program);
	return advice;
}

void advice_release(struct advice *advice)
{
	for (size_t i = 0; i < advice->count; i++) {
		free(advice->steps[i].command);
		free(advice->steps[i].reason);
	}
	free(advice->steps);
	*advice = (struct advice){ 0 };
}
