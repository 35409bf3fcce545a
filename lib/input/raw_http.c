#include "input/raw_http.h"

#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"
#include "input/pasted.h"
#include "input/pasted_chars.h"
#include "input/shell.h"

#define MARGIN " \t>"

const char *raw_http_in(const char *text)
{
	for (const char *line = text; *line; line = shell_next_line(line)) {
		const char *s = line + strspn(line, MARGIN);

		if (!text_starts(s, "POST") || *(s += strlen("POST")) == '\n')
			continue;
		s = pasted_skip_space(s);
		if (*s == '/' || text_starts(s, "http") || text_starts(s, "{{"))
			return s;
	}
	return NULL;
}

static int line_of(const char *text, const char *at)
{
	return text_line_at(text, (size_t)(at - text));
}

static void note_credential(const char *name, const char *value)
{
	const char *after_scheme = strrchr(value, ' ');

	if (secret_is_named(name))
		secret_add_foreign(after_scheme ? after_scheme + 1 : value);
}

/* Returns the line that opens the body, or else ends the message. *host is to be freed. */
static const char *read_headers(const char *line, char **host)
{
	for (; *line; line = shell_next_line(line)) {
		const char *s = line + strspn(line, MARGIN);
		size_t len = strcspn(s, "\n"), name_len = strcspn(s, ": \n");

		if (*s == '{' || text_starts(s, "HTTP/") || text_starts(s, "< HTTP/"))
			return s;
		if (s[name_len] != ':')
			continue;

		const char *start = s + name_len + 1;

		len -= name_len + 1;
		text_trim(&start, &len);

		char *name = xstrndup(s, name_len), *value = xstrndup(start, len);

		if (text_equal_nocase(name, "host"))
			xreplace(host, value);
		note_credential(name, value);
		free(name);
		free(value);
	}
	return line;
}

/* What follows the body's object, such as the response, is left out. */
static cJSON *parse_body(const struct doc *doc, const char *text, const char *body)
{
	size_t len = strlen(body), extent = pasted_scan_json(body, len, &(struct paste_error){ 0 });
	const char *second = extent ? raw_http_in(body + extent) : NULL;
	struct buf placed = { 0 };

	if (second) {
		doc_fail_at(doc, line_of(text, second), "this is a second request; keep one");
		return NULL;
	}
	for (int line = line_of(text, body); line > 1; line--)
		buf_addc(&placed, '\n');
	buf_add(&placed, body, extent ? extent : len);

	cJSON *root = doc_parse_json(doc, placed.data, placed.len);

	buf_release(&placed);
	if (!root || doc_is_request(root))
		return root;
	doc_fail(doc, root,
	         "this request's body has no 'messages' or 'input'; give a request to "
	         "/chat/completions, /responses, /messages or /api/chat");
	cJSON_Delete(root);
	return NULL;
}

cJSON *raw_http_request(const struct doc *doc, const char *text, char **url)
{
	const char *start = raw_http_in(text);
	char *target = xstrndup(start, strcspn(start, " \t\n")), *host = NULL;
	const char *body = read_headers(shell_next_line(start), &host);

	*url = host && *target == '/' ? xasprintf("http://%s%s", host, target) : xstrdup(target);
	secret_add_found(*url);
	free(target);
	free(host);
	if (*body == '{')
		return parse_body(doc, text, body);
	doc_fail_at(doc, line_of(text, start),
	            "this HTTP request has no JSON body; paste all of it");
	return NULL;
}
