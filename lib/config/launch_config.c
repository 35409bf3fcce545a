#include "config/launch_config.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "input/doc.h"
#include "input/script.h"

static bool runs_llama_swap(const char *command)
{
	const cJSON *programs = dialect_get(dialect_llama_swap(), "launch.programs");
	struct strlist words = { 0 };
	bool runs = false;

	script_words(command, &words);
	for (size_t i = 0; i < words.count; i++)
		runs |= data_has(programs, path_base(words.items[i])) &&
		        (i + 1 == words.count || words.items[i + 1][0] == '-');
	strlist_release(&words);
	return runs;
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
	launch->dialect = command_dialect(launch->command);
	if (!launch->dialect && runs_llama_swap(launch->command))
		launch->dialect = dialect_llama_swap();
	if (!launch->dialect)
		launch->dialect = options_dialect(launch->command);
	if (!launch->dialect)
		launch->dialect = dialect_generic();
	command_note_secrets(launch->command);
}

void launch_config_copy(struct launch_config *to, const struct launch_config *from)
{
	*to = *from;
	to->command = xstrdup(from->command);
	to->env = json_copy(from->env);
	to->image = xstrdup(from->image);
	to->volumes = json_copy(from->volumes);
	to->template = xstrdup(from->template);
	to->folder = xstrdup(from->folder);
	to->script = xstrdup(from->script);
	to->inherited = from->inherited ? json_copy(from->inherited) : NULL;
	to->unread = xstrdup(from->unread);
	to->seen = (struct strlist){ 0 };
	strlist_extend(&to->seen, &from->seen);
	to->overruled = (struct strlist){ 0 };
	strlist_extend(&to->overruled, &from->overruled);
}

void launch_config_release(struct launch_config *launch)
{
	free(launch->command);
	cJSON_Delete(launch->env);
	free(launch->image);
	cJSON_Delete(launch->volumes);
	free(launch->template);
	free(launch->folder);
	free(launch->script);
	cJSON_Delete(launch->inherited);
	free(launch->unread);
	strlist_release(&launch->seen);
	strlist_release(&launch->overruled);
	*launch = (struct launch_config){ 0 };
}

struct args launch_config_args(const struct launch_config *launch)
{
	struct args args = { launch->dialect };

	if (launch->seen_in)
		strlist_extend(&args.words, &launch->seen);
	else
		command_args(launch->command, &args.words);
	return args;
}

/* The value of $NAME, ${NAME}, ${NAME:-default} or ~/path; anything else stays as it is. */
static char *expand(const struct launch_config *launch, const char *word, bool follow)
{
	if (text_starts(word, "~/") && getenv("HOME"))
		return xasprintf("%s%s", getenv("HOME"), word + 1);
	if (*word != '$')
		return xstrdup(word);

	bool braced = word[1] == '{';
	const char *start = word + 1 + braced, *end = start;

	while (is_alnum(*end) || *end == '_')
		end++;

	char *name = xstrndup(start, (size_t)(end - start));
	char *assigned = follow ? command_env(launch->command, name) : NULL;
	const char *outer =
		launch_config_has_own_env(launch) ? json_string(launch->env, name) : getenv(name);
	char *value = assigned ? expand(launch, assigned, false)
	                       : xstrdup(outer && *outer ? outer : NULL);
	const char *rest = braced ? end + strcspn(end, "}") : end;

	if (!value && braced && text_starts(end, ":-"))
		value = xstrndup(end + 2, (size_t)(rest - end) - 2);

	char *whole = value ? xasprintf("%s%s", value, rest + (braced && *rest)) : xstrdup(word);

	free(value);
	free(assigned);
	free(name);
	return whole;
}

char *launch_config_host_path(const struct launch_config *launch, const char *path)
{
	char *found = xstrdup(launch->kind == CONFIG_COMPOSE ? NULL : path);
	struct strlist mounts = { 0 };
	size_t longest = 0;

	command_mounts(launch->command, &mounts);
	json_foreach(volume, launch->volumes)
		strlist_addf(&mounts, "%s:%s", json_string_or(volume, "source", ""),
		             json_string_or(volume, "target", ""));
	for (size_t i = 0; i < mounts.count; i++) {
		const char *mount = mounts.items[i], *colon = strstr(mount, ":/");
		size_t len = colon ? strcspn(colon + 1, ":") : 0;

		if (len > longest && strncmp(path, colon + 1, len) == 0 &&
		    (!path[len] || path[len] == '/')) {
			longest = len;
			xtake(&found, xasprintf("%.*s%s", (int)(colon - mount), mount, path + len));
		}
	}

	char *expanded = found ? expand(launch, found, true) : NULL;

	strlist_release(&mounts);
	free(found);
	return expanded;
}

static char *scalar_text(const cJSON *value)
{
	return value->valuestring ? xstrdup(value->valuestring) : json_text(value);
}

