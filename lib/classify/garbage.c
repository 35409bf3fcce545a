/* Text that is no language at all. docs/detectors.md gives the reasons for the thresholds. */
#include <string.h>

#include "classify/tail.h"

/* One token that runs on. */

enum {
	MAX_TOKEN = 32,    /* bytes */
	MAX_WORD = 16,     /* bytes of ASCII */
	MAX_WIDE_WORD = 8, /* bytes of anything else; more is a phrase, and so a loop */
	DROPPED_COPIES = 28,
	MAX_RUN = 1 << 16, /* bytes that are looked at */
	BASE64_LEAD = 16,  /* bytes before a run that show it to be part of encoded data */
};

enum token_kind { TOKEN_ALARM, TOKEN_PLAIN, TOKEN_FILLER, TOKEN_DATA, TOKEN_NONE };

/* The characters that a run must span. */
static const struct {
	size_t finished, streaming;
} run_limits[] = {
	[TOKEN_ALARM] = { 64, 82 },     /* what broken logits decode to: '!', '?', <pad>, U+FFFD */
	[TOKEN_PLAIN] = { 200, 200 },   /* a word, a letter, '/' or an emoji */
	[TOKEN_FILLER] = { 480, 4096 }, /* rules, leaders, cells and white space */
	[TOKEN_DATA] = { 2048, 8192 },  /* digits, and padding in base64 */
};

struct run {
	size_t start, period, copies;
};

/* What a token is made of, leaving white space aside. */
struct token {
	size_t glyphs, letters, digits;
	size_t gaps; /* stretches of white space */
	uint32_t code;
	bool newline, wide;
};

static bool is_blank(uint32_t code)
{
	return (code < 0x80 && is_space((char)code)) || code == 0xA0 || code == 0x3000;
}

static bool draws_rules(uint32_t code)
{
	if (code < 0x80)
		return code && strchr("-=_*#.~+^%:|<>", (int)code);
	return code == 0xB7 || code == 0x30FB || code == 0x30FC || code == 0xFF1D ||
	       (code >= 0x2010 && code <= 0x2026) || (code >= 0x2500 && code <= 0x25FF) ||
	       (code >= 0x2800 && code <= 0x28FF);
}

static struct token read_token(const char *s, size_t len)
{
	struct token t = { 0 };
	bool in_gap = false;

	for (size_t at = 0; at < len;) {
		struct glyph g = glyph_next(s, len, &at);

		t.newline |= g.code == '\n';
		t.gaps += is_blank(g.code) && !in_gap;
		in_gap = is_blank(g.code);
		if (in_gap)
			continue;
		t.glyphs++;
		t.letters += g.script != SCRIPT_NONE;
		t.digits += g.code >= '0' && g.code <= '9';
		t.wide |= g.code >= 0x80;
		t.code = g.code;
	}
	return t;
}

static bool is_base64(const char *s, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (!is_alnum(s[i]) && s[i] != '+' && s[i] != '/')
			return false;
	return true;
}

static bool in_base64(const char *text, const struct run *run)
{
	return run->start >= BASE64_LEAD &&
	       is_base64(text + run->start - BASE64_LEAD, BASE64_LEAD + run->period);
}

static enum token_kind character_kind(const struct token *t)
{
	if (t->digits)
		return t->gaps ? TOKEN_NONE : TOKEN_DATA;
	if (t->code == '!' || t->code == '?' || t->code == UTF8_INVALID || t->code < ' ')
		return t->gaps ? TOKEN_PLAIN : TOKEN_ALARM;
	return t->gaps || draws_rules(t->code) ? TOKEN_FILLER : TOKEN_PLAIN;
}

static bool is_special_token(const char *s, size_t len)
{
	text_trim(&s, &len);
	if (len < 3 || memchr(s, ' ', len) || memchr(s + 1, s[0], len - 1) || s[len - 2] == '/')
		return false;
	return (s[0] == '<' && s[len - 1] == '>') || (s[0] == '[' && s[len - 1] == ']');
}

static enum token_kind token_kind(const char *s, size_t len)
{
	struct token t = read_token(s, len);

	if (!t.glyphs)
		return TOKEN_FILLER;
	if (t.glyphs == 1)
		return character_kind(&t);
	if (len == 2 && !memcmp(s, "\xC0\x80", 2))
		return TOKEN_ALARM;
	if (t.letters && is_special_token(s, len))
		return t.newline ? TOKEN_PLAIN : TOKEN_ALARM;

	text_trim(&s, &len);
	if (t.letters < t.glyphs || memchr(s, ' ', len) || word_is_literal(s, len) ||
	    len > (t.wide ? MAX_WIDE_WORD : MAX_WORD))
		return TOKEN_NONE;
	return t.newline ? TOKEN_FILLER : TOKEN_PLAIN;
}

