/* Foreign text on its way into the page. */
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"
#include "report/html_parts.h"
#include "report/phrase.h"

enum { LONGEST_TEXT = 16000 };

void html_text(struct buf *out, const char *text)
{
	struct buf plain = redacted(text);

	if (plain.len > LONGEST_TEXT) {
		buf_truncate(&plain, utf8_floor(plain.data, LONGEST_TEXT));
		buf_adds(&plain, "…");
	}
	quote_xml(out, buf_str(&plain));
	buf_release(&plain);
}

void html_element(struct buf *out, const char *tag, const char *text)
{
	buf_addf(out, "<%s>", tag);
	html_text(out, text);
	buf_addf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void html_element_take(struct buf *out, const char *tag, char *text)
{
	html_element(out, tag, text);
	free(text);
}

void html_left_out(struct buf *out, size_t count, const char *noun)
{
	if (count)
		buf_addf(out, "<p class=note>Left out to keep the page small: %s more %s%s.</p>\n",
		         format_count((int64_t)count).s, noun, plural((int64_t)count));
}
