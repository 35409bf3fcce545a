/* Reading and editing the arguments, variables and image in a launch command. */
#include "config/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/server_command.h"
#include "config/word_list.h"
#include "input/pasted.h"

/* The text, with a stretch of it replaced. Releases cmd and frees the replacement. */
static char *replace_range(struct server_command *cmd, size_t start, size_t end, char *with)
{
	char *text = xasprintf("%.*s%s%s", (int)start, cmd->text, with, cmd->text + end);

	free(with);
	script_release(&cmd->script);
	return text;
}

static char *replace_word(struct server_command *cmd, size_t i, char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	free(value);
	return replace_range(cmd, cmd->script.tokens[i].start, cmd->script.tokens[i].end,
	                     buf_detach(&quoted));
}

/* Makes docker's --env=NAME=x two words, so that the assignment is found like any other. */
static void split_env_options(char *text)
{
	struct server_command cmd = server_command_find(text);

	for (size_t i = cmd.run; i < MIN(cmd.image, cmd.end); i++)
		if (text_starts(text + cmd.script.tokens[i].start, "--env="))
			text[cmd.script.tokens[i].start + strlen("--env")] = ' ';
	script_release(&cmd.script);
}

static struct script find_server(const char *text, size_t *first, size_t *end)
{
	struct server_command cmd = server_command_find(text);

	*first = cmd.first;
	*end = cmd.end;
	return cmd.script;
}

char *command_repair(const char *text, struct error *err)
{
	char *command = pasted_launch_command(text, find_server, err);

	if (command)
		split_env_options(command);
	return command;
}

const struct dialect *command_dialect(const char *text)
{
	struct server_command cmd = server_command_find(text);

	script_release(&cmd.script);
	return cmd.dialect;
}

void command_args(const char *text, struct strlist *args)
{
	struct server_command cmd = server_command_find(text);

	if (cmd.inner != NONE)
		command_args(word_at(&cmd, cmd.inner), args);
	for (size_t i = cmd.args; i < cmd.end && cmd.inner == NONE; i++)
		strlist_add(args, word_at(&cmd, i));
	script_release(&cmd.script);
}

const char *command_obstacle(const char *text)
{
	struct server_command cmd = server_command_find(text);
	const char *obstacle = NULL;

	if (cmd.script.unclosed)
		obstacle = "the script that it gives a shell has a quote that is never closed";
	else if (cmd.inner == cmd.first)
		obstacle = "the quotes around it make it one program's name; remove them";
	else if (cmd.inner != NONE)
		obstacle = command_obstacle(word_at(&cmd, cmd.inner));
	script_release(&cmd.script);
	return obstacle;
}

struct replacement {
	struct strlist old;
	const struct strlist *args;
};

static bool replace_args(struct word_list *list, const void *arg)
{
	const struct replacement *r = arg;
	bool is_it = list->starts_server && list->words.count - list->args == r->old.count;

	for (size_t i = 0; is_it && i < r->old.count; i++)
		is_it = text_equal(list->words.items[list->args + i], r->old.items[i]);
	while (is_it && list->words.count > list->args)
		free(list->words.items[--list->words.count]);
	if (is_it)
		strlist_extend(&list->words, r->args);
	return is_it;
}

char *command_with_args(const char *text, const struct strlist *args)
{
	struct replacement r = { .args = args };

	command_args(text, &r.old);

	char *changed = word_list_edit(text, 0, replace_args, &r);

	strlist_release(&r.old);
	return changed ? changed : xstrdup(text);
}

/* The last assignment before the server's arguments. NAME=${NAME:-1} only sets a default. */
static size_t find_assignment(const struct server_command *cmd, const char *name, bool defaults_too)
{
	for (size_t i = MIN(cmd->args, cmd->end); i-- > 0;) {
		const char *word = word_at(cmd, i);

		if (assignment_name(word) == strlen(name) && text_starts(word, name) &&
		    (defaults_too || !script_uses_variable(word, name)))
			return i;
	}
	return NONE;
}

char *command_env(const char *text, const char *name)
{
	struct server_command cmd = server_command_find(text);
	size_t found = find_assignment(&cmd, name, true);
	char *value = cmd.inner != NONE ? command_env(word_at(&cmd, cmd.inner), name) : NULL;

	if (!value && found != NONE)
		value = xstrdup(word_at(&cmd, found) + strlen(name) + 1);
	script_release(&cmd.script);
	return value;
}

