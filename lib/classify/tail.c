#include "classify/tail.h"

#include <stdio.h>
#include <string.h>

#include "base/secret.h"

enum { MAX_CLOSERS = 4, EXCERPT_BYTES = 48 };

/* In ascending order. Whole blocks are close enough, except where they hold common punctuation. */
static const struct {
	uint32_t first, last;
	enum script script;
} blocks[] = {
	{ 0x00C0, 0x00D6, SCRIPT_LATIN },    { 0x00D8, 0x00F6, SCRIPT_LATIN },
	{ 0x00F8, 0x02AF, SCRIPT_LATIN },    { 0x0386, 0x03FF, SCRIPT_GREEK },
	{ 0x0400, 0x052F, SCRIPT_CYRILLIC }, { 0x0531, 0x0587, SCRIPT_OTHER },
	{ 0x0591, 0x05F2, SCRIPT_HEBREW },   { 0x0620, 0x065F, SCRIPT_ARABIC },
	{ 0x066E, 0x06D3, SCRIPT_ARABIC },   { 0x0900, 0x0963, SCRIPT_INDIC },
	{ 0x0971, 0x0DFF, SCRIPT_INDIC },    { 0x0E01, 0x0EFF, SCRIPT_THAI },
	{ 0x0F40, 0x10FF, SCRIPT_OTHER },    { 0x1100, 0x11FF, SCRIPT_HANGUL },
	{ 0x1200, 0x135F, SCRIPT_OTHER },    { 0x1780, 0x17D3, SCRIPT_OTHER },
	{ 0x1E00, 0x1EFF, SCRIPT_LATIN },    { 0x1F00, 0x1FFF, SCRIPT_GREEK },
	{ 0x3005, 0x3007, SCRIPT_CJK },      { 0x3041, 0x30FA, SCRIPT_CJK },
	{ 0x30FC, 0x30FF, SCRIPT_CJK },      { 0x3400, 0x9FFF, SCRIPT_CJK },
	{ 0xAC00, 0xD7A3, SCRIPT_HANGUL },
};

static enum script script_of(uint32_t code)
{
	for (size_t i = 0; i < ARRAY_LEN(blocks) && code >= blocks[i].first; i++)
		if (code <= blocks[i].last)
			return blocks[i].script;
	return SCRIPT_NONE;
}

static char unescape(char c)
{
	return c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == '"' ? '"' : '\0';
}

struct glyph glyph_next(const char *text, size_t len, size_t *at)
{
	char c = text[*at];
	uint32_t code;

	if (c & 0x80) {
		*at += utf8_decode(text + *at, len - *at, &code);
		return (struct glyph){ code, script_of(code) };
	}
	if (++*at < len && c == '\\' && unescape(text[*at]))
		c = unescape(text[(*at)++]);
	return (struct glyph){ (uint32_t)c, is_alpha(c) ? SCRIPT_LATIN : SCRIPT_NONE };
}

uint32_t word_next(const char *text, size_t len, size_t *at)
{
	struct glyph first = glyph_next(text, len, at);
	uint32_t hash = first.code | 0x20;

	/* Nothing marks the end of a word in these scripts, so each character stands for one. */
	if (first.script == SCRIPT_CJK || first.script == SCRIPT_THAI)
		return first.code;
	for (size_t next = *at; next < len; *at = next) {
		struct glyph g = glyph_next(text, len, &next);

		if (g.script != first.script)
			break;
		hash = hash * 16777619U ^ (g.code < 0x80 ? g.code | 0x20 : g.code);
	}
	return hash ? hash : 1;
}

static bool word_is_one_of(const char *word, size_t len, const char *words)
{
	char lower[8] = "";

	if (len >= sizeof(lower))
		return false;
	for (size_t i = 0; i < len; i++)
		lower[i] = to_lower(word[i]);
	return text_is_one_of(lower, words);
}

bool word_is_literal(const char *word, size_t len)
{
	return word_is_one_of(word, len, "null true false none nil nan inf na ff");
}

bool word_is_grammar(const char *word, size_t len)
{
	return len <= 4 && word_is_one_of(word, len,
	                                  "the a an of to and in is it that for with as was on are "
	                                  "be by this i we you he she they");
}

void distinct_set_add(struct distinct_set *v, uint32_t hash)
{
	size_t i = (hash * 2654435761U >> 16) % ARRAY_LEN(v->slots);

	if (v->count == ARRAY_LEN(v->slots) / 2)
		return;
	while (v->slots[i] && v->slots[i] != hash)
		i = (i + 1) % ARRAY_LEN(v->slots);
	v->count += !v->slots[i];
	v->slots[i] = hash;
}

size_t tail_end(const char *text, size_t len)
{
	size_t end = len;
	uint32_t code;

	while (end && len - end < MAX_CLOSERS && (text[end - 1] == '}' || text[end - 1] == ']'))
		end--;
	if (end && text[end - 1] == '"' && text[len - 1] != ']')
		return end - 1;
	if (!len)
		return 0;

	/* Some servers send half a character as it is, others as one U+FFFD. */
	end = utf8_floor(text, len - 1);
	utf8_decode(text + end, len - end, &code);
	return code == UTF8_INVALID ? end : len;
}

size_t tail_chomp(const char *text, size_t len)
{
	for (int i = 0; i < 2 && len && text[len - 1] == '\n'; i++)
		len--;
	return len;
}

