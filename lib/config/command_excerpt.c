/* Cutting a launch script down to what a server's maintainer needs. */
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/server_command.h"

#define NOTICE "# The rest of the script is " REDACTED ".\n"

enum { LONGEST_PLAIN_WORD = 5 };

/* A script whose other commands are all among these is shown whole. */
static const char harmless[] =
	"cd source . conda set unset export ulimit sleep wait tee kill pkill true";

bool variable_is_public(const char *name, const char *value)
{
	json_foreach(prefix, dialects_gather("launch.public_variables"))
		if (text_starts(name, prefix->valuestring))
			return true;
	return strlen(value) <= LONGEST_PLAIN_WORD || strchr("/~$", *value) ||
	       text_starts(value, "./") ||
	       text_mentions(name, "model|revision|version|commit|image");
}

bool variable_is_servers(const struct dialect *dialect, const char *name)
{
	json_foreach(prefix,
	             dialect->is_generic ? NULL : dialect_get(dialect, "launch.public_variables"))
		if (text_starts(name, prefix->valuestring))
			return true;
	return false;
}

static char *excerpt_of(const char *text);

struct excerpt {
	struct server_command server;
	struct buf needs; /* the text whose variables matter: the server's arguments, and so on */
};

/* The NAME of NAME=value, to be freed; NULL for any other word. */
static char *name_of(const struct server_command *cmd, size_t i)
{
	size_t len = assigned_name(word_at(cmd, i));

	return len ? xstrndup(word_at(cmd, i), len) : NULL;
}

static void add_raw(struct buf *out, const struct server_command *cmd, size_t i)
{
	const struct shell_token *token = &cmd->script.tokens[i];

	buf_add(out, cmd->text + token->start, token->end - token->start);
}

static bool is_private_assignment(const struct excerpt *e, size_t i)
{
	char *name = name_of(&e->server, i);
	bool is = name && !script_uses_variable(buf_str(&e->needs), name) &&
	          !variable_is_public(name, word_at(&e->server, i) + strlen(name) + 1);

	free(name);
	return is;
}

static size_t command_start(const struct server_command *cmd, size_t i)
{
	while (i && cmd->script.tokens[i - 1].kind != TOKEN_BREAK)
		i--;
	return i;
}

/* Comments and here-documents lie between the tokens, or within a quoted command. */
static bool has_comment(const struct server_command *cmd, size_t i)
{
	const struct shell_token *token = &cmd->script.tokens[i];
	size_t after = i ? token[-1].end : 0;

	return after + strspn(cmd->text + after, " \t\r\n\\") < token->start ||
	       (token->kind == TOKEN_BREAK && token->end > token->start + 1) ||
	       (token_holds_words(token) && strstr(token->value, " #"));
}

static bool is_one_command(const struct excerpt *e)
{
	const struct server_command *cmd = &e->server;

	for (size_t i = 0; i < cmd->script.count; i++) {
		bool is_servers = i >= cmd->first && i < cmd->end;
		size_t first = command_start(cmd, i);

		while (first < i && assigned_name(word_at(cmd, first)))
			first++;
		if (has_comment(cmd, i))
			return false;
		if (is_servers || cmd->script.tokens[i].kind != TOKEN_WORD)
			continue;
		if (is_private_assignment(e, i) ||
		    (i == first && !assignment_name(word_at(cmd, i)) &&
		     !text_is_one_of(word_at(cmd, i), harmless)))
			return false;
	}
	return true;
}

/* An array's comments are left out. */
static void add_assignment(struct buf *out, const struct server_command *cmd, size_t i)
{
	const struct shell_token *tokens = cmd->script.tokens;

	add_raw(out, cmd, i);
	for (size_t k = i + 1; tokens[i].opens_array && tokens[k].in_array; k++) {
		buf_adds(out, k > i + 1 ? " " : "");
		add_raw(out, cmd, k);
	}
	buf_adds(out, tokens[i].opens_array ? ")" : "");
}

