/* From a changed launch configuration back to systemd's settings. */
#include <stdlib.h>

#include "base/text.h"
#include "config/unit_file.h"
#include "input/script.h"
#include "input/unit_syntax.h"

/* systemd reads two of a special character as one. */
static void add_doubled(struct buf *out, const char *text, size_t len, const char *special)
{
	for (size_t i = 0; i < len; i++) {
		if (is_among(text[i], special))
			buf_addc(out, text[i]);
		buf_addc(out, text[i]);
	}
}

/* A specifier that was left in the command is one again. */
static void add_word(struct buf *out, const char *word, const struct buf *specifiers)
{
	struct buf escaped = { 0 };

	for (; *word; word++)
		add_doubled(&escaped, word, 1, is_among(word[1], buf_str(specifiers)) ? "" : "%");
	buf_separate(out, " ");
	unit_quote(out, buf_str(&escaped));
	buf_release(&escaped);
}

/* Adds the NAME of a $NAME or ${NAME} to an empty buffer. Returns the length of it all, or 0. */
static size_t read_variable(const char *s, struct buf *name)
{
	bool braced = text_starts(s, "${");
	const char *start = s + 1 + braced, *end = start;

	if (*s != '$' || is_digit(*start))
		return 0;
	while (is_alnum(*end) || *end == '_')
		buf_addc(name, *end++);
	return end == start || (braced && *end != '}') ? 0 : (size_t)(end - s) + braced;
}

/* Writes a word of shell text in systemd's terms. False if it takes a shell. */
static bool translate(const char *s, const char *end, struct buf *word)
{
	const char *start = s;
	char quote = '\0';
	bool is_plain = true;

	while (s < end && is_plain) {
		struct buf name = { 0 };
		size_t len = quote == '\'' ? 0 : read_variable(s, &name);

		if (len) {
			is_plain = quote || (s == start && s + len == end);
			buf_addf(word, quote ? "${%s}" : "$%s", name.data);
		} else if (quote ? *s == quote : is_among(*s, "'\"")) {
			quote = (char)(quote ? '\0' : *s);
		} else if (*s == '\\' && quote != '\'' && s + 1 < end) {
			s += !quote || is_among(s[1], "\"\\$`\n");
			add_doubled(word, s, *s != '\n', "$");
		} else {
			is_plain = quote == '\'' || !is_among(*s, quote ? "$`" : "$`*?[{~(");
			add_doubled(word, s, 1, "$");
		}
		s += MAX(len, 1);
		buf_release(&name);
	}
	return is_plain;
}

/* Adds the words of a lone command of this program, or of an absolute path. False for any other. */
static bool add_plain_command(struct strlist *words, const char *text, const char *program)
{
	struct script script = script_read(text);
	bool is_plain = !script.unclosed, has_ended = false;

	for (size_t i = 0; i < script.count && is_plain; i++) {
		const struct shell_token *token = &script.tokens[i];
		struct buf word = { 0 };

		if (token->kind == TOKEN_BREAK) {
			has_ended = words->count;
			is_plain = !text[token->start] || text[token->start] == '\n';
			continue;
		}
		is_plain = token->kind == TOKEN_WORD && !has_ended &&
		           translate(text + token->start, text + token->end, &word);
		strlist_take(words, buf_detach(&word));
	}
	script_release(&script);
	return is_plain && words->count && !strchr(words->items[0], '$') &&
	       (*words->items[0] == '/' || text_equal(words->items[0], program));
}

static void add_command(struct buf *out, const struct unit *unit, const char *text)
{
	const cJSON *old = json_last(unit->commands);
	const char *program = json_first(json_get(old, "words"))->valuestring;
	struct strlist words = { 0 };
	struct buf line = { 0 }, first = { 0 };

	if (!add_plain_command(&words, text, program)) {
		struct buf script = { 0 };

		add_doubled(&script, text, strlen(text), "$");
		strlist_release(&words);
		strlist_split(&words, "/bin/bash -c", ' ');
		strlist_take(&words, buf_detach(&script));
	}

	const char *argv0 = text_equal(words.items[0], program) ? json_string(old, "argv0") : NULL;

	for (const char *p = json_string(old, "prefix"); *p; p++)
		if (is_among(*p, argv0 ? "-+!@" : "-+!"))
			buf_addc(&first, *p);
	buf_adds(&first, words.items[0]);
	add_word(&line, first.data, &unit->unknown_specifiers);
	if (argv0)
		add_word(&line, argv0, &unit->unknown_specifiers);
	for (size_t i = 1; i < words.count; i++)
		add_word(&line, words.items[i], &unit->unknown_specifiers);
	buf_addf(out, "ExecStart=\nExecStart=%s\n", line.data);
	buf_release(&line);
	buf_release(&first);
	strlist_release(&words);
}

