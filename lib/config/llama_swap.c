/* The config of llama-swap: YAML with a `cmd` for each model, into which macros are put. */
#include <stdlib.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/router_format.h"
#include "input/script.h"
#include "server/router.h"

#define PORT_MACRO "${PORT}"
#define ENV_MACRO "${env."

static cJSON *parse(const struct doc *doc, const char *text)
{
	cJSON *file = doc_parse_yaml(doc, text, strlen(text));

	if (file && !cJSON_IsObject(json_get(file, "models"))) {
		doc_fail_at(doc, MAX(json_line(json_get(file, "models")), 1),
		            "llama-swap needs 'models', with each model's name as a key under it");
		cJSON_Delete(file);
		return NULL;
	}
	json_foreach(key, json_array(file, "apiKeys"))
		if (key->valuestring && !strstr(key->valuestring, ENV_MACRO))
			secret_add(key->valuestring);
	return file;
}

static void list_models(const struct router *r, struct strlist *models)
{
	json_foreach(entry, json_get(r->file, "models"))
		strlist_add(models, entry->string);
}

/* The model's macros and the shared ones, in the order of their definition. To be freed. */
static cJSON *macros_of(const struct router *r, const cJSON *entry)
{
	const cJSON *lists[] = { json_get(r->file, "macros"), json_get(entry, "macros") };
	cJSON *macros = json_new_object();

	json_set_string(macros, "MODEL_ID", entry->string);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		json_foreach(macro, cJSON_IsObject(lists[i]) ? lists[i] : NULL)
			json_set_string(macros, macro->string, text_or(macro->valuestring, ""));
	return macros;
}

/* Says whether there was any. Macros in macros multiply, so it stops at a command's limit. */
static bool put_in(struct buf *text, const char *macro, const char *value)
{
	size_t count = 0;

	for (const char *p = buf_str(text); (p = strstr(p, macro)); p++)
		count++;
	return count && text->len + count * strlen(value) <= COMMAND_MAX_BYTES &&
	       buf_replace(text, macro, value);
}

/* A secret stays a macro, so that it is written nowhere. So does a variable that is unknown. */
static void put_in_variables(const struct router *r, struct buf *text)
{
	char *original = xstrdup(buf_str(text));

	for (const char *p = original; (p = strstr(p, ENV_MACRO));) {
		p += strlen(ENV_MACRO);

		char *name = xstrndup(p, strcspn(p, "}$")),
		     *macro = xasprintf(ENV_MACRO "%s}", name);
		char *value = launch_config_env(&r->outer, name);

		if (value && secret_is_likely(name, value))
			secret_add(value);
		else if (value)
			put_in(text, macro, value);
		free(value);
		free(macro);
		free(name);
	}
	free(original);
}

/* Puts in all but ${PORT}. used, which may be NULL, gets each macro that was. To be freed. */
static char *expand(const struct router *r, const cJSON *entry, const char *given, cJSON *used)
{
	cJSON *macros = macros_of(r, entry);
	char *clean = swap_command_clean(given);
	struct buf text = { 0 };

	buf_adds(&text, clean);
	/* A macro may use those before it. */
	for (cJSON *macro; (macro = json_last(macros)); json_delete(macros, macro)) {
		char *written = xasprintf("${%s}", macro->string);

		if (put_in(&text, written, macro->valuestring) && used)
			json_set_string(used, macro->string, macro->valuestring);
		free(written);
	}
	put_in_variables(r, &text);
	cJSON_Delete(macros);
	free(clean);
	return buf_detach(&text);
}

static bool takes_port(const struct router *r, const cJSON *entry)
{
	char *command = expand(r, entry, json_string_or(entry, "cmd", ""), NULL);
	bool takes = strstr(command, PORT_MACRO) != NULL;

	free(command);
	return takes;
}

/* Ports go out in the order of the models' names. To be freed. */
static char *port_of(const struct router *r, const cJSON *entry)
{
	int64_t port =
		json_integer(r->file, "startPort",
	                     json_integer(dialect_llama_swap()->file, "first_model_port", 0));

	json_foreach(other, json_get(r->file, "models"))
		port += strcmp(other->string, entry->string) < 0 && takes_port(r, other);
	return xasprintf("%lld", (long long)port);
}

static bool expands_to(const struct router *r, const cJSON *entry, const char *text,
                       const char *wanted)
{
	char *expanded = expand(r, entry, text_or(text, ""), NULL);
	bool same = text_equal(expanded, wanted);

	free(expanded);
	return same;
}

/* The fields that are set when a request asks for the model by this name, which is an alias too. */
static const cJSON *fields_by_name(const struct router *r, const cJSON *entry, const char *name)
{
	json_foreach(fields, json_at(entry, "filters.setParamsByID"))
		if (expands_to(r, entry, fields->string, name))
			return fields;
	return NULL;
}