bool command_assigns(const char *text, const char *name, bool defaults_too)
{
	struct server_command cmd = server_command_find(text);
	bool assigns = find_assignment(&cmd, name, defaults_too) != NONE;

	assigns = assigns || (cmd.inner != NONE &&
	                      command_assigns(word_at(&cmd, cmd.inner), name, defaults_too));
	script_release(&cmd.script);
	return assigns;
}

static char *insert_before(struct server_command *cmd, size_t i, char *words)
{
	return replace_range(cmd, cmd->script.tokens[i].start, cmd->script.tokens[i].start, words);
}

/* A variable that is exported earlier, or that qwendiag inherited, needs an explicit unset. */
static char *unset_env(struct server_command *cmd, const char *name)
{
	const struct shell_token *tokens = cmd->script.tokens;
	size_t found = find_assignment(cmd, name, true);

	if (found == NONE || found < cmd->first)
		return insert_before(cmd, cmd->first - tokens[cmd->first].in_array,
		                     xasprintf("unset %s; ", name));

	size_t from = found - (found && text_is_one_of(word_at(cmd, found - 1), "-e --env"));
	char *rest = replace_range(cmd, tokens[from].start, tokens[found + 1].start, xstrdup(""));
	char *again = command_env(rest, name);

	if (again || getenv(name)) {
		char *shorter = rest;

		rest = command_with_env(shorter, name, NULL);
		free(shorter);
	}
	free(again);
	return rest;
}

static bool shell_expands(const struct server_command *cmd, const char *name)
{
	for (size_t i = 0; i < cmd->script.count; i++)
		if (cmd->script.tokens[i].expands && script_uses_variable(word_at(cmd, i), name))
			return true;
	return false;
}

/* An assignment must follow sudo and env -i, which clear the environment. */
static size_t place_for_assignment(const struct server_command *cmd)
{
	size_t place = cmd->first;

	for (size_t i = cmd->first; i < MIN(cmd->args, cmd->end); i++)
		if (text_equal(word_at(cmd, i), "sudo") ||
		    (text_equal(word_at(cmd, i), "-i") && text_equal(word_at(cmd, i - 1), "env")))
			place = i + 1;
	return place;
}

static size_t top_of(const struct server_command *cmd)
{
	size_t top = 0;

	while (cmd->text[cmd->script.tokens[top].start] == '\n')
		top++;
	return top;
}

char *command_with_export(const char *text, const char *name, const char *value, bool at_top)
{
	struct server_command cmd = server_command_find(text);
	struct buf words = { 0 };

	buf_addf(&words, "export %s=", name);
	quote_shell(&words, value);
	buf_adds(&words, "; ");
	return insert_before(
		&cmd, at_top || cmd.script.tokens[cmd.first].in_array ? top_of(&cmd) : cmd.first,
		buf_detach(&words));
}

static char *add_assignment(struct server_command *cmd, const char *name, const char *assignment)
{
	/* NAME=x before a command reaches neither its own $NAME nor the script's other branches. */
	if (shell_expands(cmd, name) ||
	    ((cmd->starts > 1 || cmd->script.tokens[cmd->first].in_array) && cmd->run == NONE))
		return insert_before(cmd, top_of(cmd), xasprintf("export %s; ", assignment));
	if (cmd->run != NONE)
		return insert_before(cmd, cmd->image != NONE ? cmd->image : cmd->run + 1,
		                     xasprintf("-e %s ", assignment));
	return insert_before(cmd, place_for_assignment(cmd), xasprintf("%s ", assignment));
}

char *command_with_env(const char *text, const char *name, const char *value)
{
	struct server_command cmd = server_command_find(text);
	const struct shell_token *tokens = cmd.script.tokens;
	size_t found = find_assignment(&cmd, name, false);
	struct buf word = { 0 };

	if (cmd.inner != NONE && !tokens[cmd.inner].expands && found == NONE)
		return replace_word(&cmd, cmd.inner,
		                    command_with_env(word_at(&cmd, cmd.inner), name, value));
	if (!value)
		return unset_env(&cmd, name);
	buf_addf(&word, "%s=", name);
	quote_shell(&word, value);
	if (found != NONE)
		return replace_range(&cmd, tokens[found].start, tokens[found].end,
		                     buf_detach(&word));

	char *changed = add_assignment(&cmd, name, word.data);

	buf_release(&word);
	return changed;
}

char *command_image(const char *text)
{
	struct server_command cmd = server_command_find(text);
	char *image = cmd.image != NONE ? xstrdup(word_at(&cmd, cmd.image)) : NULL;

	script_release(&cmd.script);
	return image;
}
