/* From a file to a document's text, and from each kind of text to a tree. */
#include <string.h>

#include "base/file.h"
#include "base/json_scan.h"
#include "base/text.h"
#include "input/curl.h"
#include "input/doc.h"
#include "input/literal.h"
#include "input/pasted.h"
#include "input/pasted_chars.h"
#include "input/raw_http.h"
#include "input/shell.h"
#include "input/source_code.h"
#include "input/text_file.h"

static const char *why_not_text(const struct doc *doc, const struct buf *text, const char **where)
{
	const char *s = *where = buf_str(text);

	if (text_starts(s, "version https://git-lfs."))
		return "this is only a pointer to the file; run 'git lfs pull'";
	if (text_starts(s, "{\\rtf"))
		return "this is rich text; save it as plain text";
	if (memchr(s, '\0', text->len))
		return "this is not text; unpack it, or save it as plain text in UTF-8";
	*where = doc->reader == DOC_FOR_SHELL ? NULL : encoding_fault(s, text->len);
	return *where ? "this line is not UTF-8, but perhaps Windows-1252 or GBK; save the file "
	                "as UTF-8"
	              : NULL;
}

int doc_read(const struct doc *doc, struct buf *text)
{
	const char *where, *fault;

	if (file_read_within(doc->path, DOC_MAX_BYTES, text, doc->err) < 0)
		return -1;
	fault = why_not_text(doc, text, &where);
	if (!fault)
		return 0;
	error_input(doc->err, "%s:%d: %s", path_shown(doc->path),
	            text_line_at(text->data, (size_t)(where - text->data)), fault);
	buf_release(text);
	return -1;
}

/* The line where the commas alone prove too many values, which spares building them; or 0. */
static int line_of_excess(const char *text, size_t len)
{
	struct json_scanner s = { text, len };
	size_t commas = 0;

	for (enum json_token token; (token = json_next_token(&s)) != JSON_END;)
		if (token == JSON_COMMA && ++commas > DOC_MAX_NODES)
			return s.line;
	return 0;
}

cJSON *doc_parse_json(const struct doc *doc, const char *text, size_t len)
{
	int line = line_of_excess(text, len);

	if (line) {
		doc_fail_at(doc, line, "here the file passes 500,000 values; make it smaller");
		return NULL;
	}

	struct json_error problem;
	cJSON *root = json_parse_with_lines(text, len, &problem);

	if (root)
		return root;

	struct paste_error mistake = pasted_explain_json(text, len, &problem);

	doc_fail_at(doc, text_line_at(text, mistake.offset), "this is not valid JSON: %s; %s",
	            mistake.cause, mistake.remedy);
	return NULL;
}

/* The first line that starts with the key of a scenario or a request, or NULL. */
static const char *find_main_key(const char *line)
{
	static const char *const keys[] = { "turns:", "messages:", "\"turns\":", "\"messages\":" };

	for (; *line; line = shell_next_line(line)) {
		line = text_skip_space(line);
		for (size_t i = 0; i < ARRAY_LEN(keys); i++)
			if (text_starts(line, keys[i]))
				return line;
	}
	return NULL;
}

/* A document with a mistake in it may well show a command, in a comment or in its text. */
static bool is_command(const char *text, const char *command)
{
	const char *key = find_main_key(text), *line = command;

	if (!command || !key)
		return command != NULL;
	while (line > text && line[-1] != '\n')
		line--;
	/* JSON that is not the whole file is the command's own data. */
	if (*key == '"')
		return *text_skip_space(text) != '{';
	return key > command && *line != ' ' && *line != '#';
}

/* YAML could read Python's dictionaries, but would take their "\n" and None for text. */
static bool is_meant_as_json(const char *text)
{
	const char *start = pasted_skip_space(text),
		   *key = pasted_skip_space(start + (*start != '\0'));

	return *start == '{' && (is_among(*key, "\"'/") || pasted_quote(key));
}

bool doc_is_request(const cJSON *root)
{
	return (json_get(root, "messages") || json_get(root, "input")) && !json_get(root, "turns");
}

static cJSON *parse_dictionary(const struct doc *doc, const char *text)
{
	struct literal printed = literal_parse(text);
	const char *rest = pasted_skip_space(text + printed.len);
	struct paste_error mistake = printed.mistake;

	if (printed.value && *rest)
		mistake = (struct paste_error){ (size_t)(rest - text),
			                        "more follows its last bracket",
			                        "keep one value in the file" };
	else if (printed.value && printed.has_gaps)
		mistake = (struct paste_error){ (size_t)(pasted_skip_space(text) - text),
			                        "it holds a value that JSON cannot",
			                        "save it with json.dumps()" };
	if (!mistake.cause)
		return printed.value;
	doc_fail_at(doc, text_line_at(text, mistake.offset),
	            "this looks like a Python dictionary, but %s; %s", mistake.cause,
	            mistake.remedy);
	cJSON_Delete(printed.value);
	return NULL;
}

static cJSON *parse_document(const struct doc *doc, const char *text, size_t len)
{
	if (is_meant_as_json(text))
		return *pasted_skip_space(strchr(text, '{') + 1) == '\''
		               ? parse_dictionary(doc, text)
		               : doc_parse_json(doc, text, len);

	cJSON *root = doc_parse_yaml(doc, text, len);

	if (!doc_is_request(root) || doc_check_fields(doc, root) == 0)
		return root;
	cJSON_Delete(root);
	return NULL;
}

static bool is_document(const cJSON *root)
{
	return json_get(root, "turns") || doc_is_request(root);
}

/* A scenario with a mistake in it may hold a program, but has a main key at the start of a line. */
static bool refuse_script(const struct doc *doc, const char *text, size_t len)
{
	const char *key = find_main_key(text), *language = source_language(text, len);

	if (!language || (key && (key == text || key[-1] == '\n') && *key != '"'))
		return false;
	error_input(doc->err, "%s: this is a %s script, which qwendiag does not run; %s", doc->path,
	            language, source_remedy);
	return true;
}

/* What reads as a document is one. Only other text is taken for a command or a paste. */
cJSON *doc_parse_scenario(const struct doc *doc, const char *text, size_t len, char **url)
{
	cJSON *root = parse_document(doc, text, len);
	struct buf bare = { 0 };

	if (is_document(root) && !text_starts(text_skip_space(text), "//"))
		return root;
	if (is_command(text, curl_command_in(text))) {
		cJSON_Delete(root);
		return curl_command_request(doc, text, url);
	}
	if (is_command(text, raw_http_in(text))) {
		cJSON_Delete(root);
		return raw_http_request(doc, text, url);
	}
	buf_add(&bare, text, len);
	pasted_unwrap(&bare);
	if (bare.len != len || memcmp(buf_str(&bare), text, len) != 0) {
		cJSON_Delete(root);
		root = parse_document(doc, buf_str(&bare), bare.len);
	}
	buf_release(&bare);
	if (is_document(root) || !refuse_script(doc, text, len))
		return root;
	cJSON_Delete(root);
	return NULL;
}
