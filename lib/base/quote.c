#include "base/quote.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

enum { CONTROL_PICTURES = 0x2400, DELETE_PICTURE = 0x2421 };

/* C1 controls start escape sequences; the others reorder or break the line around them. */
static bool is_invisible_control(uint32_t c)
{
	return (c >= 0x80 && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static void quote(struct buf *out, const char *text, bool keep_layout)
{
	for (size_t left = strlen(text), size; left; text += size, left -= size) {
		uint32_t c;

		size = utf8_decode(text, left, &c);
		if (text_starts(text, JSON_NUL)) {
			c = 0;
			size = strlen(JSON_NUL);
		}
		if (keep_layout && (c == '\n' || c == '\t'))
			buf_addc(out, (char)c);
		else if (c == '\n')
			buf_adds(out, "⏎");
		else if (c < ' ')
			utf8_add(out, CONTROL_PICTURES + c);
		else if (c == 0x7F)
			utf8_add(out, DELETE_PICTURE);
		else
			utf8_add(out, is_invisible_control(c) ? UTF8_INVALID : c);
	}
}

void quote_line(struct buf *out, const char *text)
{
	quote(out, text, false);
}

void quote_lines(struct buf *out, const char *text)
{
	quote(out, text, true);
}

static const char *xml_entity(uint32_t c)
{
	switch (c) {
	case '&':
		return "&amp;";
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '"':
		return "&quot;";
	case '\'':
		return "&#39;";
	default:
		return NULL;
	}
}

void quote_xml(struct buf *out, const char *text)
{
	struct buf visible = { 0 };
	const char *p;

	quote_lines(&visible, text);
	p = buf_str(&visible);
	for (size_t left = visible.len, size; left; p += size, left -= size) {
		uint32_t c;

		size = utf8_decode(p, left, &c);
		if (xml_entity(c))
			buf_adds(out, xml_entity(c));
		else
			utf8_add(out, c == 0xFFFE || c == 0xFFFF ? UTF8_INVALID : c);
	}
	buf_release(&visible);
}

void quote_shell(struct buf *out, const char *word)
{
	const char *p = word;

	while (*p && (is_alnum(*p) || strchr("%+,-./:=@_", *p)))
		p++;
	if (*word && *word != '=' && !*p) {
		buf_adds(out, word);
		return;
	}
	buf_addc(out, '\'');
	for (p = word; *p; p++) {
		if (*p == '\'')
			buf_adds(out, "'\\''");
		else
			buf_addc(out, *p);
	}
	buf_addc(out, '\'');
}

void quote_in_double(struct buf *out, const char *text)
{
	for (; *text; text++)
		buf_addf(out, "%s%c", is_among(*text, "\\\"$`") ? "\\" : "", *text);
}

void quote_argument(struct buf *out, const char *word)
{
	buf_separate(out, " ");
	quote_shell(out, word);
}