/* The shortest period that the end of the text keeps for longer than two tokens could. */
static bool find_period(const char *text, size_t len, struct run *run)
{
	size_t floor = len > MAX_RUN ? len - MAX_RUN : 0;

	for (size_t period = 1; period <= MAX_TOKEN && period < len; period++) {
		size_t start = len - period;

		while (start > floor && text[start - 1] == text[start - 1 + period])
			start--;
		*run = (struct run){ start, period, (len - start) / period };
		if (run->copies >= DROPPED_COPIES || len - start >= 2 * MAX_TOKEN)
			return true;
	}
	return false;
}

/* A run may seem to start inside its token, so move to where a token would. */
static void align(const char *text, size_t len, struct run *run)
{
	const char *s = text + run->start;
	size_t shift = 0;

	while (shift < run->period && !(s[shift] && strchr("<[\\ \n\xC0", s[shift])))
		shift++;
	if (shift == run->period)
		for (shift = 0; shift < run->period - 1 && (s[shift] & 0xC0) == 0x80;)
			shift++;
	run->start += shift;
	run->copies = (len - run->start) / MAX(run->period, 1);
}

/* Could a lost connection have cut a rule or an indentation here? */
static bool is_layout(const char *s, size_t len)
{
	struct token t = read_token(s, len);

	return !t.newline && (!t.glyphs || (t.glyphs == 1 && draws_rules(t.code)) ||
	                      (!t.letters && !t.digits && memchr(s, '-', len)));
}

static bool run_condemns(const char *text, size_t len, const struct run *run, enum text_end end)
{
	const char *token = text + run->start;
	enum token_kind kind = token_kind(token, run->period);

	if (end == TEXT_DROPPED && run->copies >= DROPPED_COPIES && !is_layout(token, run->period))
		return true;
	if (kind == TOKEN_NONE)
		return false;
	if (in_base64(text, run))
		kind = TOKEN_DATA;

	size_t span = (len - run->start) / run->period * MAX(utf8_count(token, run->period), 1U);

	return span >=
	       (end == TEXT_STREAMING ? run_limits[kind].streaming : run_limits[kind].finished);
}

bool garbage_find_run(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	struct run run;

	len = tail_end(text, len);
	if (!find_period(text, len, &run))
		return false;
	align(text, len, &run);
	if (!run_condemns(text, len, &run, end))
		return false;
	return degeneration_report(out, run.start, "'%s' %s%zu times in a row",
	                           excerpt_of(text, len, run.start, run.start + run.period).text,
	                           len - run.start > MAX_RUN - MAX_TOKEN ? "at least " : "",
	                           run.copies);
}

/* Syllables that are each said a few times before the next takes over. */

enum {
	SHORT_WINDOW = 512, /* bytes */
	LONG_WINDOW = 1536,
	MIN_SYLLABLE = 3,
	MAX_SYLLABLE = 24,
	ECHOES = 2,        /* a word said only twice is ordinary in many languages */
	MIN_SYLLABLES = 8, /* different ones */
	STUTTER_PERCENT = 30,
};

/* The size of a syllable at s that is said again at once, or 0. */
static size_t echo_at(const char *s, size_t len)
{
	for (size_t size = MIN_SYLLABLE; size <= MAX_SYLLABLE && (ECHOES + 1) * size <= len;
	     size++) {
		if (s[0] != s[size] || memcmp(s, s + size, ECHOES * size))
			continue;

		struct token t = read_token(s, size);

		/* Single letters between spaces are the cells of a grid. */
		return t.letters == t.glyphs && t.letters > t.gaps ? size : 0;
	}
	return 0;
}

static bool find_stutter(const char *text, size_t len, size_t window, struct degeneration *out)
{
	size_t start = tail_start(text, len, window), size = len - start, echoed = 0;
	const char *s = text + start;

	if (size < window || memchr(s, '\n', size) || text_find(s, size, "\\n"))
		return false;
	if (!memchr(s, ' ', size) && utf8_count(s, size) == size) /* base64, DNA and the like */
		return false;

	struct distinct_set syllables = { 0 };

	for (size_t at = 0; at < size;) {
		size_t echo = (s[at] & 0xC0) == 0x80 ? 0 : echo_at(s + at, size - at), from = at++;
		uint32_t hash = 1;

		if (!echo)
			continue;
		for (at = from; at < from + echo; at++)
			hash = hash * 31 + (unsigned char)s[at];
		while (at < size && s[at] == s[at - echo])
			at++;
		echoed += at - from;
		distinct_set_add(&syllables, MAX(hash, 1U));
	}
	return syllables.count >= MIN_SYLLABLES && echoed * 100 >= size * STUTTER_PERCENT &&
	       degeneration_report(out, start, "%zu%% of the last %zu bytes stutter, as in '%s'",
	                           echoed * 100 / size, size,
	                           excerpt_of(text, len, start, len).text);
}

bool garbage_find(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	size_t chomped = tail_chomp(text, len);

	if (garbage_find_run(text, len, end, out) ||
	    (chomped < len && garbage_find_run(text, chomped, TEXT_STREAMING, out)))
		return true;
	if (soup_find(text, len, end, out))
		return true;
	len = tail_end(text, len);
	return end != TEXT_STREAMING && (find_stutter(text, len, SHORT_WINDOW, out) ||
	                                 find_stutter(text, len, LONG_WINDOW, out));
}
