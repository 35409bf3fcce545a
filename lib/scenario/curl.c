#include "scenario/curl.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "http/url.h"
#include "input/pasted.h"
#include "input/shell.h"
#include "input/text_file.h"

enum { OBJECTS_TRIED = 16, COMMANDS_TRIED = 16, MODEL_VARIABLES_MAX = 8 };

enum shell { SHELL_POSIX, SHELL_POWERSHELL, SHELL_CMD, SHELL_COUNT };

static const char *(*const read_word[SHELL_COUNT])(const char *text, struct buf *word) = {
	shell_word,
	shell_powershell_word,
	shell_cmd_word,
};

enum quoting {
	QUOTING_WORD,
	QUOTING_HERE,   /* a here-document that expands */
	QUOTING_BROKEN, /* single quotes, with apostrophes between them */
	QUOTING_NONE,
};

/* One command, and what follows it up to the next. */
struct command {
	const char *start;
	const char *data_start, *data_end; /* as it was typed; NULL if it posts nothing */
	struct buf data;
	enum shell likeliest, shell;
	enum quoting quoting;
	char **url;
};

static bool starts_with_word(const char *s, const char *word)
{
	size_t len = strlen(word);

	return to_lower(*s) == *word && strncasecmp(s, word, len) == 0 &&
	       (s[len] == ' ' || s[len] == '\t' || pasted_space(s + len));
}

static bool starts_command(const char *s)
{
	static const char *const names[] = {
		"curl", "curl.exe", "invoke-webrequest", "invoke-restmethod", "iwr", "irm"
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (starts_with_word(s, names[i]))
			return true;
	return false;
}

/* Past a prompt, "time", and PowerShell's "$reply =". */
static const char *skip_lead_in(const char *line)
{
	line += strspn(line, "\n \t>`#");
	line += pasted_prompt(line);
	line += strspn(line, " \t");
	if (*line == '$' && text_starts(line + strcspn(line, " \n"), " = "))
		line += strcspn(line, "=") + strlen("= ");
	line += strspn(line, "$%");
	return text_starts(line, "time ") ? line + strlen("time ") : line;
}

const char *curl_command_in(const char *text)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += strspn(line, "\n \t");
		/* Spares the millions of lines of a large request a closer look. */
		if (!strchr("-\"{}]", *line) && !is_digit(*line) &&
		    starts_command(line = skip_lead_in(line)))
			return line;
	}
	return NULL;
}

/* The value of a data option that is joined to it, "" if it is the next word, or NULL. */
static const char *data_in(const char *word)
{
	if (text_starts(word, "--data") || text_starts(word, "--json"))
		return strchr(word, '=') ? strchr(word, '=') + 1 : "";
	if (text_equal_nocase(word, "-Body"))
		return "";

	const char *letter = *word == '-' ? word + 1 + strspn(word + 1, "sSNfikvL") : "";

	return *letter == 'd' ? letter + 1 : NULL;
}

static void note_url(const char *word, char **url)
{
	struct error ignored;
	struct url parsed;

	if (*url || !strstr(word, "/completions") || url_parse(&parsed, word, &ignored) < 0)
		return;
	*parsed.query = '\0';
	*url = url_show(&parsed);
	url_release(&parsed);
}

/* Line ends do not end the command, since a paste often loses its backslashes. */
static void find_data(struct command *c)
{
	struct buf word = { 0 };
	bool data_is_next = false;

	c->data_start = NULL;
	c->quoting = QUOTING_WORD;
	buf_truncate(&c->data, 0);
	for (const char *p = c->start;
	     p && *(p = shell_skip(p)) && !(c->data_start && (*c->url || *p == '{'));) {
		const char *start = p, *value;

		buf_truncate(&word, 0);
		p = read_word[c->shell](p, &word);
		value = data_is_next ? buf_str(&word) : data_in(buf_str(&word));
		data_is_next = value && !*value;
		if (value && *value && !c->data_start) {
			buf_adds(&c->data, value);
			c->data_start = start;
			c->data_end = p ? p : start + strlen(start);
		} else if (!value) {
			note_url(buf_str(&word), c->url);
		}
	}
	/* Before version 7.3, PowerShell hands quotes to a program unguarded. */
	if (c->shell == SHELL_POWERSHELL && *buf_str(&c->data) == '{' &&
	    text_starts(text_skip_space(c->data.data + 1), "\\\""))
		shell_windows_unescape(&c->data);
	buf_release(&word);
}

