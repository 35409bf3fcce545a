#include "input/pasted_chars.h"

#include "base/text.h"

static size_t size_among(const char *s, const char *const *characters)
{
	for (; *s & 0x80 && *characters; characters++)
		if (text_starts(s, *characters))
			return strlen(*characters);
	return 0;
}

size_t pasted_space(const char *s)
{
	return size_among(s,
	                  (const char *const[]){ "\u00A0", "\u2002", "\u2003", "\u2007", "\u2009",
	                                         "\u200B", "\u202F", "\u2060", "\uFEFF", NULL });
}

size_t pasted_quote(const char *s)
{
	return size_among(s, (const char *const[]){ "“", "”", "‘", "’", "„", NULL });
}

size_t pasted_dash(const char *s)
{
	return size_among(s, (const char *const[]){ "\u2010", "\u2011", "–", "—", "\u2212", NULL });
}

bool pasted_has_space(const char *s)
{
	while (*s && !pasted_space(s))
		s++;
	return *s != '\0';
}

const char *pasted_skip_space(const char *s)
{
	while (pasted_space(s = text_skip_space(s)))
		s += pasted_space(s);
	return s;
}

static bool is_single_quote(const char *s)
{
	return text_starts(s, "‘") || text_starts(s, "’");
}

bool pasted_in_curly_quotes(const char *text, size_t len)
{
	const char *last = len ? text + utf8_floor(text, len - 1) : text;

	if (last == text || !pasted_quote(text) || !pasted_quote(last) ||
	    is_single_quote(text) != is_single_quote(last))
		return false;
	/* A closing single quote may be an apostrophe. */
	for (const char *p = text + 1; p < last; p++)
		if (is_single_quote(text) ? text_starts(p, "‘")
		                          : pasted_quote(p) && !is_single_quote(p))
			return false;
	return true;
}
