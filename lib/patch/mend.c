#include "patch/mend.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/drafts.h"
#include "config/reading.h"
#include "input/doc.h"
#include "input/script.h"
#include "patch/lines.h"

enum { MOST_TRIES = 2000 };

bool path_is_vendors(const char *path)
{
	return (text_starts(path, "/usr/") && !text_starts(path, "/usr/local/")) ||
	       text_starts(path, "/lib/") || text_starts(path, "/nix/store/") ||
	       text_starts(path, "/run/systemd/");
}

static void list_files(const struct setup *setup, struct strlist *paths)
{
	json_foreach(draft, setup->drafts)
		if (!path_is_vendors(draft->string) && !strlist_has(paths, draft->string) &&
		    !(setup->is_off_limits && setup->is_off_limits(setup, draft->string)))
			strlist_add(paths, draft->string);
}

void mend_sources(struct setup *setup, struct strlist *paths)
{
	struct launch_config launch = { 0 };
	struct buf rest = { 0 };

	if (setup->read(setup, &launch, &rest, &(struct error){ 0 }) == 0) {
		struct outcome outcome = outcome_of(&launch, &(struct strlist){ 0 });

		outcome_release(&outcome);
	}
	list_files(setup, paths);
	launch_config_release(&launch);
	buf_release(&rest);
}

const char *mend_text(const struct mender *m, const char *path)
{
	return json_string(m->setup->drafts, path);
}

/* An option that is given twice must be removed twice, and the first time changes no setting. */
static bool is_closer(const struct mender *m, const struct outcome *tried)
{
	const struct outcome *sides[] = { &m->now, tried };
	bool gains = m->is_removing && tried->written.len < m->now.written.len;

	for (size_t side = 0; side < ARRAY_LEN(sides); side++) {
		for (size_t i = 0; i < sides[side]->count; i++) {
			const struct part *part = &sides[side]->parts[i];
			int wanted = (int)outcome_has(&m->goal, part);
			int was = abs((int)outcome_has(&m->now, part) - wanted),
			    is = abs((int)outcome_has(tried, part) - wanted);

			/* What is added must not stand beside the value that it is to replace. */
			if (is > was ||
			    (side && !wanted && m->adding && part_is_rival(part, m->adding)))
				return false;
			gains |= is < was;
		}
	}
	return gains;
}

/* A variable may serve other commands too. An unknown server's own command is among those. */
static bool leaves_the_rest(const struct mender *m, const struct launch_config *launch,
                            const struct buf *rest)
{
	const struct reading *reading = launch_reading(launch);
	bool leaves = reading->is_as_typed == m->is_as_typed &&
	              text_equal(buf_str(rest), buf_str(&m->rest));

	for (size_t i = 0; reading->starts->dialect && i < reading->others.count; i++)
		leaves &= strlist_has(&m->others, reading->others.items[i]);
	return leaves;
}

static bool is_unclosed(const char *text)
{
	struct script script = script_read(text);
	bool is = script.unclosed;

	script_release(&script);
	return is;
}

static bool has_own_syntax(const struct mender *m, const char *path)
{
	return m->setup->has_own_syntax && m->setup->has_own_syntax(m->setup, path);
}

bool mend_try(struct mender *m, const char *path, char *text)
{
	cJSON *draft = json_get(m->setup->drafts, path);
	char *old = draft->valuestring;
	struct launch_config launch = { 0 };
	struct outcome tried = { 0 };
	struct buf rest = { 0 };
	bool is_kept = text && !text_equal(text, old) && m->tries++ < MOST_TRIES &&
	               (has_own_syntax(m, path) || is_unclosed(text) <= is_unclosed(old));

	/* The caller may still point into the old text, so that is swapped rather than replaced. */
	draft->valuestring = text;
	is_kept = is_kept && m->setup->read(m->setup, &launch, &rest, &(struct error){ 0 }) == 0;
	if (is_kept) {
		launch.dialect = m->dialect;
		tried = outcome_of(&launch, &m->ignored);
		is_kept = is_closer(m, &tried) && leaves_the_rest(m, &launch, &rest);
	}
	if (is_kept) {
		outcome_release(&m->now);
		m->now = tried;
	} else {
		outcome_release(&tried);
		draft->valuestring = old;
	}
	free(is_kept ? old : text);
	launch_config_release(&launch);
	buf_release(&rest);
	return is_kept;
}

bool mend_try_range(struct mender *m, const char *path, const char *start, const char *end,
                    const char *with)
{
	return mend_try(m, path, text_splice(mend_text(m, path), start, end, with));
}

