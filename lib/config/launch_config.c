#include "config/launch_config.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"
#include "config/server_command.h"

#define IN_DOUBT "$(...)" /* for a value that depends on what a script finds when it runs */

void launch_config_guess_dialect(struct launch_config *launch)
{
	const struct server_start *start = launch_reading(launch)->starts;
	char *args = strlist_join(&start->args, " ");
	const struct dialect *guesses[] = { start->dialect, options_dialect(args),
		                            options_dialect(launch->command), dialect_generic() };

	for (size_t i = ARRAY_LEN(guesses); i-- > 0;)
		launch->dialect = guesses[i] ? guesses[i] : launch->dialect;
	free(args);
}

void launch_config_init(struct launch_config *launch, enum launch_config_kind kind,
                        const char *command)
{
	*launch = (struct launch_config){
		.kind = kind,
		.command = xstrdup(command ? command : UNSEEN_PROGRAM),
		.env = json_new_object(),
		.volumes = json_new_array(),
	};
	launch_config_guess_dialect(launch);
	command_note_secrets(launch->command);
}

void launch_config_copy(struct launch_config *to, const struct launch_config *from)
{
	*to = *from;
	to->reading = NULL;
	to->command = xstrdup(from->command);
	to->env = json_copy(from->env);
	to->image = xstrdup(from->image);
	to->volumes = json_copy(from->volumes);
	to->template = xstrdup(from->template);
	to->folder = xstrdup(from->folder);
	to->script = xstrdup(from->script);
	to->inherited = from->inherited ? json_copy(from->inherited) : NULL;
	to->version = xstrdup(from->version);
	to->unread = xstrdup(from->unread);
	to->seen = (struct strlist){ 0 };
	strlist_extend(&to->seen, &from->seen);
	to->overruled = (struct strlist){ 0 };
	strlist_extend(&to->overruled, &from->overruled);
}

void launch_config_release(struct launch_config *launch)
{
	reading_free(launch->reading);
	free(launch->command);
	cJSON_Delete(launch->env);
	free(launch->image);
	cJSON_Delete(launch->volumes);
	free(launch->template);
	free(launch->folder);
	free(launch->script);
	cJSON_Delete(launch->inherited);
	free(launch->version);
	free(launch->unread);
	strlist_release(&launch->seen);
	strlist_release(&launch->overruled);
	*launch = (struct launch_config){ 0 };
}

/* All that is given for an option, as one text. To be freed. */
static char *option_text(const struct launch_config *launch, const struct server_start *start,
                         const char *option)
{
	struct args args = { launch->dialect, start->args };
	struct buf text = { 0 };

	for (struct arg arg = { 0 }; args_next(&args, &arg);)
		if (args_spells(launch->dialect, arg.word, option))
			buf_addf(&text, "%s\n", arg.value);
	return buf_detach(&text);
}

bool launch_config_doubts(const struct launch_config *launch, const char *option)
{
	const struct reading *reading = launch_reading(launch);
	bool differs = false;

	for (size_t i = 1; i < reading->count && !launch->seen_in; i++) {
		char *usual = option_text(launch, reading->starts, option);
		char *other = option_text(launch, &reading->starts[i], option);

		differs |= !text_equal(usual, other);
		free(usual);
		free(other);
	}
	return differs;
}

static bool always_has(const struct launch_config *launch, const char *option)
{
	const struct reading *reading = launch_reading(launch);
	bool has = true;

	for (size_t i = 0; i < reading->count; i++)
		has &= args_get(&(struct args){ launch->dialect, reading->starts[i].args },
		                option) != NULL;
	return has;
}

struct args launch_config_args(const struct launch_config *launch)
{
	const struct reading *reading = launch_reading(launch);
	struct args usual = { launch->dialect, reading->starts->args }, args = { launch->dialect };

