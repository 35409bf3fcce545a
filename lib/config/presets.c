/*
 * The presets of llama.cpp's router: an INI file with a section for each model, whose keys are
 * options. The router's command line outranks a section, and that outranks [*].
 */
#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/text.h"
#include "config/presets_file.h"
#include "config/router_format.h"

#define SHARED "*"
#define VARIABLE_PREFIX "LLAMA_ARG_"

static const cJSON *known(const char *key)
{
	return json_get(json_get(data_file("routers"), "presets"), key);
}

/* The long name, without dashes or "no-", of the option that a key or a word spells. To be freed.
 */
static char *option_of(const char *key, bool *is_negated)
{
	key += strspn(key, "-");

	char *dashed = xasprintf("--%s", key);
	const char *usual = json_string_or(known("keys"), key, key);

	json_foreach(option, dialect_get(dialect_named("llamacpp"), "launch.options"))
		if (data_has(json_get(option, "also"), dashed) ||
		    data_has(json_get(option, "also"), dashed + 1) ||
		    data_has(json_get(option, "variables"), key))
			usual = option->string + 2;
	free(dashed);

	char *name = xstrdup(usual +
	                     (text_starts(usual, VARIABLE_PREFIX) ? strlen(VARIABLE_PREFIX) : 0));

	for (char *p = name; *p; p++)
		*p = (char)(*p == '_' ? '-' : to_lower(*p));
	*is_negated = text_starts(name, "no-") && !data_has(known("one_way_switches"), name);
	if (*is_negated)
		xtake(&name, xstrdup(name + strlen("no-")));
	return name;
}

static bool spells(const char *key, const char *option)
{
	bool is_negated;
	char *name = option_of(key, &is_negated);
	bool same = text_equal(name, option);

	free(name);
	return same;
}

/* Options are kept by their long names, as booleans for switches and as text for the rest. */
static void set_option(cJSON *options, const char *key, const char *value)
{
	bool is_negated;
	char *name = option_of(key, &is_negated);
	bool is_switch =
		!value || is_negated || data_has(known("switches"), name) ||
		data_has(known("one_way_switches"), name) ||
		(text_is_one_of(value, "true false") && !data_has(known("not_switches"), name));

	if (!is_switch)
		json_set_string(options, name, value);
	else if (is_negated)
		json_set_bool(options, name, value && !data_has(known("true_words"), value));
	else
		json_set_bool(options, name, !value || !data_has(known("false_words"), value));
	free(name);
}

/* Of two spellings of one option, the router takes the one that sorts last. */
static void add_section(cJSON *options, const cJSON *section)
{
	struct strlist keys = { 0 };

	json_foreach(entry, section)
		strlist_add(&keys, entry->string);
	strlist_sort(&keys);
	for (size_t i = 0; i < keys.count; i++)
		set_option(options, keys.items[i], json_string(section, keys.items[i]));
	strlist_release(&keys);
}

static cJSON *options_of(const struct launch_config *launch)
{
	struct args args = launch_config_args(launch);
	cJSON *options = json_new_object();

	for (struct arg arg = { 0 }; args_next(&args, &arg);)
		if (arg.value)
			set_option(options, arg.word, arg.count > 1 ? arg.value : NULL);
	strlist_release(&args.words);
	return options;
}

static void add_words(struct buf *command, const cJSON *option)
{
	if (cJSON_IsFalse(option) && data_has(known("one_way_switches"), option->string))
		return;

	char *word = xasprintf("--%s%s", cJSON_IsFalse(option) ? "no-" : "", option->string);

	quote_argument(command, word);
	if (cJSON_IsString(option))
		quote_argument(command, option->valuestring);
	free(word);
}

static bool is_draft(const char *name)
{
	json_foreach(prefix, known("draft_prefixes"))
		if (text_starts(name, prefix->valuestring))
			return true;
	return false;
}

static bool is_weights(const char *name)
{
	return text_ends(name, ".gguf") && !data_mentions(known("projector_words"), name) &&
	       !is_draft(name);
}

static void add_folder_model(cJSON *models, const char *given, const char *folder, const char *name)
{
	char *path = path_join(folder, name), *file = NULL;
	struct strlist files = { 0 };
	cJSON *model = json_new_object();

	dir_list(path, &files);
	/* Backwards, so that the first part of a split model wins. */
	for (size_t i = files.count; i-- > 0;)
		if (is_weights(files.items[i]))
			xtake(&file, xasprintf("%s/%s/%s", given, name, files.items[i]));
		else if (is_draft(files.items[i]))
			json_set_bool(model, "has_draft", true);

	bool is_file = !file && is_weights(name);
	char *key = xstrndup(name, strlen(name) - (is_file ? strlen(".gguf") : 0));

	if (is_file)
		file = path_join(given, name);
	json_set_string(model, "file", file);
	if (file)
		json_set(models, key, model);
	else
		cJSON_Delete(model);
	strlist_release(&files);
	free(key);
	free(file);
	free(path);
}