bool mend_try_quoted(struct mender *m, const char *path, const char *start, const char *end,
                     const char *with)
{
	struct buf escaped = { 0 }, doubled = { 0 };

	quote_in_double(&escaped, with);
	buf_adds(&doubled, with);
	buf_replace(&doubled, "'", "''");

	/* A bare $ would read back as it is written, although a shell would expand it. */
	bool is_risky = strpbrk(with, "$`") != NULL;
	const char *first = is_risky ? buf_str(&escaped) : with,
		   *second = is_risky ? with : buf_str(&escaped);
	bool is_kept =
		mend_try_range(m, path, start, end, first) ||
		(!text_equal(first, second) && mend_try_range(m, path, start, end, second)) ||
		(strchr(with, '\'') && mend_try_range(m, path, start, end, doubled.data));

	buf_release(&escaped);
	buf_release(&doubled);
	return is_kept;
}

static bool is_lacking(const struct mender *m, const struct part *part)
{
	return outcome_has(&m->now, part) < outcome_has(&m->goal, part);
}

static bool is_unwanted(const struct mender *m, const struct part *part)
{
	return outcome_has(&m->now, part) > outcome_has(&m->goal, part);
}

/* Each of these tries one kind of change on one file, until one is kept. */
typedef bool step_fn(struct mender *m, const char *path, const struct strlist *edits);

static bool set_variables(struct mender *m, const char *path, const struct strlist *edits)
{
	bool is_kept = false;

	for (size_t i = 0; i < edits->count && !is_kept; i++) {
		if (!text_starts(edits->items[i], "env:"))
			continue;

		const char *assignment = edits->items[i] + strlen("env:");
		char *name = xstrndup(assignment, assignment_name(assignment));

		is_kept = move_variable(m, path, name, assignment + strlen(name) + 1);
		free(name);
	}
	return is_kept;
}

static bool replace_by(struct mender *m, const char *path,
                       bool (*move)(struct mender *, const char *, const struct part *,
                                    const struct part *))
{
	for (size_t i = 0; i < m->now.count; i++)
		for (size_t k = 0; is_unwanted(m, &m->now.parts[i]) && k < m->goal.count; k++)
			if (is_lacking(m, &m->goal.parts[k]) &&
			    move(m, path, &m->now.parts[i], &m->goal.parts[k]))
				return true;
	return false;
}

static bool replace_values(struct mender *m, const char *path, const struct strlist *edits)
{
	(void)edits;
	for (size_t i = 0; i < m->goal.count; i++)
		if (is_lacking(m, &m->goal.parts[i]) && move_key(m, path, &m->goal.parts[i]))
			return true;
	return replace_by(m, path, move_value);
}

static bool replace_options(struct mender *m, const char *path, const struct strlist *edits)
{
	(void)edits;
	return replace_by(m, path, move_option);
}

static bool remove_parts(struct mender *m, const char *path, const struct strlist *edits)
{
	bool is_kept = false;

	(void)edits;
	m->is_removing = true;
	for (size_t i = 0; !is_kept && i < m->now.count; i++)
		is_kept = is_unwanted(m, &m->now.parts[i]) && move_out(m, path, &m->now.parts[i]);
	m->is_removing = false;
	return is_kept;
}

static bool add_parts(struct mender *m, const char *path, const struct strlist *edits)
{
	const char *text = mend_text(m, path);
	bool is_kept = false;

	(void)edits;
	for (size_t i = 0; !is_kept && i < m->goal.count; i++) {
		m->adding = &m->goal.parts[i];
		is_kept = is_lacking(m, m->adding) &&
		          (has_own_syntax(m, path)
		                   ? m->setup->add(m, path, m->adding)
		                   : move_in(m, path, text, strchr(text, '\0'), m->adding));
	}
	m->adding = NULL;
	return is_kept;
}

/* As a trial would change the text, if it were the whole launch. */
static bool apply_edits(struct mender *m, const char *path, const struct strlist *edits)
{
	bool is_kept = false;

	for (size_t i = 0; i < edits->count && !is_kept && !has_own_syntax(m, path); i++) {
		struct launch_config launch;

		launch_config_init(&launch, CONFIG_SHELL, mend_text(m, path));
		launch.drafts = m->setup->drafts;
		launch.dialect = m->dialect;
		is_kept = edits_apply(&(struct strlist){ edits->items + i, 1 }, &launch,
		                      &(struct error){ 0 }) == 0 &&
		          mend_try(m, path, xstrdup(launch.command));
		launch_config_release(&launch);
	}
	return is_kept;
}

static bool take_step(struct mender *m, const struct strlist *paths, const struct strlist *edits)
{
	static step_fn *const steps[] = { set_variables, replace_values, replace_options,
		                          remove_parts,  add_parts,      apply_edits };

	/* The file that is read last is the nearest to the server, or outranks the others. */
	for (size_t step = 0; step < ARRAY_LEN(steps); step++)
		for (size_t i = paths->count; i-- > 0;)
			if (steps[step](m, paths->items[i], edits))
				return true;
	return false;
}

