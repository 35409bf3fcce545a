#include "config/router_format.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/command.h"
#include "config/edit.h"
#include "config/reading.h"
#include "server/router.h"

#define IMAGE_FOLDER "/app" /* in which both routers' images run */

static const struct router_format *format_of(const struct launch_config *launch)
{
	const struct dialect *dialect = launch->dialect;

	if (dialect == dialect_llama_swap())
		return &swap_format;
	if (!dialect->is_generic && dialect != dialect_named("llamacpp"))
		return NULL;

	bool routes = !launch_config_has(launch, "--model") &&
	              !launch_config_has(launch, "--hf-repo") &&
	              (launch_config_has(launch, presets_format.option) ||
	               launch_config_has(launch, presets_format.variable) ||
	               launch_config_has(launch, "--models-dir") ||
	               launch_config_has(launch, "LLAMA_ARG_MODELS_DIR"));

	return routes ? &presets_format : NULL;
}

bool launch_starts_router(const struct launch_config *launch)
{
	return format_of(launch) != NULL;
}

bool router_is_in_container(const struct router *r)
{
	return launch_reading(&r->outer)->starts->in_container;
}

static char *under(const char *folder, const char *path)
{
	return folder && *path != '/' ? path_join(folder, path) : xstrdup(path);
}

static bool is_there(const char *path)
{
	return file_exists(path) || dir_exists(path);
}

char *router_find(const struct router *r, const char *given)
{
	bool lacks_folder = router_is_in_container(r) && !launch_reading(&r->outer)->starts->folder;
	char *whole = under(lacks_folder ? IMAGE_FOLDER : NULL, given);
	char *found = launch_config_host_path(&r->outer, whole);

	/* A script that does not change to its own folder is often run from there. */
	if (found && !is_there(found) && r->outer.script) {
		char *folder = path_dir(r->outer.script);

		xtake(&found, under(folder, whole));
		free(folder);
	}
	if (found && !is_there(found))
		xtake(&found, NULL);
	free(whole);
	return found;
}

static char *given_file(const struct router *r)
{
	char *given = launch_config_get(&r->outer, r->format->option);

	if (!given && r->format->variable)
		return launch_config_env(&r->outer, r->format->variable);
	return given ? given : xstrdup(dialect_text(dialect_llama_swap(), "default_file"));
}

static int read_file(struct router *r, struct error *err)
{
	struct buf text = { 0 };

	r->path = router_find(r, r->given);
	if (!r->path)
		return error_setup(err, "the router's file '%s' %s", r->given,
		                   router_is_in_container(r)
		                           ? "is not mounted from a file or folder of this machine"
		                           : "cannot be found");

	struct doc doc = { r->path, err, DOC_FOR_PYYAML };

	if (doc_read(&doc, &text) == 0)
		r->file = r->format->parse(&doc, buf_str(&text));
	else
		err->kind = ERROR_SETUP;
	buf_release(&text);
	return r->file ? 0 : -1;
}

struct router *router_open(const struct launch_config *outer, struct error *err)
{
	struct router *r = xcalloc(1, sizeof(*r));

	r->format = format_of(outer);
	launch_config_copy(&r->outer, outer);
	r->given = r->format ? given_file(r) : NULL;
	if (!r->format)
		error_input(err, "the command starts no router");
	else if (!r->given || read_file(r, err) == 0)
		return r;
	router_free(r);
	return NULL;
}

static struct router *open_text(enum router_kind kind, const char *path, const char *text,
                                struct error *err)
{
	struct router *r = xcalloc(1, sizeof(*r));

	r->format = kind == ROUTER_SWAP ? &swap_format : &presets_format;
	launch_config_init(&r->outer, CONFIG_UNSEEN, NULL);
	r->path = xstrdup(path);
	r->file = r->format->parse(&(struct doc){ path, err, DOC_FOR_PYYAML }, text);
	if (r->file)
		return r;
	router_free(r);
	return NULL;
}

struct router *router_with_text(const struct router *r, const char *text, struct error *err)
{
	struct router *copy = open_text(router_kind_of(r), r->path, text, err);

	if (copy) {
		launch_config_release(&copy->outer);
		launch_config_copy(&copy->outer, &r->outer);
	}
	return copy;
}

enum router_kind router_kind_of(const struct router *r)
{
	return r->format == &swap_format ? ROUTER_SWAP : ROUTER_PRESETS;
}

const cJSON *router_tree(const struct router *r)
{
	return r->file;
}

void router_free(struct router *r)
{
	if (!r)
		return;
	launch_config_release(&r->outer);
	free(r->given);
	free(r->path);
	cJSON_Delete(r->file);
	free(r);
}

const char *router_path(const struct router *r)
{
	return r->path;
}

void router_models(const struct router *r, struct strlist *models)
{
	r->format->models(r, models);
}

int router_lacks_model(const struct router *r, const char *model, struct error *err)
{
	struct strlist models = { 0 };
	struct buf hint = { 0 };

	router_models(r, &models);
	text_suggest(&hint, model, &models);

	char *names = strlist_join(&models, ", ");

	error_setup(err, "%s has no model '%s'%s%s%s", text_or(r->path, "the router"), model,
	            *names ? "; choose with --model from: " : "", names, buf_str(&hint));
	free(names);
	buf_release(&hint);
	strlist_release(&models);
	return -1;
}

