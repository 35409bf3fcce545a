/* Pasted commands: the one that launches a server, and qwendiag's own arguments. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "input/pasted.h"
#include "input/pasted_chars.h"

/* Pasting leaves blanks after a backslash, or takes away its line end. Returns what is kept. */
static const char *skip_stray_backslash(struct buf *out, const char *kept, const char *p,
                                        bool starts_word)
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
static char *repair_backslashes(const char *given)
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

		kept = skip_stray_backslash(&out, kept, first, true);
		kept = skip_stray_backslash(&out, kept, last - (last > first && is_space(*last)),
		                            false);
	}
	buf_adds(&out, kept);
	script_release(&script);
	buf_release(&text);
	return buf_detach(&out);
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

/* A launch command, with the range of the server's tokens. */
struct launch_text {
	char *text;
	struct script script;
	size_t first, end;
};

/* Comments, messages, here-documents and quoted text may hold any character. */
static const char *find_typeset(const struct launch_text *t, const char **where)
{
	bool in_message = false;

	for (size_t i = 0; i < t->script.count; i++) {
		const struct shell_token *token = &t->script.tokens[i];
		const char *word = *where = t->text + token->start;
		size_t bare = MIN(strcspn(word, "'\""), token->end - token->start);

		in_message = token->kind != TOKEN_BREAK &&
		             (in_message || text_is_one_of(token->value, "echo printf"));
		if (token->kind != TOKEN_WORD || in_message)
			continue;
		for (size_t j = 0; j < bare; j++)
			if (pasted_space(word + j))
				return "has no-break spaces, as text from a web page does; replace "
				       "them with plain ones";
		/* Outside the server's own arguments they may be the words of a message. */
		if (i >= t->first && i < t->end && has_typeset_syntax(word, bare))
			return "has curly quotes or long dashes; replace them with plain ones";
	}
	return NULL;
}

static int refuse_size(struct error *err)
{
	return error_input(err, "the command is over 64 KiB or 4,000 words; give only what starts "
	                        "the server");
}

static int check_launch(const struct launch_text *t, int lines_before, struct error *err)
{
	if (t->script.count > COMMAND_MAX_TOKENS)
		return refuse_size(err);
	if (t->script.unclosed)
		return error_input(err, "the command has a quote or bracket that is never closed; "
		                        "close it");
	if (!t->end)
		return error_input(err, "the command runs no program; give the line that starts "
		                        "the server");

	const char *where = NULL, *problem = find_typeset(t, &where);

	if (!problem)
		return 0;
	error_input(err, "the command %s", problem);
	if (lines_before || strchr(t->text, '\n'))
		error_prefix(err, "line %d: ",
		             lines_before + text_line_at(t->text, (size_t)(where - t->text)));
	return -1;
}

/* An option that opens the next line has lost its backslash. NULL if there is none. */
static char *join_next_line(const struct launch_text *t)
{
	const struct shell_token *end = &t->script.tokens[t->end], *next = end;

	while (t->text[next->start] == '\n')
		next++;
	if (next == end || t->text[next->start] != '-')
		return NULL;
	return xasprintf("%.*s \\\n  %s", (int)end[-1].end, t->text, t->text + next->start);
}

char *pasted_launch_command(const char *text, find_server_fn *find_server, struct error *err)
{
	struct buf given = { 0 };

	buf_adds(&given, text);
	pasted_unwrap(&given);
	text = given.data;

	size_t len = given.len;

	text_trim(&text, &len);
	buf_truncate(&given, (size_t)(text - given.data) + len);

	int lines_before = text_line_at(given.data, (size_t)(text - given.data)) - 1;
	int rc = len > COMMAND_MAX_BYTES ? refuse_size(err) : 0;
	struct launch_text t = { 0 };

	for (char *next = rc == 0 ? repair_backslashes(text) : NULL; next;) {
		xtake(&t.text, next);
		t.script = find_server(t.text, &t.first, &t.end);
		rc = check_launch(&t, lines_before, err);
		next = rc == 0 ? join_next_line(&t) : NULL;
		script_release(&t.script);
	}
	buf_release(&given);
	if (rc < 0)
		xreplace(&t.text, NULL);
	return t.text;
}

/* Curly quotes around the value, or around what it assigns. Any others are its text. */
static bool has_curly_quoting(const char *option, const char *value)
{
	const char *equals = strchr(value, '='), *assigned = equals ? equals + 1 : "";
	size_t len = strcspn(assigned, text_equal(option, "vary") ? "," : "");
	/* The shell ends such a value at its first space. */
	bool is_unclosed = pasted_quote(value) && !text_mentions(value + 1, "“|”|’");

	return is_unclosed || pasted_in_curly_quotes(value, strlen(value)) ||
	       pasted_in_curly_quotes(assigned, len) ||
	       pasted_in_curly_quotes(assigned, strlen(assigned));
}

/* The shell passes these on as part of the value. */
static int check_value(const char *option, const char *value, struct error *err)
{
	const char *last = value + utf8_floor(value, strlen(value) - 1);

	if (has_curly_quoting(option, value))
		return error_input(err, "the value of --%s has curly quotes; type straight ones",
		                   option);
	if (pasted_space(value) || pasted_space(last) || strstr(value, "\u00A0-"))
		return error_input(err, "the value of --%s has a no-break space; type it again",
		                   option);
	return *last != '\r' ? 0
	                     : error_input(err,
	                                   "the value of --%s ends in a carriage return; save the "
	                                   "script with LF line ends",
	                                   option);
}

/* What is left of an option that was pasted or typed wrongly. */
static int check_operand(const char *word, struct error *err)
{
	const char *plain = pasted_skip_space(word);

	if (dir_exists(word))
		return 0;
	if (pasted_dash(plain))
		return error_input(err, "'%.*s' starts with a long dash; type - or --",
		                   (int)strcspn(word, "="), word);
	if (pasted_has_space(word) && (*plain == '-' || strstr(word, "\u00A0-")))
		return error_input(err,
		                   "an option has a no-break space before it; type a plain one");
	if (!*plain || *plain == '-' || text_is_one_of(plain, "\\ ^ `"))
		return error_input(err,
		                   "a line continuation is broken; end the line with '\\', with "
		                   "nothing after it, or write all on one line");
	if (text_equal(word, "%"))
		return error_input(err, "the shell has split off a '%%'; write the rate like 5%%");
	return 0;
}

int pasted_check_argument(const char *option, const char *word, struct error *err)
{
	if (!*word || file_exists(word))
		return 0;
	return option ? check_value(option, word, err) : check_operand(word, err);
}

const char *pasted_option_hint(const char *option)
{
	return pasted_has_space(option) ? "; it has a no-break space, so type a plain one" : NULL;
}