const cJSON *router_swap_entry(const struct router *r, const char *name)
{
	const cJSON *models = json_get(r->file, "models");

	json_foreach(entry, json_get(models, name) ? NULL : models) {
		json_foreach(alias, json_array(entry, "aliases"))
			if (expands_to(r, entry, json_string_or(alias, "id", alias->valuestring),
			               name))
				return entry;
		if (fields_by_name(r, entry, name))
			return entry;
	}
	return json_get(models, name);
}

static void note_filters(const struct router *r, const cJSON *entry, const char *name,
                         struct strlist *fields)
{
	const cJSON *filters = json_get(entry, "filters");
	const cJSON *set[] = { json_get(filters, "setParams"), fields_by_name(r, entry, name) };
	const char *old = json_string_or(filters, "strip_params", "");
	char *stripped = expand(r, entry, json_string_or(filters, "stripParams", old), NULL);

	strlist_split(fields, stripped, ',');
	for (size_t i = 0; i < ARRAY_LEN(set); i++)
		json_foreach(field, cJSON_IsObject(set[i]) ? set[i] : NULL)
			strlist_add(fields, field->string);
	free(stripped);
}

/* It may stand for any number of options. */
static bool is_unknown_word(const char *word)
{
	return text_starts(word, ENV_MACRO) && word[strcspn(word, "} ")] == '}' &&
	       !strchr(word, '}')[1] && !secret_is_named(word);
}

static const char *leftover_macro(const struct strlist *words)
{
	for (size_t i = 0; i < words->count; i++) {
		for (const char *p = words->items[i]; (p = strstr(p, "${")); p++) {
			const char *end = p + 2;

			while (is_alnum(*end) || is_among(*end, "_-"))
				end++;
			if (end > p + 2 && *end == '}')
				return p;
		}
	}
	return NULL;
}

static int split_command(const struct router *r, const cJSON *entry, struct strlist *words,
                         struct error *err)
{
	const cJSON *node = json_get(entry, "cmd") ? json_get(entry, "cmd") : entry;
	struct doc doc = { r->path, err };
	struct buf text = { 0 };
	char *expanded = expand(r, entry, json_string_or(entry, "cmd", ""), NULL);
	char *port = port_of(r, entry);

	buf_adds(&text, expanded);
	buf_replace(&text, PORT_MACRO, port);

	bool is_closed = swap_command_words(buf_str(&text), words);
	const char *macro = leftover_macro(words);
	size_t len = text.len;

	buf_release(&text);
	free(expanded);
	free(port);
	if (!words->count)
		return doc_fail(&doc, node, "the model '%s' needs a 'cmd'", entry->string);
	if (len > COMMAND_MAX_BYTES || words->count > COMMAND_MAX_TOKENS)
		return doc_fail(&doc, node, "this 'cmd' is too long to be read");
	if (!is_closed)
		return doc_fail(&doc, node, "this 'cmd' has a quote that is never closed");
	if (macro)
		return doc_fail(
			&doc, node,
			"%.*s} cannot be put in; define it under 'macros', before any macro "
			"that uses it",
			(int)strcspn(macro, "}"), macro);
	return 0;
}

static void add_assignments(struct buf *command, const struct router *r, const cJSON *entry)
{
	json_foreach(item, json_array(entry, "env")) {
		char *text = expand(r, entry, text_or(item->valuestring, ""), NULL);
		size_t len = assignment_name(text);

		if (len) {
			buf_separate(command, " ");
			buf_add(command, text, len + 1);
			quote_shell(command, text + len + 1);
		}
		free(text);
	}
}

static int read_model(const struct router *r, const char *model, struct launch_config *launch,
                      struct error *err)
{
	const cJSON *entry = router_swap_entry(r, model);
	struct strlist words = { 0 };
	struct buf command = { 0 };

	if (!entry)
		return router_lacks_model(r, model, err);

	int rc = split_command(r, entry, &words, err);

	if (rc == 0) {
		add_assignments(&command, r, entry);
		for (size_t i = 0; i < words.count; i++)
			quote_argument(&command, words.items[i]);
		launch_config_init(launch, CONFIG_SHELL, command.data);
		note_filters(r, entry, model, &launch->overruled);
	}
	for (size_t i = 0; i < words.count && rc == 0; i++)
		if (is_unknown_word(words.items[i]))
			xtake(&launch->unread, xasprintf("llama-swap's %s", words.items[i]));
	buf_release(&command);
	strlist_release(&words);
	return rc;
}

