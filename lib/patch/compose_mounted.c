/* Options that stand in a file which the service mounts: its script, or its --config file. */
#include <stdlib.h>

#include "base/diff.h"
#include "base/file.h"
#include "base/text.h"
#include "config/reading.h"
#include "config/server_command.h"
#include "config/word_list.h"
#include "input/bash_source.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

/* These two give a path on this machine, to be freed; or NULL. */
static char *script_path(const struct launch_config *launch)
{
	const char *name = launch_reading(launch)->starts->script_name;

	return name ? launch_config_host_path(launch, name) : NULL;
}

static char *config_path(const struct launch_config *launch)
{
	struct args args = launch_config_args(launch);
	const char *name = dialect_has(launch->dialect, "launch.yaml_config")
	                           ? args_get(&args, "--config")
	                           : NULL;
	char *path = name ? launch_config_host_path(launch, name) : NULL;

	strlist_release(&args.words);
	return path;
}

void compose_mounted_files(const struct launch_config *base, struct strlist *paths)
{
	char *found[] = { script_path(base), config_path(base) };

	for (size_t i = 0; i < ARRAY_LEN(found); i++) {
		if (found[i] && file_exists(found[i]))
			strlist_add(paths, found[i]);
		free(found[i]);
	}
}

/* The name of another service that mounts the file and names it; or NULL. */
static const char *other_user(const struct compose_project *p, const cJSON *config,
                              const char *path)
{
	const char *user = NULL;

	json_foreach(service, json_get(config, "services")) {
		char *text = json_text(service);

		json_foreach(volume, json_array(service, "volumes"))
			if (!text_equal(service->string, p->service) &&
			    text_starts(path, json_string_or(volume, "source", "-")) &&
			    strstr(text, path_base(path)))
				user = service->string;
		free(text);
	}
	return user;
}

static void drop_words(struct strlist *words, size_t start, size_t count)
{
	for (size_t i = start; i < start + count; i++)
		free(words->items[i]);
	words->count -= count;
	memmove(words->items + start, words->items + start + count,
	        (words->count - start) * sizeof(*words->items));
}

struct script_call {
	const char *name;
	bool *has_shell; /* as the user wrote it */
	char **text;
};

static bool note_shell(struct word_list *list, const void *arg)
{
	const struct script_call *call = arg;

	for (size_t i = 0, program = 0; i < list->words.count; i++) {
		if (i && text_equal(path_base(list->words.items[i]), path_base(call->name)))
			*call->has_shell |= is_shell(list->words.items[program]);
		program = *list->words.items[i] == '-' ? program : i;
	}
	return false;
}

/* Turns `bash -c TEXT NAME` back into the call of NAME. */
static bool take_text(struct word_list *list, const void *arg)
{
	const struct script_call *call = arg;
	char **words = list->words.items;

	for (size_t i = 3; i < list->words.count; i++) {
		if (text_equal(words[i - 2], "-c") &&
		    text_equal(path_base(words[i]), path_base(call->name))) {
			size_t count = *call->has_shell ? 2 : 3;

			xreplace(call->text, words[i - 1]);
			drop_words(&list->words, i - count, count);
			return true;
		}
	}
	return false;
}

/* The text that was run had $0 for BASH_SOURCE, which the unchanged lines get back. */
static void set_script(struct draft_file *file, const char *text)
{
	char *as_run = bash_source_as_zero(file->original);
	struct strlist own = diff_lines(file->original, true), old = diff_lines(as_run, true),
		       new = diff_lines(text, true);
	char *steps = diff_steps(&old, &new);
	struct buf out = { 0 };
	size_t i = 0, j = 0;

	for (const char *step = steps; *step; i += *step != '+', j += *step++ != '-')
		if (*step != '-')
			buf_adds(&out, *step == ' ' ? own.items[i] : new.items[j]);
	yaml_text_set(&file->now, buf_str(&out));
	buf_release(&out);
	free(steps);
	free(as_run);
	strlist_release(&own);
	strlist_release(&old);
	strlist_release(&new);
}

static int edit_script(struct compose_project *p, const cJSON *config,
                       const struct launch_config *base, struct launch_config *goal,
                       struct error *err)
{
	char *path = script_path(base), *text = NULL, *command = NULL;
	struct script_call call = { launch_reading(base)->starts->script_name, &(bool){ 0 },
		                    &text };
	int rc = 0;

	if (path) {
		free(word_list_edit(base->command, 0, note_shell, &call));
		command = word_list_edit(goal->command, 0, take_text, &call);
	}
	if (command && other_user(p, config, path)) {
		rc = error_setup(err, "the service '%s' also runs '%s', and would change with it",
		                 other_user(p, config, path), path);
	} else if (command) {
		set_script(draft_open(&p->draft, p->folder, path), text);
		xreplace(&goal->command, command);
	}
	free(command);
	free(text);
	free(path);
	return rc;
}