	if (launch->seen_in || reading->count == 1) {
		strlist_extend(&args.words, launch->seen_in ? &launch->seen : &usual.words);
		return args;
	}
	for (struct arg arg = { 0 }; args_next(&usual, &arg);) {
		if (!arg.value || !launch_config_doubts(launch, arg.word)) {
			strlist_extend(
				&args.words,
				&(struct strlist){ usual.words.items + arg.start, arg.count });
		} else if (always_has(launch, arg.word)) {
			strlist_take(&args.words, xstrndup(arg.word, strcspn(arg.word, "=")));
			strlist_add(&args.words, IN_DOUBT);
		}
	}
	return args;
}

const char *launch_config_obstacle(const struct launch_config *launch)
{
	return launch_reading(launch)->starts_several
	               ? "it starts several servers; keep only the one under test"
	               : command_obstacle(launch->command);
}

const char *launch_config_image(const struct launch_config *launch)
{
	return launch_reading(launch)->starts->image;
}

const char *launch_config_program(const struct launch_config *launch)
{
	const struct server_start *start = launch_reading(launch)->starts;

	return start->is_direct ? start->program : NULL;
}

const char *mount_target(const char *mount)
{
	const char *colon = strstr(mount, ":/");

	return colon ? colon + 1 : "";
}

bool mount_is_bind(const char *mount)
{
	return is_among(*mount, "/.~$");
}

/* Python takes modules from there first, and runs any sitecustomize.py among them. */
static bool is_on_python_path(const struct server_start *start, const char *path)
{
	struct strlist folders = { 0 };
	bool is = false;

	strlist_split(&folders, json_string_or(start->env, "PYTHONPATH", ""), ':');
	for (size_t i = 0; i < folders.count && !is; i++) {
		size_t len = strlen(folders.items[i]) - text_ends(folders.items[i], "/");

		is = len && !strncmp(path, folders.items[i], len) &&
		     (!path[len] || path[len] == '/');
	}
	strlist_release(&folders);
	return is;
}

/* Tuning tables and downloaded kernels live among the code. */
static bool is_patch(const struct server_start *start, const char *mount)
{
	const char *target = mount_target(mount);

	return mount_is_bind(mount) &&
	       (path_is_server_code(target) || is_on_python_path(start, target)) &&
	       !text_ends(target, ".json") && !text_mentions(target, "fused_moe/configs|cubin");
}

void launch_config_patches(const struct launch_config *launch, struct strlist *mounts,
                           struct strlist *commands)
{
	const struct server_start *start = launch_reading(launch)->starts;

	for (size_t i = 0; i < start->mounts.count; i++)
		if (is_patch(start, start->mounts.items[i]))
			strlist_add(mounts, start->mounts.items[i]);
	strlist_extend(commands, &start->patches);
}

char *launch_config_env(const struct launch_config *launch, const char *name)
{
	const struct reading *reading = launch_reading(launch);
	const char *value = json_string(reading->starts->env, name);

	for (size_t i = 1; i < reading->count; i++) {
		const char *other = json_string(reading->starts[i].env, name);

		if ((value || other) && !text_equal(value, other))
			return xstrdup(IN_DOUBT);
	}
	return xstrdup(value);
}

char *launch_config_host_path(const struct launch_config *launch, const char *path)
{
	char *found = start_host_path(launch_reading(launch)->starts, path);
	char *here = path_absolute(path);
	/* A container whose folder is not known may well have been given the user's own. */
	bool is_here = found ? text_equal(found, here)
	                     : !launch_config_has_own_container(launch) && *path != '/';

	if (is_here)
		xreplace(&found, path);
	free(here);
	return found;
}

char *launch_config_get(const struct launch_config *launch, const char *option)
{
	if (*option != '-')
		return launch_config_env(launch, option);

	struct args args = launch_config_all_args(launch);
	struct strlist variables = { 0 };
	const char *given = args_get(&args, option);
	char *value = xstrdup(given);

	args_variables(launch->dialect, option, &variables);
	for (size_t i = 0; i < variables.count && !value; i++)
		value = launch_config_env(launch, variables.items[i]);
	strlist_release(&variables);
	strlist_release(&args.words);
	return value;
}

