#include "config/launch_config.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "input/doc.h"
#include "input/script.h"

void launch_config_init(struct launch_config *s, enum launch_config_kind kind, const char *command)
{
	*s = (struct launch_config){
		.kind = kind,
		.command = xstrdup(command ? command : UNSEEN_PROGRAM),
		.env = json_new_object(),
		.volumes = json_new_array(),
	};
	s->dialect = command_dialect(s->command);
	if (!s->dialect)
		s->dialect = options_dialect(s->command);
	if (!s->dialect)
		s->dialect = &dialects[DIALECT_GENERIC];
	command_note_secrets(s->command);
}

void launch_config_copy(struct launch_config *to, const struct launch_config *from)
{
	*to = *from;
	to->command = xstrdup(from->command);
	to->env = json_copy(from->env);
	to->image = xstrdup(from->image);
	to->volumes = json_copy(from->volumes);
	to->template = xstrdup(from->template);
}

void launch_config_release(struct launch_config *s)
{
	free(s->command);
	cJSON_Delete(s->env);
	free(s->image);
	cJSON_Delete(s->volumes);
	free(s->template);
	*s = (struct launch_config){ 0 };
}

struct args launch_config_args(const struct launch_config *s)
{
	struct args args = { s->dialect };

	command_args(s->command, &args.words);
	return args;
}

/* The value of $NAME, ${NAME}, ${NAME:-default} or ~/path; anything else stays as it is. */
static char *expand(const struct launch_config *s, const char *word, bool follow)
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
	char *assigned = follow ? command_env(s->command, name) : NULL;
	const char *outer = s->kind == CONFIG_COMPOSE ? json_string(s->env, name) : getenv(name);
	char *value =
		assigned ? expand(s, assigned, false) : xstrdup(outer && *outer ? outer : NULL);
	const char *rest = braced ? end + strcspn(end, "}") : end;

	if (!value && braced && text_starts(end, ":-"))
		value = xstrndup(end + 2, (size_t)(rest - end) - 2);

	char *whole = value ? xasprintf("%s%s", value, rest + (braced && *rest)) : xstrdup(word);

	free(value);
	free(assigned);
	free(name);
	return whole;
}

/* Where the server's file is on this machine; NULL if no mount brings it into the service. */
static char *host_path(const struct launch_config *s, const char *path)
{
	char *found = xstrdup(s->kind == CONFIG_COMPOSE ? NULL : path);
	struct strlist mounts = { 0 };
	size_t longest = 0;

	command_mounts(s->command, &mounts);
	json_foreach(volume, s->volumes)
		strlist_take(&mounts, xasprintf("%s:%s", json_string_or(volume, "source", ""),
		                                json_string_or(volume, "target", "")));
	for (size_t i = 0; i < mounts.count; i++) {
		const char *mount = mounts.items[i], *colon = strstr(mount, ":/");
		size_t len = colon ? strcspn(colon + 1, ":") : 0;

		if (len > longest && strncmp(path, colon + 1, len) == 0 &&
		    (!path[len] || path[len] == '/')) {
			longest = len;
			free(found);
			found = xasprintf("%.*s%s", (int)(colon - mount), mount, path + len);
		}
	}

	char *expanded = found ? expand(s, found, true) : NULL;

	strlist_release(&mounts);
	free(found);
	return expanded;
}

static char *scalar_text(const cJSON *value)
{
	return value->valuestring ? xstrdup(value->valuestring) : json_text(value);
}

/* As vLLM and SGLang read such a file: true is a switch, and false is left out. */
static void add_config_entry(struct strlist *words, const cJSON *entry)
{
	if (doc_truth(entry) == 0 || cJSON_IsNull(entry))
		return;
	strlist_take(words, xasprintf("--%s", entry->string));
	if (cJSON_IsObject(entry))
		strlist_take(words, json_text(entry));
	else if (doc_truth(entry) < 0 && !cJSON_IsArray(entry))
		strlist_take(words, scalar_text(entry));
	json_foreach(item, cJSON_IsArray(entry) ? entry : NULL)
		strlist_take(words, scalar_text(item));
}

/* A file that is not on this machine gives NULL, and is no error. */
static int load_config(const struct launch_config *s, const char *given, cJSON **config,
                       struct error *err)
{
	char *path = given ? host_path(s, given) : NULL;
	struct doc doc = { path, err, DOC_FOR_PYYAML };
	struct buf text = { 0 };
	bool exists = path && file_exists(path);

	*config = exists && doc_read(&doc, &text) == 0
	                  ? doc_parse_yaml(&doc, buf_str(&text), text.len)
	                  : NULL;
	buf_release(&text);
	free(path);
	return exists && !*config ? -1 : 0;
}

static cJSON *read_config(const struct launch_config *s, const char *given)
{
	struct error checked_already;
	cJSON *config;

	load_config(s, given, &config, &checked_already);
	return config;
}

cJSON *launch_config_file(const struct launch_config *s)
{
	struct args args = launch_config_args(s);
	cJSON *config = read_config(s, args_get(&args, "--config"));

	strlist_release(&args.words);
	return config;
}