/* By the prompt, the program and the continuation on the command's first line. */
static enum shell likeliest_shell(const char *line, const char *command)
{
	const char *end = command + strcspn(command, "\n");

	while (end[-1] == ' ')
		end--;
	if (end[-1] == '^' || text_find(command, (size_t)(end - command), " ^\"") ||
	    text_starts(line + 1, ":\\"))
		return SHELL_CMD;
	if (text_starts(line, "PS") || to_lower(*command) == 'i' || text_starts(end - 2, " `") ||
	    starts_with_word(command, "curl.exe"))
		return SHELL_POWERSHELL;
	return SHELL_POSIX;
}

static cJSON *parse_request(const char *text, size_t len)
{
	cJSON *body = json_parse(text, len, JSON_LENIENT, NULL);

	if (json_get(body, "messages"))
		return body;
	cJSON_Delete(body);
	return NULL;
}

static bool holds_request(const struct command *c)
{
	cJSON *body = parse_request(buf_str(&c->data), c->data.len);
	bool found = body != NULL;

	cJSON_Delete(body);
	return found;
}

/* Finds the data by each shell's rules in turn; if none gives a request, by the likeliest's. */
static bool find_request(struct command *c)
{
	for (int i = 0; i <= SHELL_COUNT; i++) {
		c->shell = (c->likeliest + i) % SHELL_COUNT;
		find_data(c);
		if (i < SHELL_COUNT && holds_request(c))
			return true;
	}
	return false;
}

/* Takes the data from the brace on, if that opens a here-document or PowerShell's like of it. */
static bool read_here_document(struct command *c, const char *text, const char *brace)
{
	const char *here = text_find_last(text, (size_t)(brace - text), "<<"), *open = brace;
	bool expands = false;
	const char *end = here ? shell_here_end(here, &expands) : NULL;

	while (open > text && is_space(open[-1]))
		open--;
	if (!memchr(open, '\n', (size_t)(brace - open)))
		return false;
	if (open - text > 1 && open[-2] == '@' && strchr("'\"", open[-1])) {
		expands = open[-1] == '"';
		end = strstr(brace, expands ? "\n\"@" : "\n'@");
		c->shell = SHELL_POWERSHELL;
	} else {
		c->shell = SHELL_POSIX;
	}
	if (!end || end <= brace)
		return false;

	char *typed = xstrndup(brace, (size_t)(end - brace));

	buf_truncate(&c->data, 0);
	if (!expands)
		buf_adds(&c->data, typed);
	else if (c->shell == SHELL_POSIX)
		shell_here_text(typed, &c->data);
	else
		shell_powershell_here_text(typed, &c->data);
	free(typed);
	c->data_start = brace;
	c->data_end = end;
	c->quoting = expands ? QUOTING_HERE : QUOTING_NONE;
	return true;
}

/* Drops what follows the data's object, such as a pipe that touches it. */
static bool starts_with_request(struct command *c)
{
	buf_truncate(&c->data,
	             pasted_scan_json(buf_str(&c->data), c->data.len, &(struct paste_error){ 0 }));
	return holds_request(c);
}

/* Reads the object as the shell would, and only failing that as it stands. */
static bool read_object(struct command *c, const char *text, const char *brace)
{
	const char *quote = brace;

	if (read_here_document(c, text, brace))
		return starts_with_request(c);
	while (quote > text && is_space(*--quote))
		continue;
	c->shell = c->likeliest;
	c->quoting = QUOTING_WORD;
	if (*quote == '\'' || *quote == '"') {
		buf_truncate(&c->data, 0);
		c->data_start = quote - (quote > text && quote[-1] == '$');
		c->data_end = read_word[c->shell](c->data_start, &c->data);
		if (c->data_end && starts_with_request(c))
			return true;
	}
	c->quoting = *quote == '\'' ? QUOTING_BROKEN : QUOTING_NONE;
	c->data_start = brace;
	c->data_end = brace + pasted_scan_json(brace, strlen(brace), &(struct paste_error){ 0 });
	buf_truncate(&c->data, 0);
	buf_add(&c->data, brace, (size_t)(c->data_end - brace));
	return holds_request(c);
}

