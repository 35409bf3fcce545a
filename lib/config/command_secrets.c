/* Learning the secrets that a launch command holds or hands on, so that no log can show them. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/secret.h"
#include "base/secret_shape.h"
#include "base/text.h"
#include "config/command.h"
#include "config/server_command.h"
#include "input/text_file.h"

enum { MOST_FILES = 32, SHORTEST_DOUBTFUL = 8 };

/* The path of a file that holds the key is no secret. */
static bool holds_secret(const char *name)
{
	return secret_is_named(name) && !text_mentions(name, "file|path|dir");
}

/* A stock password is also an ordinary word, which must not vanish from prompts. */
static void add_secret(const char *value)
{
	if (text_is_one_of(value, "password postgres changeme example default"))
		secret_add_doubtful(value);
	else
		secret_add(value);
}

/* For $NAME, ${NAME} or ${NAME:-default}, whatever it may stand for. */
static void note_reference(const char *text, const char *word)
{
	const char *start = word + 1 + (word[1] == '{'), *end = start,
		   *fallback = strstr(word, ":-");

	while (is_alnum(*end) || *end == '_')
		end++;

	char *name = xstrndup(start, (size_t)(end - start));
	char *assigned = *name ? command_env(text, name) : NULL;
	char *otherwise = fallback ? xstrndup(fallback + 2, strcspn(fallback + 2, "}")) : NULL;
	const char *values[] = { assigned, otherwise, getenv(name) };

	for (size_t i = 0; i < ARRAY_LEN(values); i++)
		if (values[i] && !strchr("$/", *values[i]))
			add_secret(values[i]);
	free(otherwise);
	free(assigned);
	free(name);
}

static void note_value(const char *text, const char *value)
{
	struct strlist keys = { 0 };

	if (*value == '$')
		note_reference(text, value);
	else if (*value != '-')
		strlist_split(&keys, value, ',');
	for (size_t i = 0; i < keys.count; i++)
		add_secret(keys.items[i]);
	strlist_release(&keys);
}

/* vLLM takes any number of keys, up to the next option. */
static void note_option(const char *text, const struct script *script, size_t i, const char *name)
{
	bool takes_several = text_is_one_of(name, "--api-key --api_key");

	for (const struct shell_token *t = &script->tokens[i + 1];
	     t->kind == TOKEN_WORD && *t->value != '-'; t++) {
		if (t == &script->tokens[i + 1] || !strchr(t->value, '/') ||
		    shape_is_random(t->value, strlen(t->value)))
			note_value(text, t->value);
		if (!takes_several)
			break;
	}
}

/* curl's -u takes user:password. Docker's takes uid:gid, which is too short to be hidden. */
static void note_login(const char *option, const char *value)
{
	const char *colon = strchr(value, ':');

	if (!colon || strchr(colon, '$') || !text_is_one_of(option, "-u --user -U --proxy-user"))
		return;
	secret_add_foreign(colon + 1);
	if (strlen(colon + 1) >= SHORTEST_DOUBTFUL)
		secret_add_doubtful(colon + 1);
}

/* text is the whole script, in which variables are looked up. */
static void note_words(const char *text, const char *part)
{
	struct script script = script_read(part);

	for (size_t i = 0; i + 1 < script.count && i < COMMAND_MAX_TOKENS; i++) {
		const struct shell_token *token = &script.tokens[i];
		const char *word =
			token->value + (text_starts(token->value, "--env=") ? strlen("--env=") : 0);
		size_t len = strcspn(word, "= \n");
		char *name = xstrndup(text_equal(word, "-hft") ? "-key" : word, len);

		if (word[len] == '=' && holds_secret(name) && !strchr(name, '?'))
			note_value(text, word + len + 1);
		else if (*word == '-' && !word[len] && holds_secret(name))
			note_option(text, &script, i, name);
		note_login(word, token[1].value);
		if (text_equal(path_base(word), "sshpass") && text_starts(token[1].value, "-p"))
			note_value(text, token[1].value[2] ? token[1].value + 2 : token[2].value);
		if (token_holds_words(token))
			note_words(text, word);
		free(name);
	}
	script_release(&script);
}

void command_note_secrets(const char *text)
{
	/* command_repair() refuses a longer command, and shows none of it. */
	if (strlen(text) / 2 > COMMAND_MAX_BYTES)
		return;
	note_words(text, text);
	secret_add_found(text);
}

/* What the server's environment is made from. */
struct sources {
	char *excerpt;
	struct strlist folders, files;
	struct buf text; /* the command, after every file that it reads */
};

/* A name says too little, so any value is in doubt unless the server is known to need it. */
static void note_variable(const struct sources *s, const char *name, const char *value)
{
	if (strlen(value) >= SHORTEST_DOUBTFUL && !variable_is_public(name, value) &&
	    !script_uses_variable(s->excerpt, name) && !strstr(s->excerpt, value))
		secret_add_doubtful(value);
}