/* As vLLM and SGLang read such a file: true is a switch, and false is left out. */
static void add_file_entry(struct strlist *words, const cJSON *entry)
{
	if (doc_truth(entry) == 0 || cJSON_IsNull(entry))
		return;
	strlist_addf(words, "--%s", entry->string);
	if (cJSON_IsObject(entry))
		strlist_take(words, json_text(entry));
	else if (doc_truth(entry) < 0 && !cJSON_IsArray(entry))
		strlist_take(words, scalar_text(entry));
	json_foreach(item, cJSON_IsArray(entry) ? entry : NULL)
		strlist_take(words, scalar_text(item));
}

/* A file that is not on this machine gives NULL, and is no error. */
static int load_file(const struct launch_config *launch, const char *given, cJSON **file,
                     struct error *err)
{
	char *path = given ? launch_config_host_path(launch, given) : NULL;
	struct doc doc = { path, err, DOC_FOR_PYYAML };
	struct buf text = { 0 };
	bool exists = path && file_exists(path);

	*file = exists && doc_read(&doc, &text) == 0
	                ? doc_parse_yaml(&doc, buf_str(&text), text.len)
	                : NULL;
	buf_release(&text);
	free(path);
	return exists && !*file ? -1 : 0;
}

static cJSON *read_file(const struct launch_config *launch, const char *given)
{
	struct error checked_already;
	cJSON *file;

	load_file(launch, given, &file, &checked_already);
	return file;
}

/* The --config file's first key that turns off a default; one of keys, unless that is NULL. */
static char *first_false(const struct launch_config *launch, const char *keys)
{
	const cJSON *defaults = dialect_get(launch->dialect, "launch.on_by_default");
	struct args args = launch_config_args(launch);
	cJSON *file = defaults ? read_file(launch, args_get(&args, "--config")) : NULL;
	char *key = NULL;

	json_foreach(entry, cJSON_IsObject(file) ? file : NULL)
		if (!key && doc_truth(entry) == 0 && data_has(defaults, entry->string) &&
		    (!keys || text_is_one_of(entry->string, keys)))
			key = xstrdup(entry->string);
	cJSON_Delete(file);
	strlist_release(&args.words);
	return key;
}

char *launch_config_file_denial(const struct launch_config *launch)
{
	return first_false(launch, NULL);
}

bool launch_config_file_denies_caching(const struct launch_config *launch)
{
	char *key = first_false(launch, "enable-prefix-caching enable_prefix_caching");
	bool denies = key != NULL;

	free(key);
	return denies;
}

int launch_config_check_file(const struct launch_config *launch, struct error *err)
{
	/* Another program's --config need not be YAML. */
	bool is_yaml = dialect_has(launch->dialect, "launch.yaml_config");
	struct args args = launch_config_args(launch);
	cJSON *file;
	int rc = load_file(launch, is_yaml ? args_get(&args, "--config") : NULL, &file, err);

	cJSON_Delete(file);
	strlist_release(&args.words);
	return rc;
}

struct args launch_config_all_args(const struct launch_config *launch)
{
	struct args given = launch_config_args(launch), all = { launch->dialect };
	bool has_positional = given.words.count && given.words.items[0][0] != '-';

	for (struct arg arg = { 0 }; args_next(&given, &arg);) {
		cJSON *file = launch->dialect != dialect_llama_swap() &&
		                              args_spells(launch->dialect, arg.word, "--config")
		                      ? read_file(launch, arg.value)
		                      : NULL;

		if (!cJSON_IsObject(file))
			strlist_extend(&all.words, &(struct strlist){ given.words.items + arg.start,
			                                              arg.count });
		json_foreach(entry, cJSON_IsObject(file) ? file : NULL) {
			char *option = xasprintf("--%s", entry->string),
			     *negated = xasprintf("--no-%s", entry->string);

			/* The command line outranks the file. */
			if (!args_get(&given, option) && !args_get(&given, negated) &&
			    !(has_positional && text_equal(option, "--model")))
				add_file_entry(&all.words, entry);
			free(option);
			free(negated);
		}
		cJSON_Delete(file);
	}
	strlist_release(&given.words);
	return all;
}

char *launch_config_env(const struct launch_config *launch, const char *name)
{
	const cJSON *own = json_get(launch->env, name);

	/* Outside compose, env holds qwendiag's changes, which outrank a default in the script. */
	if (cJSON_IsNull(own) || (own && !launch_config_has_own_env(launch)))
		return xstrdup(cJSON_GetStringValue(own));

	char *assigned = command_env(launch->command, name);
	const char *outer = launch->kind != CONFIG_SHELL ? json_string(launch->env, name)
	                    : launch->inherited          ? json_string(launch->inherited, name)
	                                                 : getenv(name);
	char *value = assigned ? expand(launch, assigned, false) : xstrdup(outer);

	free(assigned);
	return value;
}

