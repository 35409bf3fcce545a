#include "config/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/server_command.h"
#include "input/doc.h"
#include "input/pasted.h"

/* The text, with a stretch of it replaced. Closes the view and frees the replacement. */
static char *server_command_splice(struct server_command *v, size_t start, size_t end, char *with)
{
	char *text = xasprintf("%.*s%s%s", (int)start, v->text, with, v->text + end);

	free(with);
	script_release(&v->script);
	return text;
}

static char *replace_word(struct server_command *v, size_t i, char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	free(value);
	return server_command_splice(v, v->script.tokens[i].start, v->script.tokens[i].end,
	                             buf_detach(&quoted));
}

/* Pasting leaves blanks after a backslash, or takes away its line end. Returns what is kept. */
static const char *skip_debris(struct buf *out, const char *kept, const char *p, bool starts_word)
{
	if (p < kept || *p != '\\')
		return kept;

	const char *after = p + 1 + strspn(p + 1, " \t\r");
	bool is_stray = !*after || (starts_word && after > p + 1 && *after == '-');

	if (!is_stray && *after != '\n')
		return kept;
	buf_add(out, kept, (size_t)(p - kept) + !is_stray);
	return after;
}

/* Only a word's two ends are looked at, so quoted text and here-documents stay as they are. */
static char *strip_debris(const char *given)
{
	struct buf text = { 0 }, out = { 0 };

	buf_adds(&text, given);
	buf_replace(&text, "\r\n", "\n");

	struct script script = script_read(buf_str(&text));
	const char *kept = buf_str(&text);

	for (const struct shell_token *t = script.tokens; t < script.tokens + script.count; t++) {
		if (t->kind != TOKEN_WORD)
			continue;

		const char *first = text.data + t->start, *last = text.data + t->end - 1;

		kept = skip_debris(&out, kept, first, true);
		kept = skip_debris(&out, kept, last - (last > first && is_space(*last)), false);
	}
	buf_adds(&out, kept);
	script_release(&script);
	buf_release(&text);
	return buf_detach(&out);
}

/* An option that opens the next line has lost its backslash. NONE if there is none. */
static size_t stranded_option(const struct server_command *v)
{
	size_t i = v->end;

	while (v->text[v->script.tokens[i].start] == '\n')
		i++;
	return i > v->end && v->text[v->script.tokens[i].start] == '-' ? i : NONE;
}

/* Makes docker's --env=NAME=x two words, so that the assignment is found like any other. */
static void split_env_options(const struct server_command *v, char *text)
{
	for (size_t i = v->run; i < MIN(v->image, v->end); i++)
		if (text_starts(text + v->script.tokens[i].start, "--env="))
			text[v->script.tokens[i].start + strlen("--env")] = ' ';
}

/* At the start of a word or of an option's value, or anywhere in an option's name. */
static bool has_typeset_syntax(const char *word, size_t len)
{
	size_t name = *word == '-' ? MIN(strcspn(word, "="), len) : 0;

	for (size_t i = 0; i < name; i++)
		if (pasted_dash(word + i))
			return true;
	return len && (pasted_quote(word) || pasted_dash(word) ||
	               (name && name < len && pasted_quote(word + name + 1)));
}

/* Comments, messages, here-documents and quoted text may hold any character. */
static const char *find_slip(const struct server_command *v, size_t *at)
{
	bool in_message = false;

	for (size_t i = 0; i < v->script.count; i++) {
		const struct shell_token *token = &v->script.tokens[i];
		const char *word = v->text + token->start;
		size_t bare = MIN(strcspn(word, "'\""), token->end - token->start);

		in_message = token->kind != TOKEN_BREAK &&
		             (in_message || text_is_one_of(token->value, "echo printf"));
		if (token->kind != TOKEN_WORD || in_message)
			continue;
		*at = token->start;
		for (size_t j = 0; j < bare; j++)
			if (pasted_space(word + j))
				return "has no-break spaces, as text from a web page does; replace "
				       "them with plain ones";
		/* Outside the server's own arguments they may be the words of a message. */
		if (i >= v->first && i < v->end && has_typeset_syntax(word, bare))
			return "has curly quotes or long dashes; replace them with plain ones";
	}
	*at = NONE;
	return NULL;
}

char *command_repair(const char *text, struct error *err)
{
	struct buf given = { 0 };

	buf_adds(&given, text);
	doc_unwrap(&given);
	text = buf_str(&given);

	size_t len = given.len;

	text_trim(&text, &len);

	int lines_before = text_line_at(buf_str(&given), (size_t)(text - buf_str(&given))) - 1;
	char *trimmed = xstrndup(text, len > COMMAND_MAX_BYTES ? 0 : len),
	     *mended = strip_debris(trimmed);

	free(trimmed);
	buf_release(&given);
	for (;;) {
		struct server_command v = server_command_find(mended);
		size_t stranded = stranded_option(&v);
		size_t slip_at = NONE;
		const char *problem;

		if (len > COMMAND_MAX_BYTES || v.script.count > COMMAND_MAX_TOKENS)
			problem = "is over 64 KiB or 4,000 words; give only what starts the server";
		else if (v.script.unclosed)
			problem = "has a quote or bracket that is never closed; close it";
		else if (!v.end)
			problem = "runs no program; give the line that starts the server";
		else
			problem = find_slip(&v, &slip_at);

		if (problem || stranded == NONE) {
			split_env_options(&v, mended);
			script_release(&v.script);
			if (!problem)
				return mended;
			error_input(err, "the command %s", problem);
			if (slip_at != NONE && (lines_before || strchr(mended, '\n')))
				error_prefix(err, "line %d: ",
				             lines_before + text_line_at(mended, slip_at));
			free(mended);
			return NULL;
		}

		char *joined =
			server_command_splice(&v, v.script.tokens[v.end - 1].end,
		                              v.script.tokens[stranded].start, xstrdup(" \\\n  "));

		free(mended);
		mended = joined;
	}
}