bool is_line_break(const char *text, size_t len, size_t at)
{
	return text[at] == '\n' || (text[at] == '\\' && at + 1 < len && text[at + 1] == 'n');
}

bool tail_ends_a_line(const char *text, size_t len, size_t period)
{
	return is_line_break(text, len, len - period) || text[len - 1] == '\n' ||
	       is_line_break(text, len, len - 2);
}

size_t tail_start(const char *text, size_t len, size_t size)
{
	return len > size ? utf8_floor(text, len - size) : 0;
}

static struct excerpt as_line(const char *text, size_t len)
{
	struct excerpt e = { "" };
	size_t at = 0, used = 0;

	while (at < len && used < EXCERPT_BYTES) {
		char *to = e.text + used;
		uint32_t code;
		size_t size = utf8_decode(text + at, len - at, &code);

		if (code == '\n' || code == '\t')
			memcpy(to, code == '\n' ? "\\n" : "\\t", 2);
		else if (code < ' ' || (code >= 0x7F && code < 0xA0) || code == UTF8_INVALID)
			memcpy(to, "\xEF\xBF\xBD", 3);
		else
			memcpy(to, text + at, size);
		used += strlen(to);
		at += size;
	}
	if (at < len)
		memcpy(e.text + used, "...", 3);
	return e;
}

struct excerpt excerpt_of(const char *text, size_t len, size_t start, size_t end)
{
	size_t from = start - MIN(start, (size_t)SECRET_LONGEST),
	       to = MIN(len, start + SECRET_LONGEST);
	struct buf around = { 0 };

	/* Mask before cutting, which could leave half a key that nothing would recognise. */
	buf_add(&around, text + from, to - from);
	secret_mask(&around);

	struct excerpt e = as_line(buf_str(&around) + (start - from), MIN(end, to) - start);

	buf_release(&around);
	return e;
}

bool degeneration_report(struct degeneration *out, size_t start, const char *format, ...)
{
	va_list args;

	out->start = start;
	va_start(args, format);
	vsnprintf(out->evidence, sizeof(out->evidence), format, args);
	va_end(args);
	return true;
}

enum {
	PROSE_LETTER_PERCENT = 55,
	PROSE_SYNTAX_PERCENT = 10,
	PROSE_WORDS_PER_SPACE = 3,
	PROSE_WORD_USES = 4,
	PROSE_VOCABULARY = 10,
	NUMBER_GLYPHS = 6,
};

static void read_word(const char *s, size_t len, size_t *at, enum script script,
                      struct text_stats *m)
{
	size_t start = *at;
	uint32_t hash = word_next(s, len, at);
	size_t size = *at - start, letters = utf8_count(s + start, size);

	m->glyphs += letters;
	if (size == 1 || word_is_literal(s + start, size))
		return;
	m->letters += letters;
	m->words++;
	m->grammar += word_is_grammar(s + start, size);
	m->spaced_words += script == SCRIPT_LATIN;
	distinct_set_add(&m->vocabulary, hash);
}

static void read_number(const char *s, size_t len, struct text_stats *m)
{
	uint32_t hash = 1;

	for (size_t i = 0; i < len && is_digit(s[i]); i++)
		hash = hash * 31 + (unsigned char)s[i];
	distinct_set_add(&m->values, MAX(hash, 1U));
}

static bool all_digits(const char *s, size_t len)
{
	while (len && is_digit(s[len - 1]))
		len--;
	return !len;
}

/* Punctuation that ends a clause. Outside ASCII, any will do. */
static bool is_stop(uint32_t code)
{
	return code >= 0x80 || memchr(".,;!?", (int)code, 5);
}

void text_stats_read(const char *s, size_t len, struct text_stats *m)
{
	/* Beside real newlines, a backslash and an n are no escape: think of \neq. */
	bool raw = memchr(s, '\n', len);

	for (size_t at = 0; at < len;) {
		size_t start = at;
		struct glyph g = glyph_next(s, len, &at);

		if (g.script) {
			at = start;
			read_word(s, len, &at, g.script, m);
			continue;
		}
		if (is_digit(s[start]) && (!start || !is_digit(s[start - 1])))
			read_number(s + start, len - start, m);
		/* A number that grows without end must not make its sentence look like data. */
		if (is_digit(s[start]) && start >= NUMBER_GLYPHS &&
		    all_digits(s + start - NUMBER_GLYPHS, NUMBER_GLYPHS))
			continue;
		m->labels += is_digit(s[start]) && start && is_alpha(s[start - 1]);
		m->code += g.code == '_' || (g.code == ';' && at < len && s[at] != ' ') ||
		           (g.code == '(' && start && is_alpha(s[start - 1]));
		m->maths += g.code == '$' || g.code == '\\';
		m->stops += is_stop(g.code);
		m->spaces += g.code == ' ';
		m->lines += raw ? s[start] == '\n' : g.code == '\n';
		m->glyphs += g.code > ' ';
		m->syntax += g.code && g.code < 0x80 && strchr("{}[]<>|=\"", (int)g.code);
	}
}

bool text_stats_is_prose(const struct text_stats *m)
{
	size_t different = m->vocabulary.count;

	return m->letters * 100 >= m->glyphs * PROSE_LETTER_PERCENT &&
	       m->syntax * 100 <= m->glyphs * PROSE_SYNTAX_PERCENT &&
	       m->spaces * PROSE_WORDS_PER_SPACE >= m->spaced_words &&
	       (different >= PROSE_VOCABULARY || different * PROSE_WORD_USES > m->words);
}
