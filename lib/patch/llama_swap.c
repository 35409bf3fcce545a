/* llama-swap's config, changed so that no other model changes. */
#include <stdlib.h>

#include "config/drafts.h"
#include "config/reading.h"
#include "input/doc.h"
#include "patch/lines.h"
#include "patch/mend.h"
#include "patch/router_files.h"

struct swap {
	struct setup setup;
	const struct router *router;
	const char *model;
	char *path;
};

static struct router *read_router(const struct swap *s, struct error *err)
{
	char *text = drafts_read(s->setup.drafts, s->path, DOC_MAX_BYTES);
	struct router *r = text ? router_with_text(s->router, text, err) : NULL;

	if (!text)
		error_setup(err, "cannot read '%s' again", s->path);
	free(text);
	return r;
}

/* A script that several models run is theirs too, so their arguments count as well. */
static void add_model(struct buf *out, const struct swap *s, const struct router *r,
                      const char *name)
{
	struct launch_config launch;

	if (router_read(r, name, &launch, &(struct error){ 0 }) == 0) {
		launch.drafts = s->setup.drafts;

		struct outcome outcome = outcome_of(&launch, &(struct strlist){ 0 });

		buf_addf(out, "%s\n%s\n", launch.command, buf_str(&outcome.written));
		outcome_release(&outcome);
	}
	launch_config_release(&launch);
}

static int read_swap(const struct setup *setup, struct launch_config *launch, struct buf *rest,
                     struct error *err)
{
	const struct swap *s = (const struct swap *)setup;
	struct router *r = read_router(s, err);
	int rc = r ? router_read(r, s->model, launch, err) : -1;

	if (rc == 0) {
		const cJSON *own = router_swap_entry(r, s->model);
		const cJSON *macros[] = { json_get(router_tree(r), "macros"),
			                  json_get(own, "macros") };

		launch->drafts = setup->drafts;
		json_foreach(entry, json_get(router_tree(r), "models"))
			if (entry != own)
				add_model(rest, s, r, entry->string);
		/* llama-swap refuses a macro that is left without a value. */
		for (size_t i = 0; i < ARRAY_LEN(macros); i++)
			json_foreach(macro, macros[i])
				buf_adds(rest, cJSON_IsNull(macro) ? "null" : "");
	}
	router_free(r);
	return rc;
}

static bool is_config(const struct setup *setup, const char *path)
{
	return text_equal(path, ((const struct swap *)setup)->path);
}

/* On a line of its own if the last option has one, and otherwise at the end of the last line. */
static bool add_option(struct mender *m, const char *path, const char *cmd, const char *words)
{
	const char *text = mend_text(m, path), *last = line_start(text, block_end(cmd) - 1);

	while (last > cmd && *skip_blanks(last) == '#')
		last = line_start(text, last - 1);

	const char *end = line_end(last), *comment = text_find(last, (size_t)(end - last), " #");
	bool has_backslashes = text_find(cmd, (size_t)(last - cmd), "\\\n");
	char *own_line = xasprintf("%s\n%.*s%s", has_backslashes ? " \\" : "", line_indent(last),
	                           last, words);
	char *same_line = xasprintf(" %s", words);

	for (end = comment ? comment : end; end > last && is_space(end[-1]);)
		end--;

	bool is_kept =
		(last > cmd && is_among(*skip_blanks(last), "-$") &&
	         mend_try_range(m, path, end, end, own_line)) ||
		mend_try_range(m, path, end, end, same_line) ||
		(is_among(end[-1], "\"'") && mend_try_quoted(m, path, end - 1, end - 1, same_line));

	free(own_line);
	free(same_line);
	return is_kept;
}

/* env is the line of the model's list of variables, or NULL. */
static bool add_variable(struct mender *m, const char *path, const char *cmd, const char *env,
                         const struct part *part)
{
	char *assignment = xasprintf("%s=%s", part->name, part->value);
	const char *place = block_end(env ? env : cmd);
	const char *bracket = env ? memchr(env, '[', (size_t)(line_end(env) - env)) : NULL;
	struct buf added = { 0 };

	if (bracket) {
		json_write_string(&added, assignment);
		buf_adds(&added, *skip_blanks(bracket + 1) == ']' ? "" : ", ");
		place = bracket + 1;
	} else {
		bool has_items = env && place > line_next(env);

		buf_adds(&added, place[-1] == '\n' ? "" : "\n");
		if (!env)
			buf_addf(&added, "%*senv:\n", line_indent(cmd), "");
		buf_addf(&added, "%*s- ",
		         has_items ? line_indent(line_next(env)) : line_indent(cmd) + 2, "");
		json_write_string(&added, assignment);
		buf_addc(&added, '\n');
	}

	bool is_kept = mend_try_range(m, path, place, place, added.data);

	buf_release(&added);
	free(assignment);
	return is_kept;
}

/* The line of one of the model's keys, or NULL. */
static const char *key_line(const struct swap *s, const char *key)
{
	struct router *r = read_router(s, &(struct error){ 0 });
	int number = r ? json_line(json_get(router_swap_entry(r, s->model), key)) : 0;

	router_free(r);
	return number ? line_at(json_string(s->setup.drafts, s->path), number) : NULL;
}