/* For a here-document, a variable, or a body whose apostrophes broke its quoting. */
static bool find_bare_request(struct command *c, const char *text, const char *p)
{
	struct command trial = { .start = c->start, .likeliest = c->likeliest, .url = c->url };

	for (int i = 0; i < OBJECTS_TRIED && (p = strchr(p, '{')); i++, p++) {
		if (read_object(&trial, text, p)) {
			buf_release(&c->data);
			*c = trial;
			return true;
		}
	}
	buf_release(&trial.data);
	return false;
}

static bool find_any_request(struct command *c, const char *text)
{
	return find_request(c) || find_bare_request(c, text, c->start) ||
	       (*buf_str(&c->data) == '$' && find_bare_request(c, text, text));
}

static bool starts_variable(const char *s, enum shell shell)
{
	/* cmd.exe leaves an unset name alone, so "%s%d" and "%E2%80" are text. */
	if (shell == SHELL_CMD) {
		size_t len = *s == '%' ? strspn(s + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;

		return len > 2 && s[1 + len] == '%';
	}
	if (*s != '$')
		return *s == '`';
	return is_alnum(s[1]) || (strspn(s + 1, shell == SHELL_POSIX ? "_{(@*#?!$" : "_{(?") &&
	                          !text_starts(s, "$([char]"));
}

/* It is if spelling it otherwise gives another model. */
static bool is_in_model(const struct command *c, const char *text, const char *variable,
                        const char *model)
{
	char *changed = xstrdup(text);
	struct command other = { .start = changed + (c->start - text),
		                 .likeliest = c->likeliest,
		                 .url = c->url };

	changed[variable - text] = '_';

	cJSON *body = find_any_request(&other, changed)
	                      ? parse_request(other.data.data, other.data.len)
	                      : NULL;
	bool differs = !text_equal(json_string_or(body, "model", model), model);

	cJSON_Delete(body);
	buf_release(&other.data);
	free(changed);
	return differs;
}

/*
 * The first variable that the shell would have filled in, or NULL. Those in the
 * model do no harm, since a model that the server lacks gives way to its own.
 */
static const char *find_variable(const struct command *c, const char *text, const char *model)
{
	char escape = "\\`^"[c->shell], quote = '\0';
	bool dollar_quoted = false;
	int spared = 0;

	for (const char *p = c->data_start; p < c->data_end && c->quoting != QUOTING_NONE; p++) {
		if (c->quoting == QUOTING_BROKEN)
			quote = (char)(p > c->data_start && p[-1] == '\'' ? '\0' : '\'');
		if (*p == escape && (quote != '\'' || dollar_quoted)) {
			p++;
		} else if (c->quoting == QUOTING_WORD && c->shell != SHELL_CMD &&
		           (quote ? *p == quote : *p == '"' || *p == '\'')) {
			dollar_quoted = !quote && p > text && p[-1] == '$';
			quote = (char)(quote ? '\0' : *p);
		} else if (quote != '\'' && starts_variable(p, c->shell) &&
		           (spared++ == MODEL_VARIABLES_MAX || !is_in_model(c, text, p, model))) {
			return p;
		}
	}
	return NULL;
}

static int line_of(const char *text, const char *p)
{
	return text_line_at(text, (size_t)(p - text));
}

static void explain(const struct doc *doc, const char *text, struct command *c)
{
	const char *brace = c->data_start ? strchr(c->data_start, '{') : NULL;

	if (brace && *buf_str(&c->data) == '@')
		read_here_document(c, text, brace);

	const char *data = buf_str(&c->data), *odd = c->start;
	int line = line_of(text, c->data_start ? c->data_start : c->start);

	while (*odd && !pasted_space(odd) && !pasted_dash(odd))
		odd++;
	if (!*data && *odd) {
		error_input(doc->err, "%s:%d: this command has %s; type a plain one", doc->path,
		            line_of(text, odd),
		            pasted_space(odd) ? "a no-break space" : "a long dash");
	} else if (!*data) {
		error_input(doc->err, "%s:%d: this command posts no data; paste all of it",
		            doc->path, line);
	} else if (*data == '@' && !text_equal(data, "@-")) {
		error_input(doc->err,
		            "%s:%d: this command reads its body from '%.200s'; give that file "
		            "to qwendiag instead",
		            doc->path, line, data + 1);
	} else if (pasted_scan_json(data, c->data.len, &(struct paste_error){ 0 }) &&
	           !strstr(data, "\"messages\"")) {
		error_input(doc->err,
		            "%s:%d: this command's data has no 'messages'; give a request to "
		            "/chat/completions",
		            doc->path, line);
	} else {
		struct json_error problem = { 0, "it is not what is wanted here" };

		cJSON_Delete(json_parse(data, c->data.len, JSON_LENIENT, &problem));

		struct paste_error mistake = pasted_explain_json(data, c->data.len, &problem);

		line += text_line_at(data, mistake.offset) - 1;
		error_input(doc->err, "%s:%d: this command's data is not valid JSON: %s; %s",
		            doc->path, line, mistake.cause, mistake.remedy);
	}
}

static void shift_lines(cJSON *node, int lines)
{
	node->valueint += lines;
	json_foreach(child, node)
		shift_lines(child, lines);
}

/* The line of a later command that posts another request, or 0. */
static int line_of_rival(const char *text, const struct command *c)
{
	const char *p = c->data_end;
	char *url = NULL;
	struct command next = { .likeliest = c->likeliest, .url = &url };
	bool differs = false;

	for (int i = 0; i < COMMANDS_TRIED && !differs && (p = strchr(p, '\n')); i++) {
		next.start = curl_command_in(p);
		if (!next.start || !find_request(&next))
			break;
		differs = !text_equal(next.data.data, c->data.data);
		p = next.data_end;
	}
	buf_release(&next.data);
	free(url);
	return differs ? line_of(text, next.start) : 0;
}

static cJSON *take_request(const struct doc *doc, const char *text, const struct command *c)
{
	cJSON *body = doc_parse_json(doc, c->data.data, c->data.len);
	int line = line_of(text, c->data_start), rival = line_of_rival(text, c);
	const char *variable = find_variable(c, text, json_string_or(body, "model", ""));

	if (variable) {
		error_input(doc->err,
		            "%s:%d: a shell would fill in the variables here, such as '%.*s'; put "
		            "their values in their place",
		            doc->path, line_of(text, variable),
		            (int)MIN(1 + strcspn(variable + 1, " \n\"'\\`"), 40), variable);
	} else if (encoding_fault(c->data.data, c->data.len)) {
		error_input(doc->err,
		            "%s:%d: the \\x escapes in this data are not UTF-8; copy the request's "
		            "body alone",
		            doc->path, line);
	} else if (rival) {
		error_input(doc->err, "%s:%d: this is a second request, after line %d; keep one",
		            doc->path, rival, line);
	} else {
		shift_lines(body, line - 1);
		return body;
	}
	cJSON_Delete(body);
	return NULL;
}

cJSON *curl_command_request(const struct doc *doc, const char *text, char **url)
{
	struct buf own = { 0 };
	const char *first = curl_command_in(text), *line = first;

	/* Prompts count from the command's own line, whatever prose is above it. */
	while (line > text && line[-1] != '\n')
		line--;
	buf_adds(&own, line);
	pasted_strip_prompts(&own);

	char *plain = xasprintf("%.*s%s", (int)(line - text), text, own.data);

	buf_release(&own);

	struct command c = { .start = skip_lead_in(plain + (line - text)),
		             .likeliest = likeliest_shell(line, first),
		             .url = url };
	cJSON *body = NULL;

	if (find_any_request(&c, plain))
		body = take_request(doc, plain, &c);
	else
		explain(doc, plain, &c);
	buf_release(&c.data);
	free(plain);
	return body;
}