/* Adds the text of the file, wherever a script that changes folders may mean it. */
static void read_named_file(struct sources *s, const char *word, struct buf *out)
{
	/* As in "$(dirname "$0")/.env". */
	const char *name = strchr(word, '$') || *word == '~' ? path_base(word) : word;
	const char *home = getenv("HOME"), *below = strchr(word, '/');
	bool at_home = home && below && (*word == '~' || script_uses_variable(word, "HOME"));

	for (size_t i = 0; i < s->folders.count && s->files.count < MOST_FILES; i++) {
		char *path = at_home        ? path_join(home, below + 1)
		             : *name == '/' ? xstrdup(name)
		                            : path_join(s->folders.items[i], name);
		char *real = realpath(path, NULL);
		struct buf text = { 0 };

		if (real && file_is_plain(real) && !strlist_has(&s->files, real) &&
		    file_read_within(real, COMMAND_MAX_BYTES, &text, &(struct error){ 0 }) == 0) {
			strlist_add(&s->files, real);
			buf_addf(out, "%s\n", buf_str(&text));
		}
		buf_release(&text);
		free(real);
		free(path);
	}
}

/* One key a line, as for --api-key-file or KEY=$(cat file). */
static void note_key_file(struct sources *s, const char *word)
{
	char *name = xstrndup(word, strcspn(word, ")"));
	struct strlist lines = { 0 };
	struct buf text = { 0 };

	read_named_file(s, name, &text);
	strlist_split(&lines, buf_str(&text), '\n');
	for (size_t i = 0; i < lines.count; i++)
		if (*lines.items[i] != '#')
			add_secret(lines.items[i]);
	strlist_release(&lines);
	buf_release(&text);
	free(name);
}

static void note_script(struct sources *s, const char *text);

static void note_env_file(struct sources *s, const char *word)
{
	char *name = xstrndup(word, strlen(word) - text_ends(word, ")"));
	struct buf text = { 0 };

	read_named_file(s, name, &text);
	if (text.len) {
		command_note_secrets(text.data);
		note_script(s, text.data);
		buf_adds(&s->text, text.data);
	}
	buf_release(&text);
	free(name);
}

static void note_word(struct sources *s, const char *before, const char *word)
{
	size_t len = text_starts(word, "--") ? strcspn(word, "=") : assignment_name(word);
	bool has_value = len && word[len] == '=';
	char *name = has_value ? xstrndup(word, len) : xstrdup(before);
	const char *value = has_value ? word + len + 1 : word, *base = path_base(value);

	if (text_equal(name, "cd"))
		strlist_add(&s->folders, value);
	else if (text_is_one_of(name, "source . --env-file") || text_starts(base, ".env") ||
	         text_ends(base, ".env") || text_ends(base, ".env)"))
		note_env_file(s, value);
	else if (text_equal(name, "--api-key-file"))
		note_key_file(s, value);
	else if (holds_secret(name) && (text_starts(value, "$(cat ") || text_starts(value, "$(<")))
		note_key_file(s, text_skip_space(value + strcspn(value, " <") + 1));
	if (assignment_name(word))
		note_variable(s, name, value);
	free(name);
}

static void note_script(struct sources *s, const char *text)
{
	struct script script = script_read(text);

	for (size_t i = 0; i < MIN(script.count, COMMAND_MAX_TOKENS); i++) {
		const struct shell_token *token = &script.tokens[i];

		note_word(s, i ? token[-1].value : "", token->value);
		if (text_starts(token->value, "$("))
			note_script(s, token->value + strlen("$("));
		else if (token_holds_words(token))
			note_script(s, token->value);
	}
	script_release(&script);
}

static void note_inherited(const char *name, const char *value)
{
	char *assignment = xasprintf("%s=%s", name, value);

	if (shape_names_secret(name, strlen(name)) && !variable_is_public("", value)) {
		secret_add_doubtful(value);
		secret_add_foreign(value);
	}
	if (!variable_is_public(name, value))
		secret_add_found(assignment);
	free(assignment);
}

void command_note_environment(const char *text, const char *script, const cJSON *env)
{
	struct sources s = { command_excerpt(text) };

	strlist_add(&s.folders, ".");
	if (script)
		strlist_take(&s.folders, path_dir(script));
	note_script(&s, text);
	/* Now --api-key "$NAME" can be followed into those files. */
	buf_addf(&s.text, "\n%s", text);
	note_words(s.text.data, text);
	json_foreach(variable, env) {
		if (!cJSON_IsString(variable))
			continue;
		note_inherited(variable->string, variable->valuestring);
		note_variable(&s, variable->string, variable->valuestring);
	}

	cJSON *own = proc_own_environment();

	json_foreach(variable, own)
		note_inherited(variable->string, variable->valuestring);
	cJSON_Delete(own);
	free(s.excerpt);
	strlist_release(&s.folders);
	strlist_release(&s.files);
	buf_release(&s.text);
}
