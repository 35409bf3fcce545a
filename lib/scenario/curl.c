#include "scenario/curl.h"

#include <string.h>

#include "base/shell.h"
#include "base/text.h"
#include "chat/url.h"

enum { OBJECTS_TRIED = 16 };

const char *curl_command_in(const char *text)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += strspn(line, "\n \t$%>`");
		if (text_starts(line, "curl ") || text_starts(line, "curl.exe ") ||
		    text_starts(line, "curl\t"))
			return line;
	}
	return NULL;
}

/* The value of a data option that is joined to it, "" if it is the next word, or NULL. */
static const char *data_in(const char *word)
{
	if (text_starts(word, "--data") || text_starts(word, "--json"))
		return strchr(word, '=') ? strchr(word, '=') + 1 : "";
	return text_starts(word, "-d")                     ? word + 2
	       : text_is_one_of(word, "-sd -sSd -Nd -sNd") ? ""
	                                                   : NULL;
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
static const char *find_data(const char *p, struct buf *data, char **url)
{
	struct buf word = { 0 };
	const char *found = NULL;
	bool data_is_next = false;

	while (p && *(p = shell_skip(p)) && !(found && (*url || *p == '{'))) {
		const char *start = p, *value;

		buf_truncate(&word, 0);
		p = shell_word(p, &word);
		value = data_is_next ? buf_str(&word) : data_in(buf_str(&word));
		data_is_next = value && !*value && !data_is_next;
		if (value && *value && !found) {
			buf_adds(data, value);
			found = start;
		} else if (!value) {
			note_url(buf_str(&word), url);
		}
	}
	buf_release(&word);
	return found;
}

/* For a here-document, or a body whose apostrophes broke its quoting. */
static cJSON *find_bare_request(const char *p)
{
	for (int i = 0; i < OBJECTS_TRIED && (p = strchr(p, '{')); i++, p++) {
		cJSON *body = json_parse(p, json_extent(p, strlen(p)), JSON_LENIENT, NULL);

		if (json_get(body, "messages"))
			return body;
		cJSON_Delete(body);
	}
	return NULL;
}

static void explain(const struct doc *doc, const struct buf *data, int line)
{
	struct json_error problem = { 0, "it has no 'messages'" };

	cJSON_Delete(json_parse(buf_str(data), data->len, JSON_LENIENT, &problem));
	if (!data->len)
		error_input(doc->err, "%s:%d: this curl command posts no data; paste all of it",
		            doc->path, line);
	else if (data->data[0] == '@')
		error_input(doc->err,
		            "%s:%d: this command reads its body from '%.200s'; give that file "
		            "to qwendiag instead",
		            doc->path, line, data->data + 1);
	else
		error_input(doc->err, "%s:%d: this command's data is no chat request: %s; %s",
		            doc->path, line + text_line_at(data->data, problem.offset) - 1,
		            problem.why,
		            text_mentions(data->data, "“|”")
		                    ? "replace the curly quotes with straight ones"
		                    : "paste the whole command");
}

cJSON *curl_command_request(const struct doc *doc, const char *text, char **url)
{
	const char *command = curl_command_in(text);
	struct buf data = { 0 };
	const char *at = find_data(command, &data, url);
	cJSON *body = json_parse(buf_str(&data), data.len, JSON_LENIENT, NULL);

	if (!json_get(body, "messages")) {
		cJSON_Delete(body);
		body = find_bare_request(command);
	}
	if (!body)
		explain(doc, &data, text_line_at(text, (size_t)((at ? at : command) - text)));
	buf_release(&data);
	return body;
}
