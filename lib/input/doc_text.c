/* From a file to a document's text, and from JSON text to a tree with lines. */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "input/shell.h"
#include "input/text_file.h"

static const char *fault_in(const struct doc *doc, const struct buf *text, const char **where)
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
	fault = fault_in(doc, text, &where);
	if (!fault)
		return 0;
	error_input(doc->err, "%s:%d: %s", path_shown(doc->path),
	            text_line_at(text->data, (size_t)(where - text->data)), fault);
	buf_release(text);
	return -1;
}

static char *next_line(char *line)
{
	return line + (shell_next_line(line) - line);
}

static char *next_unquoted_line(char *line)
{
	return line + (shell_past_line(line) - line);
}

static void blank_out(char *from, const char *to)
{
	for (; from < to; from++)
		*from = *from == '\n' ? '\n' : ' ';
}

/* A fence that is indented or quoted belongs to some text in the document. */
static char *find_fence(char *line)
{
	if (!strstr(line, "```") && !strstr(line, "~~~"))
		return NULL;
	for (; *line; line = next_unquoted_line(line))
		if (text_starts(line, "```") || text_starts(line, "~~~"))
			return line;
	return NULL;
}

/* Of several blocks any may be meant, and a script may print one. */
static void remove_fence(struct buf *text)
{
	char *open = find_fence(text->data + strspn(text->data, " \t\n"));
	char *close = open ? find_fence(next_line(open)) : NULL;

	if (!open || (close && find_fence(next_line(close))) || text_starts(text->data, "#!"))
		return;
	/* A copy may have caught only the closing one, which names no language. */
	if (!close && open > text_skip_space(text->data) && !is_alpha(open[strlen("```")]))
		close = open;
	else
		blank_out(text->data, next_line(open));
	if (close)
		buf_truncate(text, (size_t)(close - text->data));
}

/* "$ cat file", and the prompt that came back after it. */
static void remove_listing(struct buf *text)
{
	static const char *const commands[] = { "cat ", "type ", "Get-Content " };
	char *first = text->data + strspn(text->data, " \t\n"), *last = first;
	size_t prompt = pasted_prompt(first), i = 0;

	while (i < ARRAY_LEN(commands) && !text_starts(first + prompt, commands[i]))
		i++;
	if (!prompt || i == ARRAY_LEN(commands) ||
	    strcspn(first + prompt, "<>;&\n") < strcspn(first + prompt, "\n"))
		return;
	blank_out(first, next_line(first));
	for (char *line = first; *line; line = next_unquoted_line(line))
		last = is_space(*line) ? last : line;
	if (*last != '>' && pasted_prompt(last))
		buf_truncate(text, (size_t)(last - text->data));
}

void doc_unwrap(struct buf *text)
{
	if (!text->len)
		return;
	remove_fence(text);
	pasted_strip_quote_marks(text);
	/* Any other ">" redirects output. */
	if (*text_skip_space(text->data) != '>') {
		remove_listing(text);
		pasted_strip_prompts(text);
	}
	for (char *p = text->data; text_starts(p += strspn(p, " \t\n"), "//");)
		blank_out(p, next_line(p));
}

/* A walk through valid JSON, in step with its tree. */
struct walk {
	const char *p, *end;
	int line;
};

static void pass(struct walk *w, size_t len)
{
	const char *to = w->p + len;

	for (; (w->p = memchr(w->p, '\n', (size_t)(to - w->p))); w->p++)
		w->line++;
	w->p = to;
}

static void pass_punctuation(struct walk *w)
{
	for (; w->p < w->end && (is_space(*w->p) || strchr(",:]}", *w->p)); w->p++)
		w->line += *w->p == '\n';
}

static void pass_token(struct walk *w)
{
	if (w->p < w->end && (*w->p == '{' || *w->p == '['))
		w->p++;
	else if (w->p < w->end && *w->p == '"')
		pass(w, json_extent(w->p, (size_t)(w->end - w->p)));
	else
		while (w->p < w->end && !is_space(*w->p) && !strchr(",]}", *w->p))
			w->p++;
	pass_punctuation(w);
}

static void note_lines(cJSON *node, struct walk *w)
{
	node->valueint = w->line;
	if (node->string)
		pass_token(w);
	pass_token(w);
	json_foreach(child, node)
		note_lines(child, w);
}

/* Where the commas alone prove that there are too many values, which spares building them. */
static const char *find_excess(const char *text, size_t len)
{
	size_t commas = 0;

	for (size_t i = 0; i < len; i++) {
		size_t string = text[i] == '"' ? json_extent(text + i, len - i) : 1;

		if (!string)
			break;
		if (text[i] == ',' && ++commas > DOC_MAX_NODES)
			return text + i;
		i += string - 1;
	}
	return NULL;
}

cJSON *doc_parse_json(const struct doc *doc, const char *text, size_t len)
{
	const char *excess = find_excess(text, len);

	if (excess) {
		error_input(doc->err, "%s:%d: here the file passes 500,000 values; make it smaller",
		            doc->path, text_line_at(text, (size_t)(excess - text)));
		return NULL;
	}

	struct json_error problem;
	cJSON *root = json_parse(text, len, JSON_LENIENT, &problem);
	struct walk walk = { text, text + len, 1 };

	if (root) {
		pass_punctuation(&walk);
		note_lines(root, &walk);
		return root;
	}

	struct paste_error mistake = pasted_explain_json(text, len, &problem);

	error_input(doc->err, "%s:%d: this is not valid JSON: %s; %s", doc->path,
	            text_line_at(text, mistake.offset), mistake.cause, mistake.remedy);
	return NULL;
}
