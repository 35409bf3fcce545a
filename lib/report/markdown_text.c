/* Foreign text on its way into Markdown. */
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "report/markdown.h"
#include "report/phrase.h"

enum {
	SPAN_BYTES = 300,
	PROSE_BYTES = 1000,
	SETTING_BYTES = 3000,
	COMMAND_BYTES = 8000,
	LISTS_BYTES = 30000,
};

#define LEFT_OUT "\n_The rest is left out for length._\n\n"

static void cut_to(struct buf *text, size_t limit)
{
	if (text->len <= limit)
		return;
	buf_truncate(text, utf8_floor(text->data, limit));
	buf_adds(text, "…");
}

/* "/home/me/x.gguf" becomes ".../x.gguf": the folders name people and help nobody else. */
static char *abridge(const char *text, size_t limit)
{
	static const char delimiters[] = " \t\n\"'=,;:()<>";
	struct buf out = { 0 };

	for (const char *p = text; *p;) {
		size_t len = MAX(strcspn(p, delimiters), 1), name = len;

		while (name > 1 && (name == len || p[name - 1] != '/'))
			name--;
		if (*p == '/' && name > 1 && !text_starts(p, "//") && !text_starts(p, "/dev/") &&
		    !text_starts(p, "/v1/"))
			buf_addf(&out, ".../%.*s", (int)(len - name), p + name);
		else
			buf_add(&out, p, len);
		p += len;
	}
	cut_to(&out, limit);
	return buf_detach(&out);
}

/* Longer than any run of backticks in the text, which therefore cannot close it. */
static void add_fence(struct buf *out, const char *text, size_t shortest)
{
	size_t len = shortest;

	for (size_t run = 0; *text; text++) {
		run = *text == '`' ? run + 1 : 0;
		len = MAX(len, run + 1);
	}
	while (len--)
		buf_addc(out, '`');
}

static void add_span(struct buf *out, const char *text, bool in_table)
{
	char *brief = abridge(text, SPAN_BYTES);
	struct buf line = { 0 };

	quote_line(&line, *brief ? brief : " ");

	/* Parsers disagree on a backslash before an escaped pipe, so that one gets a look-alike. */
	if (in_table) {
		buf_replace(&line, "\\|", "\\¦");
		buf_replace(&line, "|", "\\|");
	}

	const char *padding = strchr(line.data, '`') ? " " : "";

	add_fence(out, line.data, 1);
	buf_addf(out, "%s%s%s", padding, line.data, padding);
	add_fence(out, line.data, 1);
	buf_release(&line);
	free(brief);
}

void md_code(struct buf *out, const char *text)
{
	add_span(out, text, false);
}

void md_cell(struct buf *out, const char *text)
{
	add_span(out, text, true);
}

static bool is_plain(const char *word)
{
	for (const char *p = word; *p; p++) {
		/* Within a word, these can make a host's name, a URL or an emoji. */
		bool is_stop = (*p == '.' || *p == ':') && !is_alpha(p[1]) && p[1] != '/';

		if (!is_alnum(*p) && !is_stop && !strchr(",;()%'-/=", *p))
			return false;
	}
	return true;
}

void md_prose(struct buf *out, const char *text)
{
	char *brief = abridge(text, PROSE_BYTES);
	struct strlist words = { 0 };

	strlist_split(&words, brief, ' ');
	for (size_t i = 0; i < words.count; i++) {
		buf_adds(out, i ? " " : "");
		if (is_plain(words.items[i]))
			buf_adds(out, words.items[i]);
		else
			md_code(out, words.items[i]);
	}
	strlist_release(&words);
	free(brief);
}

void md_block(struct buf *out, const char *language, const char *text)
{
	enum { SHORTEST_FENCE = 3 };

	add_fence(out, text, SHORTEST_FENCE);
	buf_addf(out, "%s\n", language);
	quote_lines(out, text);
	buf_adds(out, text_ends(text, "\n") ? "" : "\n");
	add_fence(out, text, SHORTEST_FENCE);
	buf_adds(out, "\n\n");
}

void md_setting(struct buf *out, const char *language, const char *text)
{
	char *brief = abridge(text, SETTING_BYTES);

	md_block(out, language, brief);
	free(brief);
}

void md_command(struct buf *out, const char *language, const char *text)
{
	struct buf brief = redacted(text);

	cut_to(&brief, COMMAND_BYTES);
	md_block(out, language, buf_str(&brief));
	buf_release(&brief);
}

bool md_has_room(struct buf *out)
{
	if (out->len < LISTS_BYTES)
		return true;
	if (!strstr(out->data + LISTS_BYTES / 2, LEFT_OUT))
		buf_adds(out, LEFT_OUT);
	return false;
}