const struct dialect *command_dialect(const char *text)
{
	struct server_command v = server_command_find(text);

	script_release(&v.script);
	return v.dialect;
}

void command_args(const char *text, struct strlist *args)
{
	struct server_command v = server_command_find(text);

	if (v.inner != NONE)
		command_args(word_at(&v, v.inner), args);
	for (size_t i = v.args; i < v.end && v.inner == NONE; i++)
		strlist_add(args, word_at(&v, i));
	script_release(&v.script);
}

const char *command_obstacle(const char *text)
{
	struct server_command v = server_command_find(text);
	const char *obstacle = NULL;

	if (v.script.unclosed)
		obstacle = "the script that it gives a shell has a quote that is never closed";
	else if (v.starts > 1)
		obstacle = "it starts the server in several places; keep only the one that runs";
	else if (v.inner == v.first)
		obstacle = "the quotes around it make it one program's name; remove them";
	else if (v.inner != NONE && v.script.tokens[v.inner].expands)
		obstacle = "the server stands in double quotes with a variable; use single quotes";
	else if (v.inner != NONE)
		obstacle = command_obstacle(word_at(&v, v.inner));
	script_release(&v.script);
	return obstacle;
}

static void add_gap_before(struct buf *out, const struct server_command *v, size_t i)
{
	const struct shell_token *token = &v->script.tokens[i];

	buf_add(out, v->text + token[-1].end, token->start - token[-1].end);
}

/* common[i][j] is the length of the longest common subsequence of old[i..] and args[j..]. */
static uint16_t *common_tails(const struct server_command *v, const struct strlist *args)
{
	size_t rows = v->end - v->args + 1, columns = args->count + 1;
	uint16_t *common = xcalloc(rows * columns, sizeof(*common));

	for (size_t i = rows - 1; i-- > 0;) {
		for (size_t j = columns - 1; j-- > 0;) {
			uint16_t *cell = &common[i * columns + j];

			*cell = text_equal(word_at(v, v->args + i), args->items[j])
			                ? cell[columns + 1] + 1
			                : MAX(cell[columns], cell[1]);
		}
	}
	return common;
}

/* Words that stay keep their quoting and layout; a new option is laid out like the last old one. */
static char *merge_args(const struct server_command *v, const struct strlist *args)
{
	uint16_t *common = common_tails(v, args);
	size_t columns = args->count + 1, model = NONE, i = v->args;
	struct buf out = { 0 };

	for (size_t k = v->args; k < v->end; k++)
		if (*word_at(v, k) == '-' && !is_digit(word_at(v, k)[1]))
			model = k;
	for (size_t j = 0; j < args->count;) {
		const uint16_t *cell = &common[(i - v->args) * columns + j];
		const struct shell_token *old = &v->script.tokens[i];

		if (i < v->end && text_equal(old->value, args->items[j])) {
			add_gap_before(&out, v, i++);
			buf_add(&out, v->text + old->start, old->end - old->start);
			j++;
		} else if (i < v->end && cell[columns] >= cell[1]) {
			i++;
		} else {
			if (model != NONE && text_starts(args->items[j], "--"))
				add_gap_before(&out, v, model);
			else
				buf_addc(&out, ' ');
			quote_shell(&out, args->items[j++]);
		}
	}
	/* A number that touches a redirection would be read as its descriptor. */
	if (out.len && is_digit(out.data[out.len - 1]) &&
	    strspn(v->text + v->script.tokens[v->end - 1].end, "<>"))
		buf_addc(&out, ' ');
	free(common);
	return buf_detach(&out);
}

char *command_with_args(const char *text, const struct strlist *args)
{
	struct server_command v = server_command_find(text);

	if (v.inner != NONE)
		return replace_word(&v, v.inner, command_with_args(word_at(&v, v.inner), args));
	if (!v.end)
		return server_command_splice(&v, 0, 0, xstrdup(""));
	return server_command_splice(&v, v.script.tokens[v.args - 1].end,
	                             v.script.tokens[v.end - 1].end, merge_args(&v, args));
}

/* The last assignment before the server's arguments. NAME=${NAME:-1} only sets a default. */
static size_t find_assignment(const struct server_command *v, const char *name, bool defaults_too)
{
	for (size_t i = MIN(v->args, v->end); i-- > 0;) {
		const char *word = word_at(v, i);

		if (assignment_name(word) == strlen(name) && text_starts(word, name) &&
		    (defaults_too || !script_uses_variable(word, name)))
			return i;
	}
	return NONE;
}