static bool add(struct mender *m, const char *path, const struct part *part)
{
	const struct swap *s = (const struct swap *)m->setup;
	const char *cmd = key_line(s, "cmd");
	char *words = part_as_typed(part);
	bool is_kept =
		cmd && (part->kind == PART_VARIABLE
	                        ? add_variable(m, path, cmd, key_line(s, "env"), part)
	                        : part->kind == PART_OPTION && add_option(m, path, cmd, words));

	free(words);
	return is_kept;
}

/* Gives the model its own copy of a shared macro, which outranks that. */
static void copy_macro(struct swap *s, const char *original, const cJSON *macro)
{
	const char *cmd = key_line(s, "cmd"), *own = key_line(s, "macros");
	const char *text = json_string(s->setup.drafts, s->path);
	const char *first = line_at(original, json_line(macro));
	struct buf out = { 0 };

	if (!cmd)
		return;

	const char *place = own ? line_next(own) : cmd;
	int indent = own ? line_indent(place) : line_indent(cmd) + 2;

	buf_add(&out, text, (size_t)(place - text));
	if (!own)
		buf_addf(&out, "%*smacros:\n", line_indent(cmd), "");
	for (const char *line = first, *end = block_end(first); line < end;
	     line = line_next(line)) {
		const char *kept = line + MIN(line_indent(line), line_indent(first));

		buf_addf(&out, "%*s%.*s\n", *kept == '\n' ? 0 : indent, "",
		         (int)(line_end(kept) - kept), kept);
	}
	buf_adds(&out, place);
	json_set_string(s->setup.drafts, s->path, out.data);
	buf_release(&out);
}

/* Starts afresh, with copies of the shared macros whose bits are set. */
static int mend_with_copies(struct swap *s, const char *original, uint64_t copied,
                            const struct strlist *edits, const struct launch_config *goal,
                            struct error *err)
{
	cJSON_Delete(s->setup.drafts);
	s->setup.drafts = json_new_object();
	json_set_string(s->setup.drafts, s->path, original);
	json_foreach(macro, json_get(router_tree(s->router), "macros")) {
		if (copied & 1)
			copy_macro(s, original, macro);
		copied >>= 1;
	}
	return mend(&s->setup, edits, goal, err);
}

/* The bits of the shared macros that the model uses, also through other macros. */
static uint64_t macros_used(const struct swap *s)
{
	const cJSON *entry = router_swap_entry(s->router, s->model);
	const cJSON *macros = json_get(router_tree(s->router), "macros");
	struct buf users = { 0 };
	uint64_t used = 0;

	json_write(&users, entry);
	for (int i = MIN(cJSON_GetArraySize(macros), 64); cJSON_IsObject(macros) && i-- > 0;) {
		const cJSON *macro = cJSON_GetArrayItem(macros, i);
		char *use = xasprintf("${%s}", macro->string);

		if (strstr(users.data, use) &&
		    !json_get(json_get(entry, "macros"), macro->string)) {
			used |= (uint64_t)1 << i;
			json_write(&users, macro);
		}
		free(use);
	}
	buf_release(&users);
	return used;
}

static struct swap swap_of(const struct router *r, const char *model)
{
	char *real = realpath(router_path(r), NULL);

	return (struct swap){ { read_swap, add, is_config, .drafts = json_new_object() },
		              r,
		              model,
		              real ? real : xstrdup(router_path(r)) };
}

static void release(struct swap *s)
{
	cJSON_Delete(s->setup.drafts);
	free(s->path);
}

void swap_sources(const struct router *r, const char *model, struct strlist *paths)
{
	struct swap s = swap_of(r, model);

	mend_sources(&s.setup, paths);
	release(&s);
}

static int mend_swap(struct swap *s, const char *text, const struct strlist *edits,
                     const struct launch_config *goal, struct error *err)
{
	uint64_t used = macros_used(s);
	struct error later;

	if (mend_with_copies(s, text, 0, edits, goal, err) == 0)
		return 0;
	for (uint64_t bit = 1; bit; bit <<= 1)
		if (used & bit && mend_with_copies(s, text, bit, edits, goal, &later) == 0)
			return 0;
	return used ? mend_with_copies(s, text, used, edits, goal, &later) : -1;
}

int swap_patch(struct file_patch *patch, const struct router *r, const char *model,
               const struct strlist *edits, struct error *err)
{
	struct swap s = swap_of(r, model);
	struct router *now = read_router(&s, err);
	char *text = xstrdup(json_string(s.setup.drafts, s.path));
	struct launch_config goal = { 0 };
	int rc = !now ? -1
	         : json_equal(router_tree(now), router_tree(r))
	                 ? router_read(r, model, &goal, err)
	                 : error_setup(err, "'%s' has changed since it was read", s.path);

	s.router = now;
	if (rc == 0 &&
	    (edits_apply(edits, &goal, err) < 0 || mend_swap(&s, text, edits, &goal, err) < 0))
		rc = -1;
	if (rc == 0)
		rc = mend_save(&s.setup, patch, err);
	launch_config_release(&goal);
	router_free(now);
	release(&s);
	free(text);
	return rc;
}