bool launch_config_has(const struct launch_config *launch, const char *option)
{
	char *value = launch_config_get(launch, option);
	bool has = value != NULL;

	free(value);
	return has;
}

cJSON *launch_config_get_json(const struct launch_config *launch, const char *option)
{
	struct args args = launch_config_all_args(launch);
	cJSON *json = args_get_json(&args, option);
	char *text = json ? NULL : launch_config_get(launch, option);

	if (text)
		json = json_parse(text, strlen(text), JSON_STRICT, NULL);
	free(text);
	strlist_release(&args.words);
	return json;
}

/* The value of the first option that is set, of those that any server has under this key. */
static char *get_any(const struct launch_config *launch, const char *key)
{
	char *value = NULL;

	json_foreach(option, dialects_gather(key))
		if (!value)
			value = launch_config_get(launch, option->valuestring);
	return value;
}

char *launch_config_model(const struct launch_config *launch)
{
	struct args args = launch_config_args(launch);
	char *model = get_any(launch, "launch.model_options");

	if (!model && args.words.count && args.words.items[0][0] != '-')
		model = xstrdup(args.words.items[0]);
	strlist_release(&args.words);
	return model;
}

bool launch_config_has_draft_model(const struct launch_config *launch)
{
	cJSON *file = launch_config_get_json(launch, "--speculative-config");
	char *draft = get_any(launch, "launch.draft_options");
	bool has = draft || (json_string(file, "model") &&
	                     !text_equal(json_string(file, "method"), "ngram"));

	free(draft);
	cJSON_Delete(file);
	return has;
}

bool path_is_server_code(const char *path)
{
	json_foreach(place, dialects_gather("launch.code"))
		if (text_starts(path, json_string_or(place, "under", "")) &&
		    data_mentions(json_get(place, "any"), path))
			return true;
	return false;
}

int launch_config_port(const struct launch_config *launch)
{
	const char *address = dialect_setting(launch->dialect, "address");
	char *text = launch_config_get(launch, address ? address : "--port"), *end = NULL;
	const char *colon = address && text ? strrchr(text, ':') : NULL;
	const char *digits = colon ? colon + 1 : address ? NULL : text;
	long usual = launch->dialect->is_generic ? 0 : launch->dialect->port;
	long port = digits ? strtol(digits, &end, 10) : usual;

	if ((end && *end) || port > UINT16_MAX ||
	    (!text &&
	     (launch_config_doubts(launch, "--port") || launch_reading(launch)->is_as_typed)))
		port = 0;
	free(text);
	return (int)MAX(port, 0);
}

static int host_port(const struct launch_config *launch, int port)
{
	const struct strlist *words = &launch_reading(launch)->starts->run_options;
	int published = 0;

	for (struct run_option option = { 0 }; !published && run_option_next(words, 0, &option);)
		published = docker_run_host_port(&option, port);
	return published ? published : port;
}

char *launch_config_url(const struct launch_config *launch)
{
	char *host = launch_config_get(launch, "--host");
	int inside = launch_config_port(launch), port = host_port(launch, inside);
	bool anywhere =
		!host || port != inside || text_is_one_of(host, "0.0.0.0 ::") || strchr(host, '$');
	char *tls = get_any(launch, "launch.tls_options");
	bool bracketed = !anywhere && strchr(host, ':');
	char *url =
		port > 0 ? xasprintf("http%s://%s%s%s:%d/v1", tls ? "s" : "", bracketed ? "[" : "",
	                             anywhere ? "127.0.0.1" : host, bracketed ? "]" : "", port)
			 : NULL;

	free(tls);
	free(host);
	return url;
}