char *command_env(const char *text, const char *name)
{
	struct server_command v = server_command_find(text);
	size_t at = find_assignment(&v, name, true);
	char *value = v.inner != NONE ? command_env(word_at(&v, v.inner), name) : NULL;

	if (!value && at != NONE)
		value = xstrdup(word_at(&v, at) + strlen(name) + 1);
	script_release(&v.script);
	return value;
}

static char *insert_before(struct server_command *v, size_t i, char *words)
{
	return server_command_splice(v, v->script.tokens[i].start, v->script.tokens[i].start,
	                             words);
}

/* One that is exported earlier, or that we have inherited, has to be unset in so many words. */
static char *unset_env(struct server_command *v, const char *name)
{
	const struct shell_token *tokens = v->script.tokens;
	size_t at = find_assignment(v, name, true);

	if (at == NONE || at < v->first)
		return insert_before(v, v->first, xasprintf("unset %s; ", name));

	size_t from = at - (at && text_is_one_of(word_at(v, at - 1), "-e --env"));
	char *rest =
		server_command_splice(v, tokens[from].start, tokens[at + 1].start, xstrdup(""));
	char *again = command_env(rest, name);

	if (again || getenv(name)) {
		char *shorter = rest;

		rest = command_with_env(shorter, name, NULL);
		free(shorter);
	}
	free(again);
	return rest;
}

static bool shell_expands(const struct server_command *v, const char *name)
{
	for (size_t i = 0; i < v->script.count; i++)
		if (v->script.tokens[i].expands && script_uses_variable(word_at(v, i), name))
			return true;
	return false;
}

/* Behind whatever would clear the environment. */
static size_t place_for_assignment(const struct server_command *v)
{
	size_t place = v->first;

	for (size_t i = v->first; i < MIN(v->args, v->end); i++)
		if (text_equal(word_at(v, i), "sudo") ||
		    (text_equal(word_at(v, i), "-i") && text_equal(word_at(v, i - 1), "env")))
			place = i + 1;
	return place;
}

static char *add_assignment(struct server_command *v, const char *name, const char *assignment)
{
	size_t top = 0;

	/* NAME=x before a command reaches neither its own $NAME nor the script's other branches. */
	if (shell_expands(v, name) || (v->starts > 1 && v->run == NONE)) {
		while (v->text[v->script.tokens[top].start] == '\n')
			top++;
		return insert_before(v, top, xasprintf("export %s; ", assignment));
	}
	if (v->run != NONE)
		return insert_before(v, v->image != NONE ? v->image : v->run + 1,
		                     xasprintf("-e %s ", assignment));
	return insert_before(v, place_for_assignment(v), xasprintf("%s ", assignment));
}

char *command_with_env(const char *text, const char *name, const char *value)
{
	struct server_command v = server_command_find(text);
	const struct shell_token *tokens = v.script.tokens;
	size_t at = find_assignment(&v, name, false);
	struct buf word = { 0 };

	if (v.inner != NONE && !tokens[v.inner].expands && at == NONE)
		return replace_word(&v, v.inner,
		                    command_with_env(word_at(&v, v.inner), name, value));
	if (!value)
		return unset_env(&v, name);
	buf_addf(&word, "%s=", name);
	quote_shell(&word, value);
	if (at != NONE)
		return server_command_splice(&v, tokens[at].start, tokens[at].end,
		                             buf_detach(&word));

	char *changed = add_assignment(&v, name, word.data);

	buf_release(&word);
	return changed;
}

char *command_image(const char *text)
{
	struct server_command v = server_command_find(text);
	char *image = v.image != NONE ? xstrdup(word_at(&v, v.image)) : NULL;

	script_release(&v.script);
	return image;
}

char *command_with_image(const char *text, const char *image)
{
	struct server_command v = server_command_find(text);

	if (v.image != NONE)
		return replace_word(&v, v.image, xstrdup(image));
	script_release(&v.script);
	return NULL;
}

int command_host_port(const char *text, int port)
{
	struct server_command v = server_command_find(text);
	int host_port = port;

	for (size_t i = v.run; i < v.args; i++) {
		const char *mapping = word_at(&v, i + 1), *inside = strrchr(mapping, ':'),
			   *outside = inside;

		if (!text_is_one_of(word_at(&v, i), "-p --publish") || !inside ||
		    strtol(inside + 1, NULL, 10) != port)
			continue;
		while (outside > mapping && outside[-1] != ':')
			outside--;
		host_port = (int)strtol(outside, NULL, 10);
	}
	script_release(&v.script);
	return host_port;
}

void command_mounts(const char *text, struct strlist *mounts)
{
	struct server_command v = server_command_find(text);

	for (size_t i = v.run; i < MIN(v.image, v.end); i++)
		if (text_is_one_of(word_at(&v, i), "-v --volume"))
			strlist_add(mounts, word_at(&v, i + 1));
	script_release(&v.script);
}