char *launch_config_get(const struct launch_config *launch, const char *option)
{
	if (*option != '-')
		return launch_config_env(launch, option);

	struct args args = launch_config_all_args(launch);
	struct strlist variables = { 0 };
	const char *given = args_get(&args, option);
	char *value = given ? expand(launch, given, true) : NULL;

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

	if ((end && *end) || port > UINT16_MAX || (!text && launch_config_hides(launch, "--port")))
		port = 0;
	free(text);
	return (int)MAX(port, 0);
}

char *launch_config_url(const struct launch_config *launch)
{
	char *host = launch_config_get(launch, "--host");
	int inside = launch_config_port(launch), port = command_host_port(launch->command, inside);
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

/* ${NAME:+--option} counts only while NAME is set. */
static bool word_gives(const struct launch_config *launch, const char *word, const char *option)
{
	const char *plus = text_starts(word, "${") ? strstr(word, ":+") : NULL;

	if (!plus)
		return args_spells(launch->dialect, word, option);

	char *name = xstrndup(word + 2, (size_t)(plus - word) - 2),
	     *value = launch_config_env(launch, name);
	char *given = xstrndup(plus + 2, strcspn(plus + 2, " }"));
	bool gives = value && *value && args_spells(launch->dialect, given, option);

	free(given);
	free(value);
	free(name);
	return gives;
}

/* Counts the words that spell the option; in arrays and quoted scripts too, but not in messages. */
static size_t count_mentions(const struct launch_config *launch, const char *text,
                             const char *option)
{
	struct script script = script_read(text);
	bool is_message = false;
	size_t count = 0;

	for (size_t i = 0; i < script.count; i++) {
		const struct shell_token *token = &script.tokens[i];
		const char *word = token->value + assignment_name(token->value);

		word += word > token->value;
		is_message = token->kind != TOKEN_BREAK && (is_message || text_equal(word, "echo"));
		if (!is_message)
			count += token_holds_words(token) ? count_mentions(launch, word, option)
			                                  : word_gives(launch, word, option);
	}
	script_release(&script);
	return count;
}

bool launch_config_hides(const struct launch_config *launch, const char *option)
{
	struct args args = launch_config_args(launch);
	bool hides = count_mentions(launch, launch->command, option) > args_drop(&args, option);

	strlist_release(&args.words);
	return hides;
}

int type_bits(const char *type)
{
	if (text_mentions(type, "fp4|int4|q4_|q5_|quant"))
		return 4;
	if (text_mentions(type, "fp8|int8|q8_"))
		return 8;
	return text_is_one_of(type, "f32 float float32") ? 32 : 16;
}

static void list_parts(const struct launch_config *launch, const struct launch_config *other,
                       struct strlist *parts)
{
	struct args args = launch_config_args(launch);

	if (launch->image)
		strlist_addf(parts, "image: %s", launch->image);
	json_foreach(volume, launch->volumes)
		strlist_addf(parts, "volume: %s:%s", json_string_or(volume, "source", ""),
		             json_string_or(volume, "target", ""));
	for (int side = 0; side < 2; side++) {
		json_foreach(variable, (side ? other : launch)->env) {
			char *value = side && json_get(launch->env, variable->string)
			                      ? NULL
			                      : launch_config_env(launch, variable->string);

			if (value)
				strlist_addf(parts, "%s=%s", variable->string, value);
			free(value);
		}
	}
	args_lines(&args, parts);
	strlist_release(&args.words);
}

static void add_missing(struct strlist *lines, const char *sign, const struct strlist *from,
                        const struct strlist *to)
{
	for (size_t i = 0; i < from->count; i++)
		if (!strlist_has(to, from->items[i]))
			strlist_addf(lines, "%s %s", sign, from->items[i]);
}

/* The command without the server's arguments and the variables that are known to differ. */
static char *without_settings(const struct launch_config *launch,
                              const struct launch_config *changed)
{
	char *rest = command_with_args(launch->command, &(struct strlist){ 0 });

	json_foreach(variable, launch_config_has_own_env(launch) ? NULL : changed->env) {
		char *next = cJSON_IsString(variable) ? command_with_env(rest, variable->string, "")
		                                      : xstrdup("");

		xtake(&rest, next);
	}
	return rest;
}

void launch_config_diff(const struct launch_config *from, const struct launch_config *to,
                        struct strlist *lines)
{
	struct strlist before = { 0 }, after = { 0 };
	char *old_rest = without_settings(from, to), *new_rest = without_settings(to, to);

	if (!text_equal(old_rest, new_rest)) {
		strlist_add(&before, old_rest);
		strlist_add(&after, new_rest);
	}
	list_parts(from, to, &before);
	list_parts(to, from, &after);
	add_missing(lines, "-", &before, &after);
	add_missing(lines, "+", &after, &before);
	strlist_release(&before);
	strlist_release(&after);
	free(old_rest);
	free(new_rest);
}