#define CACHING_KEYS "enable-prefix-caching enable_prefix_caching"

static char *first_false(const struct launch_config *s, const char *keys)
{
	cJSON *config = s->dialect->id == DIALECT_VLLM ? launch_config_file(s) : NULL;
	char *key = NULL;

	json_foreach(entry, cJSON_IsObject(config) ? config : NULL)
		if (!key && doc_truth(entry) == 0 && text_is_one_of(entry->string, keys))
			key = xstrdup(entry->string);
	cJSON_Delete(config);
	return key;
}

char *launch_config_file_denial(const struct launch_config *s)
{
	return first_false(s, CACHING_KEYS " enable-chunked-prefill enable_chunked_prefill "
	                                   "async-scheduling async_scheduling");
}

bool launch_config_file_denies_caching(const struct launch_config *s)
{
	char *key = first_false(s, CACHING_KEYS);
	bool denies = key != NULL;

	free(key);
	return denies;
}

int launch_config_check_file(const struct launch_config *s, struct error *err)
{
	/* Another program's --config need not be YAML. */
	bool is_yaml = s->dialect->id == DIALECT_VLLM || s->dialect->id == DIALECT_SGLANG;
	struct args args = launch_config_args(s);
	cJSON *config;
	int rc = load_config(s, is_yaml ? args_get(&args, "--config") : NULL, &config, err);

	cJSON_Delete(config);
	strlist_release(&args.words);
	return rc;
}

struct args launch_config_all_args(const struct launch_config *s)
{
	struct args given = launch_config_args(s), all = { s->dialect };
	bool has_positional = given.words.count && given.words.items[0][0] != '-';

	for (struct arg arg = { 0 }; args_next(&given, &arg);) {
		cJSON *config = args_spells(s->dialect, arg.word, "--config")
		                        ? read_config(s, arg.value)
		                        : NULL;

		if (!cJSON_IsObject(config))
			strlist_extend(&all.words,
			               &(struct strlist){ given.words.items + arg.at, arg.count });
		json_foreach(entry, cJSON_IsObject(config) ? config : NULL) {
			char *option = xasprintf("--%s", entry->string),
			     *negated = xasprintf("--no-%s", entry->string);

			/* The command line outranks the file. */
			if (!args_get(&given, option) && !args_get(&given, negated) &&
			    !(has_positional && text_equal(option, "--model")))
				add_config_entry(&all.words, entry);
			free(option);
			free(negated);
		}
		cJSON_Delete(config);
	}
	strlist_release(&given.words);
	return all;
}

char *launch_config_env(const struct launch_config *s, const char *name)
{
	const cJSON *own = json_get(s->env, name);

	/* Outside compose these are our changes, which outrank a default in the script. */
	if (cJSON_IsNull(own) || (own && s->kind != CONFIG_COMPOSE))
		return xstrdup(cJSON_GetStringValue(own));

	char *assigned = command_env(s->command, name);
	const char *outer = s->kind == CONFIG_SHELL ? getenv(name) : json_string(s->env, name);
	char *value = assigned ? expand(s, assigned, false) : xstrdup(outer);

	free(assigned);
	return value;
}

char *launch_config_get(const struct launch_config *s, const char *option)
{
	struct args args = launch_config_all_args(s);
	struct strlist variables = { 0 };
	const char *given = args_get(&args, option);
	char *value = given ? expand(s, given, true) : NULL;

	args_variables(s->dialect, option, &variables);
	for (size_t i = 0; i < variables.count && !value; i++)
		value = launch_config_env(s, variables.items[i]);
	strlist_release(&variables);
	strlist_release(&args.words);
	return value;
}

bool launch_config_has(const struct launch_config *s, const char *option)
{
	char *value = launch_config_get(s, option);
	bool has = value != NULL;

	free(value);
	return has;
}

cJSON *launch_config_get_json(const struct launch_config *s, const char *option)
{
	struct args args = launch_config_all_args(s);
	cJSON *json = args_get_json(&args, option);
	char *text = json ? NULL : launch_config_get(s, option);

	if (text)
		json = json_parse(text, strlen(text), JSON_STRICT, NULL);
	free(text);
	strlist_release(&args.words);
	return json;
}

char *launch_config_model(const struct launch_config *s)
{
	struct args args = launch_config_args(s);
	char *model = launch_config_get(s, "--model");

	if (!model)
		model = launch_config_get(s, "--hf-repo");
	if (!model && args.words.count && args.words.items[0][0] != '-')
		model = xstrdup(args.words.items[0]);
	strlist_release(&args.words);
	return model;
}

bool launch_config_has_draft_model(const struct launch_config *s)
{
	cJSON *config = launch_config_get_json(s, "--speculative-config");
	bool has =
		json_string(config, "model") && !text_equal(json_string(config, "method"), "ngram");
	static const char *const options[] = { "--spec-model", "--speculative-model",
		                               "--speculative-draft-model-path",
		                               "--spec-draft-model", "--spec-draft-hf" };

	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		has |= launch_config_has(s, options[i]);
	cJSON_Delete(config);
	return has;
}