/* The models of --models-dir by their names. NULL if there is such a folder, but out of reach. */
static cJSON *folder_models(const struct router *r)
{
	char *given = launch_config_get(&r->outer, "--models-dir");

	if (!given)
		given = launch_config_env(&r->outer, VARIABLE_PREFIX "MODELS_DIR");

	char *folder = given ? router_find(r, given) : NULL;
	cJSON *models = folder || !given ? json_new_object() : NULL;
	struct strlist names = { 0 };

	if (folder)
		dir_list(folder, &names);
	for (size_t i = 0; i < names.count; i++)
		add_folder_model(models, given, folder, names.items[i]);
	strlist_release(&names);
	free(folder);
	free(given);
	return models;
}

static bool section_sets(const cJSON *section, const char *option)
{
	json_foreach(entry, section)
		if (spells(entry->string, option))
			return true;
	return false;
}

static bool is_model(const cJSON *section)
{
	if (text_equal(section->string, known("placeholder")->valuestring))
		return section_sets(section, "model") || section_sets(section, "hf-repo");
	return !text_equal(section->string, SHARED);
}

static void list_models(const struct router *r, struct strlist *models)
{
	cJSON *in_folder = folder_models(r);

	json_foreach(section, r->file)
		if (is_model(section))
			strlist_add(models, section->string);
	json_foreach(model, in_folder)
		if (!json_get(r->file, model->string))
			strlist_add(models, model->string);
	cJSON_Delete(in_folder);
}

static bool has_alias(const cJSON *section, const char *model)
{
	struct strlist aliases = { 0 };

	json_foreach(entry, section)
		if (spells(entry->string, "alias"))
			strlist_split(&aliases, entry->valuestring, ',');

	bool has = strlist_has(&aliases, model);

	strlist_release(&aliases);
	return has;
}

/* Later builds list [org/name:ud-q4_k_m] as org/name:Q4_K_M. */
static bool is_same_quant(const char *section, const char *model)
{
	const char *tag = strrchr(model, ':');

	return tag && strlen(section) >= strlen(model) &&
	       strncmp(section, model, (size_t)(tag - model) + 1) == 0 &&
	       text_equal_nocase(section + strlen(section) - strlen(tag + 1), tag + 1);
}

/* The name of the model's section, whether or not there is one. */
static const char *section_name(const struct router *r, const char *model)
{
	json_foreach(section, json_get(r->file, model) ? NULL : r->file)
		if (is_model(section) &&
		    (has_alias(section, model) || is_same_quant(section->string, model)))
			return section->string;
	return model;
}

static char *command_of(const struct router *r, const char *name, const char *file)
{
	cJSON *options = json_new_object(), *outer = options_of(&r->outer);
	struct buf command = { 0 };

	if (file)
		json_set_string(options, "model", file);
	add_section(options, json_get(r->file, SHARED));
	add_section(options, json_get(r->file, name));
	/* A model in the download cache goes by the name of its repository. */
	if (strchr(name, '/') && !json_get(options, "model") && !json_get(options, "hf-repo"))
		json_set_string(options, "hf-repo", name);
	json_merge(options, outer);
	buf_adds(&command, "llama-server --alias");
	quote_argument(&command, name);
	json_foreach(option, options)
		if (!data_has(known("reserved"), option->string))
			add_words(&command, option);
	cJSON_Delete(options);
	cJSON_Delete(outer);
	return buf_detach(&command);
}

static int read_model(const struct router *r, const char *model, struct launch_config *launch,
                      struct error *err)
{
	const char *name = section_name(r, model);
	cJSON *in_folder = folder_models(r);
	const cJSON *found = json_get(in_folder, name), *section = json_get(r->file, name);
	bool exists = section ? is_model(section) : found || !in_folder || strchr(name, '/');

	if (exists) {
		char *command = command_of(r, name, json_string(found, "file"));

		launch_config_init(launch, CONFIG_SHELL, command);
		if (json_true(found, "has_draft"))
			launch->unread = xstrdup("the draft model in the model's folder");
		free(command);
	}
	cJSON_Delete(in_folder);
	return exists ? 0 : router_lacks_model(r, model, err);
}

/* A copy of the file, while one model's options are changed in it. */
struct draft {
	const struct router *router;
	const char *name;
	cJSON *file;
	struct router_change *change;
};

