#include "input/curl.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json_scan.h"
#include "base/text.h"
#include "input/pasted.h"
#include "input/pasted_chars.h"
#include "input/shell.h"
#include "input/text_file.h"

enum { OBJECTS_TRIED = 16, COMMANDS_TRIED = 16 };

enum shell { SHELL_POSIX, SHELL_POWERSHELL, SHELL_CMD, SHELL_COUNT };

static const char *(*const read_word[SHELL_COUNT])(const char *text, struct shell_text *word) = {
	shell_posix_word,
	shell_powershell_word,
	shell_cmd_word,
};

/* What a command posts. */
struct data {
	const char *start, *end; /* as it was typed; NULL if it posts nothing */
	struct shell_text text;
};

/* One command, and what follows it up to the next. */
struct command {
	const char *start;
	enum shell likeliest;
	struct data data;
	char *url;
};

static void clear_data(struct data *data)
{
	buf_release(&data->text.value);
	*data = (struct data){ 0 };
}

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

/* Makes the word the data, less the option that is joined to it. */
static void take_data(struct data *data, struct shell_text *word, size_t option_len)
{
	data->text = *word;
	data->text.value = (struct buf){ 0 };
	buf_add(&data->text.value, word->value.data + option_len, word->value.len - option_len);
	for (size_t i = 0; i < word->variable_count; i++)
		data->text.variables[i].offset -= option_len;
}

/* Line ends do not end the command, since a paste often loses its backslashes. */
static void find_data(struct command *c, enum shell shell)
{
	struct data *data = &c->data;
	bool data_is_next = false;

	clear_data(data);
	xreplace(&c->url, NULL);
	for (const char *p = c->start;
	     p && *(p = shell_skip(p)) && !(data->start && (c->url || *p == '{'));) {
		struct shell_text word = { 0 };
		const char *start = p;

		p = read_word[shell](p, &word);

		const char *plain = buf_str(&word.value);
		const char *value = data_is_next ? plain : data_in(plain);

		data_is_next = value && !*value;
		if (value && *value && !data->start) {
			*data = (struct data){ start, p ? p : start + strlen(start) };
			take_data(data, &word, (size_t)(value - plain));
		} else if (!value && !c->url && strstr(plain, "/completions") &&
		           !strstr(plain, ": ")) {
			c->url = xstrdup(plain);
		}
		buf_release(&word.value);
	}

	const char *json = buf_str(&data->text.value);

	/* Before version 7.3, PowerShell hands quotes to a program unguarded. */
	if (shell == SHELL_POWERSHELL && *json == '{' &&
	    text_starts(text_skip_space(json + 1), "\\\""))
		shell_windows_unescape(&data->text);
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

static bool is_request(const struct data *data)
{
	const struct buf *json = &data->text.value;
	cJSON *body = json_parse(buf_str(json), json->len, JSON_LENIENT, NULL);
	bool found = json_get(body, "messages") != NULL;

	cJSON_Delete(body);
	return found;
}

/* Finds the data by each shell's rules in turn; if none gives a request, by the likeliest's. */
static bool find_request(struct command *c)
{
	for (int i = 0; i <= SHELL_COUNT; i++) {
		find_data(c, (c->likeliest + i) % SHELL_COUNT);
		if (i < SHELL_COUNT && is_request(&c->data))
			return true;
	}
	return false;
}

/* Takes the data from the brace on, if that opens a here-document or PowerShell's like of it. */
static bool read_here_document(struct data *data, const char *text, const char *brace)
{
	const char *here = text_find_last(text, (size_t)(brace - text), "<<"), *open = brace;
	const char *end = here ? shell_here_end(here, here, true) : NULL;

	while (open > text && is_space(open[-1]))
		open--;

	bool is_powershell = open - text > 1 && open[-2] == '@' && is_among(open[-1], "'\"");
	bool expands = is_powershell ? open[-1] == '"' : end && shell_here_expands(here);

	if (is_powershell)
		end = strstr(brace, expands ? "\n\"@" : "\n'@");
	if (!memchr(open, '\n', (size_t)(brace - open)) || !end || end <= brace)
		return false;
	clear_data(data);
	*data = (struct data){ brace, end };
	if (!expands)
		buf_add(&data->text.value, brace, (size_t)(end - brace));
	else if (is_powershell)
		shell_powershell_here_text(brace, end, &data->text);
	else
		shell_here_text(brace, end, &data->text);
	return true;
}

static size_t object_length(const char *text)
{
	return pasted_scan_json(text, strlen(text), &(struct paste_error){ 0 });
}

/* Drops what follows the data's object, such as a pipe that touches it. */
static bool starts_with_request(struct data *data)
{
	buf_truncate(&data->text.value, object_length(buf_str(&data->text.value)));
	return is_request(data);
}

/* Apostrophes may have broken its single quotes, so only '$X' is taken for a variable. */
static bool read_as_typed(struct data *data, const char *brace, bool in_single_quotes)
{
	clear_data(data);
	*data = (struct data){ brace, brace + object_length(brace) };
	for (const char *p = brace; p < data->end; p++) {
		if (in_single_quotes && p[-1] == '\'' && shell_starts_variable(p))
			shell_note_variable(&data->text, p);
		buf_addc(&data->text.value, *p);
	}
	return is_request(data);
}

/* Reads the object at a brace by the quoting that opens just before it. */
static bool read_object(struct data *data, enum shell shell, const char *text, const char *brace)
{
	const char *quote = brace;

	if (read_here_document(data, text, brace))
		return starts_with_request(data);
	while (quote > text && is_space(*--quote))
		continue;
	if (*quote == '\'' || *quote == '"') {
		clear_data(data);
		data->start = quote - (quote > text && quote[-1] == '$');
		data->end = read_word[shell](data->start, &data->text);
		if (data->end && starts_with_request(data))
			return true;
	}
	return read_as_typed(data, brace, *quote == '\'');
}

/* For a here-document, a variable, or a body whose apostrophes broke its quoting. */
static bool find_bare_request(struct command *c, const char *text, const char *p)
{
	struct data data = { 0 };

	for (int i = 0; i < OBJECTS_TRIED && (p = strchr(p, '{')); i++, p++) {
		if (read_object(&data, c->likeliest, text, p)) {
			clear_data(&c->data);
			c->data = data;
			return true;
		}
	}
	clear_data(&data);
	return false;
}

/* A scanner whose last token is the value of the request's model; at the end if it has none. */
static struct json_scanner find_model(const struct buf *json)
{
	struct json_scanner s = { json->data, json->len };

	while (json_next_token(&s) != JSON_END) {
		if (s.depth == 1 && text_starts(s.text + s.start, "\"model\"") &&
		    json_next_token(&s) == JSON_COLON) {
			json_next_token(&s);
			break;
		}
	}
	return s;
}

/*
 * The first variable that the shell would have filled in, or NULL. Those in the
 * model do no harm, since a model that the server lacks gives way to its own.
 */
static const char *find_variable(const struct shell_text *text)
{
	struct json_scanner model = find_model(&text->value);

	for (size_t i = 0; i < text->variable_count; i++) {
		const struct shell_variable *v = &text->variables[i];
		bool is_in_model = v->offset >= model.start && v->offset < model.end;

		/* The last that could be noted stands for any that follow it. */
		if (!is_in_model || i + 1 == SHELL_MAX_VARIABLES)
			return v->typed;
	}
	return NULL;
}

static int line_of(const char *text, const char *p)
{
	return text_line_at(text, (size_t)(p - text));
}

static void explain(const struct doc *doc, const char *text, struct command *c)
{
	const char *brace = c->data.start ? strchr(c->data.start, '{') : NULL;

	if (brace && *buf_str(&c->data.text.value) == '@')
		read_here_document(&c->data, text, brace);

	const char *data = buf_str(&c->data.text.value), *odd = c->start;
	int line = line_of(text, c->data.start ? c->data.start : c->start);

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
	} else if (object_length(data) && !strstr(data, "\"messages\"")) {
		error_input(doc->err,
		            "%s:%d: this command's data has no 'messages'; give a request to "
		            "/chat/completions",
		            doc->path, line);
	} else {
		struct json_error problem = { 0, "it is not what is wanted here" };
		size_t len = c->data.text.value.len;

		cJSON_Delete(json_parse(data, len, JSON_LENIENT, &problem));

		struct paste_error mistake = pasted_explain_json(data, len, &problem);

		line += text_line_at(data, mistake.offset) - 1;
		error_input(doc->err, "%s:%d: this command's data is not valid JSON: %s; %s",
		            doc->path, line, mistake.cause, mistake.remedy);
	}
}