bool path_is_server_code(const char *path)
{
	return text_mentions(path, "/site-packages|/dist-packages|/vllm-workspace/vllm|"
	                           "/sgl-workspace/sglang|/workspace/vllm/") ||
	       (text_starts(path, "/app/") && text_mentions(path, "llama-server|.so"));
}

int launch_config_port(const struct launch_config *s)
{
	bool ollama = s->dialect->id == DIALECT_OLLAMA;
	char *text = ollama ? launch_config_env(s, "OLLAMA_HOST") : launch_config_get(s, "--port"),
	     *end = NULL;
	const char *digits = ollama && text ? strrchr(text, ':') : text;
	long port = digits           ? strtol(digits + ollama, &end, 10)
	            : s->dialect->id ? s->dialect->port
	                             : 0;

	if ((end && *end) || port > UINT16_MAX || (!text && launch_config_hides(s, "--port")))
		port = 0;
	free(text);
	return (int)MAX(port, 0);
}

char *launch_config_url(const struct launch_config *s)
{
	char *host = launch_config_get(s, "--host");
	int inside = launch_config_port(s), port = command_host_port(s->command, inside);
	bool anywhere =
		!host || port != inside || text_is_one_of(host, "0.0.0.0 ::") || strchr(host, '$');
	bool tls =
		launch_config_has(s, "--ssl-certfile") || launch_config_has(s, "--ssl-cert-file");
	bool bracketed = !anywhere && strchr(host, ':');
	char *url =
		port > 0 ? xasprintf("http%s://%s%s%s:%d/v1", tls ? "s" : "", bracketed ? "[" : "",
	                             anywhere ? "127.0.0.1" : host, bracketed ? "]" : "", port)
			 : NULL;

	free(host);
	return url;
}

/* ${NAME:+--option} counts only while NAME is set. */
static bool word_gives(const struct launch_config *s, const char *word, const char *option)
{
	const char *plus = text_starts(word, "${") ? strstr(word, ":+") : NULL;

	if (!plus)
		return args_spells(s->dialect, word, option);

	char *name = xstrndup(word + 2, (size_t)(plus - word) - 2),
	     *value = launch_config_env(s, name);
	char *given = xstrndup(plus + 2, strcspn(plus + 2, " }"));
	bool gives = value && *value && args_spells(s->dialect, given, option);

	free(given);
	free(value);
	free(name);
	return gives;
}

/* Counts the words that spell the option; in arrays and quoted scripts too, but not in messages. */
static size_t count_mentions(const struct launch_config *s, const char *text, const char *option)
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
			count += token_holds_words(token) ? count_mentions(s, word, option)
			                                  : word_gives(s, word, option);
	}
	script_release(&script);
	return count;
}

bool launch_config_hides(const struct launch_config *s, const char *option)
{
	struct args args = launch_config_args(s);
	bool hides = count_mentions(s, s->command, option) > args_drop(&args, option);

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

static void list_parts(const struct launch_config *s, const struct launch_config *other,
                       struct strlist *parts)
{
	struct args args = launch_config_args(s);

	if (s->image)
		strlist_take(parts, xasprintf("image: %s", s->image));
	json_foreach(volume, s->volumes)
		strlist_take(parts, xasprintf("volume: %s:%s", json_string_or(volume, "source", ""),
		                              json_string_or(volume, "target", "")));
	for (int side = 0; side < 2; side++) {
		json_foreach(variable, (side ? other : s)->env) {
			char *value = side && json_get(s->env, variable->string)
			                      ? NULL
			                      : launch_config_env(s, variable->string);

			if (value)
				strlist_take(parts, xasprintf("%s=%s", variable->string, value));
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
			strlist_take(lines, xasprintf("%s %s", sign, from->items[i]));
}

/* The command without the server's arguments and the variables that we know to differ. */
static char *frame_of(const struct launch_config *s, const struct launch_config *changed)
{
	char *frame = command_with_args(s->command, &(struct strlist){ 0 });

	json_foreach(variable, s->kind == CONFIG_COMPOSE ? NULL : changed->env) {
		char *next = cJSON_IsString(variable)
		                     ? command_with_env(frame, variable->string, "")
		                     : xstrdup("");

		free(frame);
		frame = next;
	}
	return frame;
}

void launch_config_diff(const struct launch_config *from, const struct launch_config *to,
                        struct strlist *lines)
{
	struct strlist before = { 0 }, after = { 0 };
	char *old_frame = frame_of(from, to), *new_frame = frame_of(to, to);

	if (!text_equal(old_frame, new_frame)) {
		strlist_add(&before, old_frame);
		strlist_add(&after, new_frame);
	}
	list_parts(from, to, &before);
	list_parts(to, from, &after);
	add_missing(lines, "-", &before, &after);
	add_missing(lines, "+", &after, &before);
	strlist_release(&before);
	strlist_release(&after);
	free(old_frame);
	free(new_frame);
}