static cJSON *section_in(cJSON *file, const char *name)
{
	return json_get(file, name) ? json_get(file, name)
	                            : json_set(file, name, json_new_object());
}

static void advise(const struct draft *d, const char *section, char sign, const cJSON *entry)
{
	char *place = xasprintf("in %s, under [%s]%s", d->router->path, section,
	                        text_equal(section, SHARED) ? ", which all models share" : "");
	char *line = xasprintf("%c %s = %s", sign, entry->string, entry->valuestring);

	json_push_to(d->change->advice, place, json_new_string(line));
	free(place);
	free(line);
}

/* No section can take back what [*] sets, so the other models get it for themselves. */
static void hand_down(const struct draft *d, const char *option, const cJSON *entry)
{
	struct strlist models = { 0 };

	list_models(d->router, &models);
	for (size_t i = 0; i < models.count; i++)
		if (!text_equal(models.items[i], d->name) &&
		    !section_sets(json_get(d->router->file, models.items[i]), option))
			json_set_string(section_in(d->file, models.items[i]), entry->string,
			                entry->valuestring);
	strlist_release(&models);
}

/* Returns the key by which the section had the option, or else its name. To be freed. */
static char *remove_option(const struct draft *d, const char *name, const char *option)
{
	cJSON *section = json_get(d->file, name);
	char *key = xstrdup(option);

	json_foreach_safe(entry, section) {
		if (!spells(entry->string, option))
			continue;
		advise(d, name, '-', entry);
		if (text_equal(name, SHARED))
			hand_down(d, option, entry);
		xreplace(&key, entry->string);
		json_delete(section, entry);
	}
	return key;
}

static void drop_from_router(const struct draft *d, const char *option)
{
	struct args args = launch_config_args(&d->router->outer);

	for (struct arg arg = { 0 }; args_next(&args, &arg);)
		if (arg.value && spells(arg.word, option))
			strlist_addf(&d->change->edits, "drop-args:%s", arg.word);
	strlist_release(&args.words);
}

static void drop(const struct draft *d, const char *option)
{
	drop_from_router(d, option);
	free(remove_option(d, d->name, option));
	free(remove_option(d, SHARED, option));
}

static int set(const struct draft *d, const cJSON *option, const cJSON *outer, struct error *err)
{
	const char *name = option->string, *value = cJSON_IsString(option) ? option->valuestring
	                                            : cJSON_IsTrue(option) ? "true"
	                                                                   : "false";

	if (data_has(known("reserved"), name))
		return error_setup(err, "the router sets --%s for its models itself", name);
	if (d->file && !json_get(outer, name) && presets_can_hold(value)) {
		char *own_key = remove_option(d, d->name, name);
		const char *key = cJSON_IsString(option) ? own_key : name;

		advise(d, d->name, '+',
		       json_set(section_in(d->file, d->name), key, json_new_string(value)));
		free(own_key);
		return 0;
	}
	if (text_is_one_of(name, "model hf-repo mmproj"))
		return error_setup(err,
		                   "only presets can give one model of a router another --%s; "
		                   "start it with --models-preset",
		                   name);

	struct buf words = { 0 };

	add_words(&words, option);
	if (words.len)
		strlist_addf(&d->change->edits, "args:%s", words.data);
	buf_release(&words);
	return 0;
}

static int change_model(const struct router *r, const char *model,
                        const struct launch_config *before, const struct launch_config *after,
                        struct router_change *change, struct error *err)
{
	struct draft d = { r, section_name(r, model), r->file ? json_copy(r->file) : NULL, change };
	cJSON *old = options_of(before), *new = options_of(after), *outer = options_of(&r->outer);
	int rc = 0;

	json_foreach(option, old)
		if (!json_get(new, option->string))
			drop(&d, option->string);
	json_foreach(option, new)
		if (rc == 0 && !json_equal(option, json_get(old, option->string)))
			rc = set(&d, option, outer, err);
	/* Presets hold no variables. */
	json_foreach(variable, after->env)
		if (cJSON_IsString(variable))
			strlist_addf(&change->edits, "env:%s=%s", variable->string,
			             variable->valuestring);
		else
			strlist_addf(&change->edits, "unset-env:%s", variable->string);
	if (json_first(change->advice))
		presets_write(&change->file, d.file);
	cJSON_Delete(d.file);
	cJSON_Delete(old);
	cJSON_Delete(new);
	cJSON_Delete(outer);
	return rc;
}

const struct router_format presets_format = {
	.option = "--models-preset",
	.variable = VARIABLE_PREFIX "MODELS_PRESET",
	.parse = presets_parse,
	.models = list_models,
	.read = read_model,
	.change = change_model,
};