int router_read(const struct router *r, const char *model, struct launch_config *launch,
                struct error *err)
{
	*launch = (struct launch_config){ 0 };
	if (r->format->read(r, model, launch, err) < 0)
		return -1;

	/* A model server inherits the router's surroundings. */
	const struct server_start *outer = launch_reading(&r->outer)->starts;

	launch->image = launch_config_image(launch) ? NULL : xstrdup(outer->image);
	launch->folder = xstrdup(outer->folder);
	launch->inherited = json_copy(outer->env);
	for (size_t i = 0; i < outer->mounts.count; i++) {
		const char *mount = outer->mounts.items[i], *target = mount_target(mount);
		cJSON *volume = json_push(launch->volumes, json_new_object());
		char *source = xstrndup(mount, strlen(mount) - strlen(target) - (*target != '\0'));

		json_set_string(volume, "source", source);
		json_set_string(volume, "target", target);
		free(source);
	}
	if (!launch->unread && !text_equal(r->outer.unread, ROUTER_UNREAD))
		launch->unread = xstrdup(r->outer.unread);
	return 0;
}

int router_file_models(enum router_kind kind, const char *path, const char *text,
                       struct strlist *models, struct error *err)
{
	struct router *r = open_text(kind, path, text, err);
	int rc = r ? 0 : -1;

	if (r)
		router_models(r, models);
	router_free(r);
	return rc;
}

int router_file_read(struct launch_config *launch, enum router_kind kind, const char *path,
                     const char *text, const char *model, struct error *err)
{
	*launch = (struct launch_config){ 0 };

	struct router *r = open_text(kind, path, text, err);
	int rc = !r      ? -1
	         : model ? router_read(r, model, launch, err)
	                 : error_input(err,
	                               "%s names no model; give the command that starts the "
	                               "router with it",
	                               path);

	router_free(r);
	return rc;
}

/* Presets name no program, so another command can only be the router's. */
static bool replaces_router(const struct router *r, const struct strlist *edits)
{
	for (size_t i = 0; i < edits->count; i++)
		if (text_starts(edits->items[i], "command:") &&
		    (r->format == &presets_format ||
		     command_dialect(edits->items[i] + strlen("command:")) == r->outer.dialect))
			return true;
	return false;
}

static bool is_for_container(const char *edit)
{
	return text_starts(edit, "image:") || text_starts(edit, "volume:") ||
	       text_starts(edit, "drop-volume:") || text_starts(edit, "drop-command:");
}

int router_change(const struct router *r, const char *model, const struct strlist *edits,
                  struct router_change *change, struct error *err)
{
	bool is_replaced = replaces_router(r, edits);
	struct launch_config before, after = { 0 };
	struct strlist own = { 0 };
	int rc = router_read(r, model, &before, err);

	*change = (struct router_change){ .advice = json_new_object() };
	for (size_t i = 0; i < edits->count; i++)
		if (is_replaced || (before.image && is_for_container(edits->items[i])))
			strlist_add(&change->edits, edits->items[i]);
		else if (edit_needs_restart(edits->items[i]))
			strlist_add(&own, edits->items[i]);

	if (rc == 0 && own.count) {
		launch_config_copy(&after, &before);
		rc = edits_apply(&own, &after, err) < 0
		             ? -1
		             : r->format->change(r, model, &before, &after, change, err);
	}
	launch_config_release(&before);
	launch_config_release(&after);
	strlist_release(&own);
	return rc;
}

void router_change_release(struct router_change *change)
{
	buf_release(&change->file);
	strlist_release(&change->edits);
	cJSON_Delete(change->advice);
}

void router_change_lines(const struct router_change *change, struct strlist *lines)
{
	struct strlist edits = { 0 };

	json_foreach(place, change->advice) {
		strlist_addf(lines, "# %s:", place->string);
		json_strings(place, lines);
	}
	strlist_extend(&edits, &change->edits);
	edits_cut_scripts(&edits);

	char *rest = edits_describe(&edits);

	if (*rest)
		strlist_addf(lines, "# where the router itself is started, for all models: %s",
		             rest);
	free(rest);
	strlist_release(&edits);
}

char *router_edit_for_copy(const struct router *r, const char *copy)
{
	struct args args = launch_config_args(&r->outer);
	struct buf edit = { 0 };

	/* An image's entrypoint may name the file, so the copy takes its very place. */
	if (router_is_in_container(r)) {
		char *inside = under(IMAGE_FOLDER, r->given);

		buf_addf(&edit, "volume:%s:%s:ro", copy, inside);
		free(inside);
	} else if (r->format->variable && !args_get(&args, r->format->option)) {
		buf_addf(&edit, "env:%s=%s", r->format->variable, copy);
	} else {
		buf_addf(&edit, "args:%s", r->format->option);
		quote_argument(&edit, copy);
	}
	strlist_release(&args.words);
	return buf_detach(&edit);
}

bool router_seen_args(const struct server *s, const struct endpoint *e, struct strlist *args)
{
	struct strlist words = { 0 };
	struct buf command = { 0 };

	if (s->router)
		router_command(s, e, &words);
	for (size_t i = 0; i < words.count; i++)
		quote_argument(&command, words.items[i]);
	command_note_secrets(buf_str(&command));

	/* A script's arguments are not those of the server that it starts. */
	bool is_seen = command_dialect(buf_str(&command)) != NULL;

	if (is_seen)
		command_args(command.data, args);
	buf_release(&command);
	strlist_release(&words);
	return is_seen;
}