/* The line for a word before the server's command that sets or unsets one of its variables. */
static char *variable_line(struct excerpt *e, size_t i)
{
	const struct server_command *cmd = &e->server;
	size_t first = command_start(cmd, i);
	char *name = name_of(cmd, i);
	struct buf line = { 0 };

	first += text_is_one_of(word_at(cmd, first), "then else do {");

	bool is_exported = text_equal(word_at(cmd, first), "export");
	bool sets = name && !cmd->script.tokens[i].in_array &&
	            (is_exported || assigned_name(word_at(cmd, first)) ||
	             text_is_one_of(word_at(cmd, first), "local readonly declare"));

	if (i > first && text_equal(word_at(cmd, first), "unset")) {
		buf_adds(&line, "unset ");
		add_raw(&line, cmd, i);
	} else if (sets && (script_uses_variable(buf_str(&e->needs), name) ||
	                    variable_is_public(name, "any value"))) {
		buf_adds(&line, is_exported ? "export " : "");
		add_assignment(&line, cmd, i);
		buf_addf(&e->needs, " %s", line.data);
	}
	free(name);
	return line.data;
}

/* Variables are chosen from the last to the first, as each may need those before it. */
static void add_variables(struct buf *out, struct excerpt *e)
{
	struct strlist lines = { 0 };

	for (size_t i = e->server.first; i-- > 0;) {
		char *line = variable_line(e, i);

		if (line)
			strlist_take(&lines, line);
	}
	for (size_t i = lines.count; i-- > 0;)
		buf_addf(out, "%s\n", lines.items[i]);
	strlist_release(&lines);
}

static void add_server_word(struct buf *out, const struct excerpt *e, size_t i)
{
	const struct server_command *cmd = &e->server;
	const char *word = word_at(cmd, i);
	char *inner = i == cmd->inner ? excerpt_of(word) : NULL;

	if (inner && !text_equal(inner, word))
		quote_shell(out, inner);
	else if (!inner && i < cmd->args && is_private_assignment(e, i))
		buf_addf(out, "%.*s=" REDACTED, (int)assignment_name(word), word);
	else
		add_raw(out, cmd, i);
	free(inner);
}

static void add_server(struct buf *out, const struct excerpt *e)
{
	const struct server_command *cmd = &e->server;

	for (size_t i = cmd->first; i < cmd->end; i++) {
		const struct shell_token *token = &cmd->script.tokens[i];

		if (i > cmd->first)
			buf_add(out, cmd->text + token[-1].end, token->start - token[-1].end);
		add_server_word(out, e, i);
	}
}

static char *excerpt_of(const char *text)
{
	struct excerpt e = { server_command_find(strlen(text) / 2 > COMMAND_MAX_BYTES ? NOTICE
		                                                                      : text) };
	const struct server_command *cmd = &e.server;
	struct buf out = { 0 };

	for (size_t i = cmd->first; i < cmd->end; i++)
		if (i >= cmd->args || !is_private_assignment(&e, i))
			buf_addf(&e.needs, " %s", word_at(cmd, i));
	if (cmd->script.count > COMMAND_MAX_TOKENS) {
		buf_adds(&out, NOTICE);
	} else if (is_one_command(&e)) {
		buf_add(&out, cmd->text, cmd->end ? cmd->script.tokens[cmd->first].start : 0);
		add_server(&out, &e);
		buf_adds(&out, cmd->text + (cmd->end ? cmd->script.tokens[cmd->end - 1].end : 0));
	} else {
		buf_adds(&out, NOTICE);
		add_variables(&out, &e);
		add_server(&out, &e);
	}
	secret_redact_settings(&out);
	buf_release(&e.needs);
	script_release(&e.server.script);
	return buf_detach(&out);
}

char *command_excerpt(const char *text)
{
	char *repaired = command_repair(text, &(struct error){ 0 });

	command_note_secrets(text);

	char *excerpt = excerpt_of(repaired ? repaired : text);

	free(repaired);
	return excerpt;
}

bool command_is_excerpt(const char *text)
{
	return strstr(text, NOTICE) != NULL;
}

void command_cut_to_excerpt(char **text, const char *prefix)
{
	if (!text_starts(*text, prefix))
		return;

	char *excerpt = command_excerpt(*text + strlen(prefix));

	xtake(text, xasprintf("%s%s", prefix, excerpt));
	free(excerpt);
}