struct config_call {
	const struct args *given;
	struct strlist options; /* that the file decides */
	bool is_spelled_out;
};

/* Takes the file's options out of a list, and puts "--config FILE" where it stood. */
static bool name_config(struct word_list *list, const void *arg)
{
	const struct config_call *call = arg;
	struct args args = { call->given->dialect };
	struct strlist words = { 0 };
	bool lacks_name = call->is_spelled_out, is_changed = false;

	strlist_extend(&words, &(struct strlist){ list->words.items, list->args });
	args.words =
		(struct strlist){ list->words.items + list->args, list->words.count - list->args };
	for (struct arg one = { 0 }; args_next(&args, &one);) {
		bool is_the_files = false;

		for (size_t i = 0; i < call->options.count && one.value; i++)
			is_the_files |= args_spells(args.dialect, one.word, call->options.items[i]);
		if (!is_the_files) {
			strlist_extend(&words, &(struct strlist){ args.words.items + one.start,
			                                          one.count });
		} else if (lacks_name) {
			strlist_add(&words, "--config");
			strlist_add(&words, args_get(call->given, "--config"));
			lacks_name = false;
		}
		is_changed |= is_the_files;
	}
	strlist_release(&list->words);
	list->words = words;
	return is_changed;
}

/* The members of a mapping are set one by one, so that its layout stays. */
static void set_json(struct yaml_text *y, size_t node, const cJSON *value)
{
	if (y->nodes[node].kind != NODE_MAP || !cJSON_IsObject(value) || !value->child) {
		char *text = json_text(value);

		if (cJSON_IsString(value))
			yaml_set(y, node, value->valuestring);
		else if (!text_equal(yaml_value(y, node), text))
			yaml_replace(y, node, text);
		free(text);
		return;
	}
	json_foreach(member, value) {
		if (!yaml_own(y, node, member->string))
			yaml_insert(y, node, y->nodes[node].count, member->string, NULL);
		if (yaml_own(y, node, member->string))
			set_json(y, yaml_own(y, node, member->string), member);
	}
	for (size_t i = y->nodes[node].count; i-- > 0;)
		if (!json_get(value, y->nodes[yaml_child(y, node, i)].key))
			yaml_remove(y, yaml_child(y, node, i));
}

static void set_option(struct yaml_text *y, size_t node, const char *value)
{
	cJSON *json = json_parse(value, strlen(value), JSON_STRICT, NULL);
	char *respaced = json_respaced(text_or(yaml_value(y, node), ""), value);

	if (json && !yaml_value(y, node))
		set_json(y, node, json);
	else
		yaml_set(y, node, text_or(respaced, value));
	free(respaced);
	cJSON_Delete(json);
}

static void edit_config(struct draft_file *file, const struct launch_config *base,
                        struct launch_config *goal)
{
	struct args given = launch_config_args(base), now = launch_config_args(goal);
	struct args old = launch_config_all_args(base), new = launch_config_all_args(goal);
	struct config_call call = { &given, .is_spelled_out = !args_get(&now, "--config") };
	struct yaml_text *y = &file->now;
	size_t root = y->nodes->first;

	for (size_t i = y->nodes[root].kind == NODE_MAP ? y->nodes[root].count : 0; i-- > 0;) {
		size_t node = yaml_child(y, root, i);
		char *option = xasprintf("--%s", y->nodes[node].key);
		const char *was = args_get(&old, option), *value = args_get(&new, option);

		if (was && !value)
			yaml_remove(y, node);
		else if (was && !args_get(&given, option) && !text_equal(was, value))
			set_option(y, node, value);
		if (was && !args_get(&given, option))
			strlist_add(&call.options, option);
		free(option);
	}

	char *command = word_list_edit(goal->command, 0, name_config, &call);

	/* With none of its options left, the file is better not named at all. */
	if (command)
		xtake(&goal->command, command);
	else if (call.is_spelled_out)
		yaml_text_set(y, file->original);
	strlist_release(&call.options);
	strlist_release(&given.words);
	strlist_release(&now.words);
	strlist_release(&old.words);
	strlist_release(&new.words);
}

int compose_edit_mounted(struct compose_project *p, const cJSON *config,
                         const struct launch_config *base, struct launch_config *goal,
                         struct error *err)
{
	char *path = config_path(base);

	/* If the file is shared, the options stay spelled out in this service. */
	if (path && !other_user(p, config, path))
		edit_config(draft_open(&p->draft, p->folder, path), base, goal);
	free(path);
	return edit_script(p, config, base, goal, err);
}