static void shift_lines(cJSON *node, int lines)
{
	json_set_line(node, json_line(node) + lines);
	json_foreach(child, node)
		shift_lines(child, lines);
}

/* The line of a later command that posts another request, or 0. */
static int line_of_second_request(const char *text, const struct command *c)
{
	const char *p = c->data.end;
	struct command next = { .likeliest = c->likeliest };
	bool differs = false;

	for (int i = 0; i < COMMANDS_TRIED && !differs && (p = strchr(p, '\n')); i++) {
		next.start = curl_command_in(p);
		if (!next.start || !find_request(&next))
			break;
		differs = !text_equal(next.data.text.value.data, c->data.text.value.data);
		p = next.data.end;
	}
	clear_data(&next.data);
	free(next.url);
	return differs ? line_of(text, next.start) : 0;
}

static cJSON *take_request(const struct doc *doc, const char *text, const struct command *c)
{
	const struct buf *json = &c->data.text.value;
	int line = line_of(text, c->data.start), second = line_of_second_request(text, c);
	const char *variable = find_variable(&c->data.text);

	if (variable) {
		error_input(doc->err,
		            "%s:%d: a shell would fill in the variables here, such as '%.*s'; put "
		            "their values in their place",
		            doc->path, line_of(text, variable),
		            (int)MIN(1 + strcspn(variable + 1, " \n\"'\\`"), 40), variable);
	} else if (encoding_fault(json->data, json->len)) {
		error_input(doc->err,
		            "%s:%d: the \\x escapes in this data are not UTF-8; copy the request's "
		            "body alone",
		            doc->path, line);
	} else if (second) {
		error_input(doc->err, "%s:%d: this is a second request, after line %d; keep one",
		            doc->path, second, line);
	} else {
		cJSON *body = doc_parse_json(doc, json->data, json->len);

		if (body)
			shift_lines(body, line - 1);
		return body;
	}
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
		             .likeliest = likeliest_shell(line, first) };
	cJSON *body = NULL;

	if (find_request(&c) || find_bare_request(&c, plain, c.start) ||
	    (*buf_str(&c.data.text.value) == '$' && find_bare_request(&c, plain, plain)))
		body = take_request(doc, plain, &c);
	else
		explain(doc, plain, &c);
	*url = c.url;
	clear_data(&c.data);
	free(plain);
	return body;
}