static void add_setting(struct buf *out, const char *key, const char *value)
{
	struct buf word = { 0 };

	add_word(&word, value, &(struct buf){ 0 });
	buf_addf(out, "%s=%s\n", key, word.data);
	buf_release(&word);
}

static bool is_set_anew(const struct unit *unit, const cJSON *variable)
{
	return cJSON_IsString(variable) &&
	       !json_equal(variable, json_get(unit->env, variable->string));
}

/* UnsetEnvironment= outranks all else, so the unit's own must let go of what is now set. */
static void add_unset(struct buf *out, const struct unit *unit, const cJSON *env)
{
	struct buf kept = { 0 };
	bool lets_go = false;

	for (size_t i = 0; i < unit->unset.count; i++) {
		if (is_set_anew(unit, json_get(env, unit->unset.items[i])))
			lets_go = true;
		else
			add_setting(&kept, "UnsetEnvironment", unit->unset.items[i]);
	}
	if (lets_go)
		buf_addf(out, "UnsetEnvironment=\n%s", buf_str(&kept));
	json_foreach(variable, env)
		if (cJSON_IsNull(variable))
			add_setting(out, "UnsetEnvironment", variable->string);
	buf_release(&kept);
}

/* All but the variables that are set. */
static void add_service(struct buf *out, const struct unit *unit,
                        const struct launch_config *launch)
{
	char *unchanged = unit_command(unit, launch->env);

	buf_adds(out, "[Service]\n");
	if (!text_equal(unchanged, launch->command))
		add_command(out, unit, launch->command);
	add_unset(out, unit, launch->env);
	free(unchanged);
}

char *unit_fix(const struct unit *unit, const struct launch_config *launch)
{
	struct buf out = { 0 };

	add_service(&out, unit, launch);
	json_foreach(variable, launch->env) {
		const char *file = json_string(unit->env_file_of, variable->string);
		struct buf line = { 0 };

		if (!is_set_anew(unit, variable))
			continue;
		if (file) {
			unit_write_variable(&line, variable->string, variable->valuestring);
			buf_truncate(&line, line.len - 1);
			buf_replace(&line, "\n", "\n# ");
			buf_addf(&out, "# %s outranks a drop-in, so set this there:\n# %s\n", file,
			         line.data);
		} else {
			for (size_t i = 0; i < unit->unread.count; i++)
				buf_addf(&out, "# If %s sets %s, change it there instead.\n",
				         unit->unread.items[i], variable->string);
			buf_addf(&line, "%s=%s", variable->string, variable->valuestring);
			add_setting(&out, "Environment", line.data);
		}
		buf_release(&line);
	}
	return buf_detach(&out);
}

char *unit_trial(const struct unit *unit, const struct launch_config *launch,
                 const char *variables_path, struct buf *variables)
{
	struct buf out = { 0 };

	buf_adds(&out, "# qwendiag measures with this file, and removes it afterwards.\n"
	               "[Unit]\nStartLimitIntervalSec=0\nFailureAction=none\nSuccessAction=none\n");
	add_service(&out, unit, launch);
	buf_adds(&out, "Restart=no\nRestartForceExitStatus=\n"
	               "StandardOutput=journal\nStandardError=journal\nEnvironmentFile=");
	/* The path is a pattern, and a unit's name may hold a backslash. */
	add_doubled(&out, variables_path, strlen(variables_path), "%\\");
	buf_addc(&out, '\n');
	json_foreach(variable, launch->env)
		if (is_set_anew(unit, variable))
			unit_write_variable(variables, variable->string, variable->valuestring);
	return buf_detach(&out);
}