/* llama-swap finds the model's server by that macro. port is NULL if the model names its own. */
static void add_word(struct buf *command, const char *word, const char *port)
{
	struct buf text = { 0 };

	for (const char *p = word; *p;) {
		size_t digits = strspn(p, "0123456789"), len = MAX(digits, 1);

		if (port && digits == strlen(port) && text_starts(p, port))
			buf_adds(&text, PORT_MACRO);
		else
			buf_add(&text, p, len);
		p += len;
	}
	if (is_unknown_word(word))
		buf_addf(command, " %s", word);
	else
		quote_argument(command, buf_str(&text));
	buf_release(&text);
}

static bool needs_shell(const struct script *script)
{
	for (size_t i = 0; i + 1 < script->count; i++)
		if (script->tokens[i].kind != TOKEN_WORD || script->tokens[i].expands)
			return true;
	return false;
}

static void write_model(cJSON *entry, const char *text, const char *port)
{
	cJSON *env = json_set(entry, "env", json_new_array());
	struct script script = script_read(text);
	struct buf command = { 0 };

	if (needs_shell(&script)) {
		buf_adds(&command, "bash -c");
		add_word(&command, text, port);
	} else {
		for (size_t i = 0; i + 1 < script.count; i++)
			if (!command.len && assignment_name(script.tokens[i].value))
				json_push(env, json_new_string(script.tokens[i].value));
			else
				add_word(&command, script.tokens[i].value, port);
	}
	json_set_string(entry, "cmd", buf_str(&command));
	buf_release(&command);
	script_release(&script);
}

/* What was written without quotes stays so, since ${env.NAME} may yet make a number of it. */
static void write_yaml(struct buf *out, const cJSON *container, int indent)
{
	json_foreach(node, container) {
		const char *plain = node->valuestring;

		buf_addf(out, "%*s%s", indent, "", cJSON_IsArray(container) ? "-" : "");
		if (cJSON_IsObject(container)) {
			json_write_string(out, node->string);
			buf_addc(out, ':');
		}
		if (node->child) {
			buf_addc(out, '\n');
			write_yaml(out, node, indent + 2);
			continue;
		}
		buf_addc(out, ' ');
		if (plain && (!cJSON_IsString(node) ||
		              (json_is_unquoted(node) && *plain && !strpbrk(plain, "\n\r\t"))))
			buf_adds(out, plain);
		else
			json_write(out, node);
		buf_addc(out, '\n');
	}
}

static bool gives_option(const char *text, const char *option)
{
	struct strlist words = { 0 };
	size_t len = strcspn(option, " =");
	bool gives = false;

	swap_command_words(text, &words);
	for (size_t i = 0; i < words.count; i++)
		gives |= strcspn(words.items[i], "=") == len &&
		         strncmp(words.items[i], option, len) == 0;
	strlist_release(&words);
	return gives;
}

/* Where the user has written the option or variable of a line of a diff, or would. To be freed. */
static char *place_of(const struct router *r, const cJSON *entry, const cJSON *macros,
                      const char *option, bool runs_container)
{
	const char *command = json_string_or(entry, "cmd", "");

	json_foreach(macro, gives_option(command, option) ? NULL : macros)
		if (gives_option(macro->valuestring, option))
			return xasprintf("in %s, in the macro '%s'%s", r->path, macro->string,
			                 json_get(json_get(entry, "macros"), macro->string)
			                         ? ""
			                         : ", which other models may share");
	return xasprintf("in %s, in the %s of '%s'", r->path,
	                 assignment_name(option) && !runs_container ? "env" : "cmd", entry->string);
}

static void advise(const struct router *r, const cJSON *entry, const struct launch_config *before,
                   const struct launch_config *after, cJSON *advice)
{
	char *image = command_image(after->command);
	cJSON *macros = json_new_object();
	struct strlist lines = { 0 };

	free(expand(r, entry, json_string_or(entry, "cmd", ""), macros));
	launch_config_diff(before, after, &lines);
	for (size_t i = 0; i < lines.count; i++) {
		char *place = place_of(r, entry, macros, lines.items[i] + 2, image != NULL);

		json_push_to(advice, place, json_new_string(lines.items[i]));
		free(place);
	}
	strlist_release(&lines);
	cJSON_Delete(macros);
	free(image);
}

static int change_model(const struct router *r, const char *model,
                        const struct launch_config *before, const struct launch_config *after,
                        struct router_change *change, struct error *err)
{
	const cJSON *entry = router_swap_entry(r, model);
	char *port = takes_port(r, entry) ? port_of(r, entry) : NULL;
	cJSON *file = json_copy(r->file);

	(void)err;
	write_model(json_get(json_get(file, "models"), entry->string), after->command, port);
	write_yaml(&change->file, file, 0);
	advise(r, entry, before, after, change->advice);
	cJSON_Delete(file);
	free(port);
	return 0;
}

const struct router_format swap_format = {
	.option = "--config",
	.parse = parse,
	.models = list_models,
	.read = read_model,
	.change = change_model,
};
