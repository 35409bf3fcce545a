#include "report/advice.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "chat/dialect.h"
#include "report/invocation.h"

enum { TRIALS_FOR_5_PERCENT = 60 };

static void add_step(struct advice *advice, struct buf *line, char *reason)
{
	*PUSH(advice->steps, advice->count) = (struct step){ buf_detach(line), reason };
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
	if (text_equal(flag, "max-tokens"))
		return "max_tokens=null";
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

	struct buf line = invocation_begin(program, assignment ? "run" : "explain");

	if (assignment) {
		invocation_add_scenario(&line, s->dir, row->entry);
		invocation_add_server(&line, s->dir);
		invocation_add(&line, "--set", assignment);
		buf_addf(&line, " -n %lld", (long long)s->settings.trials);
	} else {
		quote_argument(&line, modes[mode].name);
	}
	add_step(advice, &line,
	         xasprintf("%s %s", assignment ? "try the first suspect for" : "the suspects for",
	                   modes[mode].name));
}

/* Of the scenarios that mostly fail in this mode, the one that gives failures fastest. */
static const struct row *best_witness(const struct summary *s, enum mode mode)
{
	const struct row *best = NULL;

	for (const struct row *row = s->rows; row < s->rows + s->count; row++)
		if (summary_commonest(s, &row->totals) == mode &&
		    (!best || (double)row->totals.failed * best->totals.seconds >
		                      (double)best->totals.failed * row->totals.seconds))
			best = row;
	return best;
}

static bool may_be_copies(const struct summary *s)
{
	for (size_t i = 0; i < s->count; i++)
		if (json_true(s->rows[i].entry, "may_be_copies"))
			return true;
	return false;
}

static void advise_more_trials(struct advice *advice, const struct summary *s, const char *program)
{
	struct buf line = invocation_begin(program, "run");

	if (s->totals.trials && s->settings.trials < TRIALS_FOR_5_PERCENT && !may_be_copies(s)) {
		invocation_add_resume(&line, s->dir);
		buf_addf(&line, " -n %d", TRIALS_FOR_5_PERCENT);
		add_step(advice, &line, xstrdup("rule out a rate of 5%"));
	} else {
		quote_argument(&line, "--all");
		invocation_add_server(&line, s->dir);
		add_step(advice, &line, xstrdup("try every scenario that fits this server"));
	}
}

struct advice advise(const struct summary *s, const char *program)
{
	struct advice advice = { 0 };
	int64_t left = summary_trials_left(s);

	if (left) {
		struct buf line = invocation_begin(program, "run");

		invocation_add_resume(&line, s->dir);
		add_step(&advice, &line,
		         xasprintf("play the %s trial%s left", format_count(left).s, plural(left)));
	}
	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (best_witness(s, mode))
			advise_change(&advice, s, best_witness(s, mode), program);
	if (!advice.count)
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