static bool is_edited(const struct strlist *edits, const char *name)
{
	for (size_t i = 0; i < edits->count; i++) {
		const char *edit = edits->items[i], *text = strchr(edit, ':') + 1;

		if ((text_starts(edit, "env:") || text_starts(edit, "unset-env:")) &&
		    text_starts(text, name) && strcspn(text, "=") == strlen(name))
			return true;
	}
	return false;
}

/* A variable from which the files build options, such as KV, matters only through those. */
static void choose_ignored(struct mender *m, const struct launch_config *now,
                           const struct launch_config *goal, const struct strlist *edits)
{
	const cJSON *before = launch_reading(now)->starts->env;

	for (int side = 0; side < 2; side++) {
		json_foreach(variable, side ? launch_reading(goal)->starts->env : before) {
			const char *name = variable->string;
			bool is_used = false;

			json_foreach(draft, m->setup->drafts)
				is_used |= script_uses_variable(draft->valuestring, name);
			if (is_used && !variable_is_servers(m->dialect, name) &&
			    !(is_edited(edits, name) && json_get(before, name)))
				strlist_add(&m->ignored, name);
		}
	}
}

static void add_advice(struct buf *out, const char *verb, const struct outcome *from,
                       const struct outcome *to)
{
	struct strlist texts = { 0 };

	for (const struct part *part = from->parts; part < from->parts + from->count; part++) {
		char *text = part_as_typed(part);

		if (outcome_has(from, part) > outcome_has(to, part) && !strlist_has(&texts, text))
			strlist_add(&texts, text);
		free(text);
	}

	char *all = strlist_join(&texts, " ");

	if (texts.count) {
		buf_separate(out, ", and ");
		buf_addf(out, "%s %s", verb, all);
	}
	free(all);
	strlist_release(&texts);
}

static int search(struct mender *m, const struct strlist *edits, struct error *err)
{
	struct strlist paths = { 0 };
	struct buf advice = { 0 };

	list_files(m->setup, &paths);
	add_advice(&advice, "remove", &m->now, &m->goal);
	add_advice(&advice, "add", &m->goal, &m->now);
	while (!outcome_equal(&m->now, &m->goal) && take_step(m, &paths, edits))
		;

	char *files = strlist_join(&paths, " or ");
	int rc = outcome_equal(&m->now, &m->goal)
	                 ? 0
	                 : error_setup(err,
	                               "no change of %s was found that does this and nothing "
	                               "else; by hand, where the server is started, %s",
	                               *files ? files : "your own files", buf_str(&advice));

	free(files);
	buf_release(&advice);
	strlist_release(&paths);
	return rc;
}

int mend(struct setup *setup, const struct strlist *edits, const struct launch_config *goal,
         struct error *err)
{
	struct mender m = { setup };
	struct launch_config now = { 0 }, edited = { 0 };
	int rc = setup->read(setup, &now, &m.rest, err);

	for (size_t i = 0; rc == 0 && i < edits->count; i++)
		if (text_starts(edits->items[i], "command:"))
			rc = error_setup(err,
			                 "the change is a whole new command; put it in the place "
			                 "of the one that starts the server");
	if (rc == 0 && !goal) {
		launch_config_copy(&edited, &now);
		edited.drafts = NULL;
		rc = edits_apply(edits, &edited, err);
		goal = &edited;
	}
	if (rc == 0) {
		m.dialect = now.dialect = goal->dialect;
		m.is_as_typed = launch_reading(&now)->is_as_typed;
		strlist_extend(&m.others, &launch_reading(&now)->others);
		choose_ignored(&m, &now, goal, edits);
		m.now = outcome_of(&now, &m.ignored);
		m.goal = outcome_of(goal, &m.ignored);
		rc = search(&m, edits, err);
	}
	outcome_release(&m.now);
	outcome_release(&m.goal);
	strlist_release(&m.ignored);
	strlist_release(&m.others);
	buf_release(&m.rest);
	launch_config_release(&now);
	launch_config_release(&edited);
	return rc;
}

int mend_save(const struct setup *setup, struct file_patch *patch, struct error *err)
{
	size_t count = patch->count;
	int rc = 0;

	json_foreach(draft, setup->drafts) {
		char *text = drafts_read(NULL, draft->string, DOC_MAX_BYTES);

		if (rc == 0 && !text_equal(text, draft->valuestring))
			rc = file_patch_add(patch, draft->string, draft->valuestring, err);
		free(text);
	}
	if (rc == 0 && patch->count == count)
		return error_setup(err,
		                   "your files already say this; if the server was started "
		                   "before they were changed, or with variables set, restart it");
	return rc;
}
