#include "input/curl.h"

#include <string.h>
#include <strings.h>

#include "base/api_routes.h"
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

/* The search for what a command posts. */
struct data {
	const char *file; /* all of the text */
	enum shell likeliest;
	const char *start, *end; /* as it was typed */
	struct shell_text text;
};

static void restart(struct data *data, const char *start, const char *end)
{
	buf_release(&data->text.value);
	*data = (struct data){ data->file, data->likeliest, start, end };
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

/*
 * Where the value of the first data option starts, or NULL. Line ends do not end the command,
 * since a paste often loses its backslashes.
 */
static const char *find_data_option(const char *p)
{
	for (; *(p = shell_skip(p)); p += strcspn(p, " \t\n\v\f\r")) {
		const char *end = *p == '-' ? p + 1 + strspn(p + 1, "sSNfikvL") : p;

		if (text_starts(p, "--data") || text_starts(p, "--json") ||
		    starts_with_word(p, "-body"))
			end = p + strcspn(p, "= \t\n");
		else if (*p != '-' || *end++ != 'd')
			continue;
		return *end == '=' ? end + 1 : shell_skip(end);
	}
	return NULL;
}

/* The first word with the path of a completion that starts in a range, or NULL. To be freed. */
static char *find_url(const char *from, const char *to)
{
	static const char delimiters[] = " \t\n\"'^`";
	static const char *const routes[] = { API_ROUTES };
	const char *url = NULL;

	for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
		const char *at = text_find(from, (size_t)(to - from), routes[i]);

		if (at && (!url || at < url))
			url = at;
	}
	while (url && url > from && !strchr(delimiters, url[-1]))
		url--;
	return url ? xstrndup(url, strcspn(url, delimiters)) : NULL;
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

static void read_as_word(struct data *data, const char *start, enum shell shell)
{
	restart(data, start, NULL);
	data->end = read_word[shell](start, &data->text);
	if (!data->end)
		data->end = start + strlen(start);

	const char *json = buf_str(&data->text.value);

	/* Before version 7.3, PowerShell hands quotes to a program unguarded. */
	if (shell == SHELL_POWERSHELL && *json == '{' &&
	    text_starts(text_skip_space(json + 1), "\\\""))
		shell_windows_unescape(&data->text.value);
}

/* Takes the data from the brace on, if that opens a here-document or PowerShell's like of it. */
static bool read_here_document(struct data *data, const char *brace)
{
	const char *text = data->file;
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
	restart(data, brace, end);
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

/* Apostrophes may have broken its single quotes, so only '$X' is taken for a variable. */
static void read_as_typed(struct data *data, const char *brace, bool in_single_quotes)
{
	restart(data, brace, brace + object_length(brace));
	buf_add(&data->text.value, brace, (size_t)(data->end - brace));
	for (const char *p = brace; in_single_quotes && p < data->end; p++)
		if (*p == '\'' && shell_starts_variable(p + 1))
			shell_note_variable(&data->text, p + 1);
}

/* Drops what follows the data's object, such as a pipe that touches it. */
static bool starts_with_request(struct data *data)
{
	struct buf *json = &data->text.value;

	buf_truncate(json, object_length(buf_str(json)));

	cJSON *body = json_parse(buf_str(json), json->len, JSON_LENIENT, NULL);
	bool found = doc_is_request(body);

	cJSON_Delete(body);
	return found;
}

/* A quote does not tell which shell it is for, so each reads it in turn, the likeliest first. */
static bool read_request(struct data *data, const char *brace)
{
	const char *quote = brace;

	if (read_here_document(data, brace))
		return starts_with_request(data);
	while (quote > data->file && is_among(*--quote, " \t\n^"))
		continue;

	bool is_quoted = *quote == '\'' || *quote == '"';
	const char *start = is_quoted ? quote - (quote > data->file && quote[-1] == '$') : brace;

	for (int i = 0; i < SHELL_COUNT && (is_quoted || brace[1] == '\\'); i++) {
		read_as_word(data, start, (data->likeliest + i) % SHELL_COUNT);
		if (starts_with_request(data))
			return true;
	}
	read_as_typed(data, brace, *quote == '\'');
	return starts_with_request(data);
}

/* Tries the first few objects from p on. */
static bool find_request(struct data *data, const char *p)
{
	for (int i = 0; i < OBJECTS_TRIED && (p = strchr(p, '{')); i++, p++)
		if (read_request(data, p))
			return true;
	return false;
}

/*
 * The first variable that the shell would have filled in, or NULL. Those in the
 * model do no harm, since a model that the server lacks gives way to its own.
 */
static const char *find_variable(const struct shell_text *text, const char *model)
{
	for (size_t i = 0; i < text->variable_count; i++) {
		const char *variable = text->variables[i], *end = variable + 1;

		while (is_alnum(*end) || is_among(*end, "_{("))
			end++;
		model = memmem(model, strlen(model), variable, (size_t)(end - variable));
		/* The last that could be noted stands for any that follow it. */
		if (!model || i + 1 == SHELL_MAX_VARIABLES)
			return variable;
		model++;
	}
	return NULL;
}

static int line_of(const struct data *data, const char *p)
{
	return text_line_at(data->file, (size_t)(p - data->file));
}

/* value is that of the command's data option, or NULL. */
static int explain(const struct doc *doc, struct data *data, const char *command, const char *value)
{
	const char *brace = value ? strchr(value, '{') : NULL, *odd = command;

	read_as_word(data, value ? value : "", data->likeliest);
	if (brace && *buf_str(&data->text.value) == '@')
		read_here_document(data, brace);

	const char *json = buf_str(&data->text.value);
	int line = line_of(data, *json ? data->start : command);

	while (*odd && !pasted_space(odd) && !pasted_dash(odd))
		odd++;
	if (!*json && *odd)
		return doc_fail_at(doc, line_of(data, odd), "this command has %s; type a plain one",
		                   pasted_space(odd) ? "a no-break space" : "a long dash");
	if (!*json)
		return doc_fail_at(doc, line, "this command posts no data; paste all of it");
	if (*json == '@' && !text_equal(json, "@-"))
		return doc_fail_at(doc, line,
		                   "this command reads its body from '%.200s'; give that file to "
		                   "qwendiag instead",
		                   json + 1);
	if (object_length(json) && !text_mentions(json, "\"messages\"|\"input\""))
		return doc_fail_at(
			doc, line,
			"this command's data has no 'messages' or 'input'; give a request "
			"to /chat/completions, /responses, /messages or /api/chat");

	struct json_error problem = { 0, "it is not what is wanted here" };

	cJSON_Delete(json_parse(json, data->text.value.len, JSON_LENIENT, &problem));

	struct paste_error mistake = pasted_explain_json(json, data->text.value.len, &problem);

	return doc_fail_at(doc, line + text_line_at(json, mistake.offset) - 1,
	                   "this command's data is not valid JSON: %s; %s", mistake.cause,
	                   mistake.remedy);
}

/* A later command that posts another request, or NULL. */
static const char *find_second_request(const struct data *first)
{
	struct data next = { first->file, first->likeliest, .end = first->end };
	const char *other = NULL;

	for (int i = 0; i < COMMANDS_TRIED && !other; i++) {
		const char *command = curl_command_in(shell_next_line(next.end));
		const char *value = command ? find_data_option(command) : NULL;

		if (!value || !strchr(value, '{') || !read_request(&next, strchr(value, '{')))
			break;
		if (!text_equal(next.text.value.data, first->text.value.data))
			other = command;
	}
	buf_release(&next.text.value);
	return other;
}

static int check_data(const struct doc *doc, const struct data *data, const char *model)
{
	const char *variable = find_variable(&data->text, model),
		   *second = find_second_request(data);
	int line = line_of(data, data->start);

	if (variable)
		return doc_fail_at(doc, line_of(data, variable),
		                   "a shell would fill in the variables here, such as '%.*s'; put "
		                   "their values in their place",
		                   (int)MIN(1 + strcspn(variable + 1, " \n\"'\\`"), 40), variable);
	if (encoding_fault(data->text.value.data, data->text.value.len))
		return doc_fail_at(doc, line,
		                   "the \\x escapes in this data are not UTF-8; copy the "
		                   "request's body alone");
	if (second)
		return doc_fail_at(doc, line_of(data, second),
		                   "this is a second request, after line %d; keep one", line);
	return 0;
}

static void shift_lines(cJSON *node, int lines)
{
	json_set_line(node, json_line(node) + lines);
	json_foreach(child, node)
		shift_lines(child, lines);
}

static cJSON *read_command(const struct doc *doc, struct data *data, const char *command,
                           char **url)
{
	const char *value = find_data_option(command);
	/* A variable is set above the command. */
	bool is_variable = value && value[*value == '"'] == '$';

	if (!find_request(data, value ? value : command) &&
	    !(is_variable && find_request(data, data->file))) {
		explain(doc, data, command, value);
		return NULL;
	}
	*url = find_url(command, MAX(command, data->start));
	if (!*url)
		*url = find_url(MAX(command, data->end), command + strlen(command));

	cJSON *body = doc_parse_json(doc, data->text.value.data, data->text.value.len);

	if (body && check_data(doc, data, json_string_or(body, "model", "")) == 0) {
		shift_lines(body, line_of(data, data->start) - 1);
		return body;
	}
	cJSON_Delete(body);
	return NULL;
}

cJSON *curl_command_request(const struct doc *doc, const char *text, char **url)
{
	const char *first = curl_command_in(text), *line = first;
	struct buf plain = { 0 };

	/* Prompts count from the command's own line, whatever prose is above it. */
	while (line > text && line[-1] != '\n')
		line--;
	buf_adds(&plain, text);
	pasted_strip_prompts(&plain, (size_t)(line - text));

	struct data data = { plain.data, likeliest_shell(line, first) };
	cJSON *body = read_command(doc, &data, skip_lead_in(plain.data + (line - text)), url);

	buf_release(&data.text.value);
	buf_release(&plain);
	return body;
}
