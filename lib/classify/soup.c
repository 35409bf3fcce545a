/*
 * Tokens that are drawn at random from the vocabulary, or never decoded.
 * docs/detectors.md gives the reasons for the thresholds.
 */
#include <stdlib.h>
#include <string.h>

#include "classify/tail.h"

enum {
	LEAST_TEXT = 160, /* bytes */
	SHORT_WINDOW = 512,
	LONG_WINDOW = 1536,
	BROKEN_SHARE = 4, /* one character in so many */

	PARTS = 4,
	MIN_CHANGES = 12,
	MIN_ODD_SEAMS = 2,
	MIN_FAR_PAIRS = 2,
	MANY_ODD_PAIRS = 3,

	BLOCK_BITS = 7,
	MANY_BLOCKS = 10,
	MIN_SEAMS = 2,

	MIN_STAND_INS = 8,
	STAND_INS_PER_FLAW = 6,

	BYTE_TOKEN = sizeof("<0x0A>") - 1,
	MIN_BYTE_RUNS = 2,

	MIN_SPARES = 6,
	MAX_SPARE_DIGITS = 6,
	MIN_STUMPS = 2,
};

/* A change of script has one space at most in it, and a seam has none. */
struct mixture {
	unsigned changes[SCRIPT_COUNT][SCRIPT_COUNT]; /* the lower script first */
	unsigned seams[SCRIPT_COUNT][SCRIPT_COUNT];
	unsigned letters[SCRIPT_COUNT];
	unsigned parts[PARTS];
	unsigned total, glyphs, broken;
};

static void read_mixture(const char *s, size_t len, struct mixture *m)
{
	enum script last = SCRIPT_NONE;
	bool spaced = false;

	for (size_t at = 0; at < len; m->glyphs++) {
		struct glyph g = glyph_next(s, len, &at);

		m->broken += g.code == UTF8_INVALID;
		m->letters[g.script]++;
		if (last && g.script && g.script != last) {
			m->changes[MIN(last, g.script)][MAX(last, g.script)]++;
			m->seams[MIN(last, g.script)][MAX(last, g.script)] += !spaced;
			m->parts[(at - 1) * PARTS / len]++;
			m->total++;
		}
		spaced = g.code == ' ' && !spaced;
		if (!spaced)
			last = g.script;
	}
}

/* Chinese, Japanese, Korean and Thai put no space beside a foreign word, but a text is in one. */
static enum script main_script(const struct mixture *m)
{
	enum script commonest = SCRIPT_CJK;

	if (m->letters[SCRIPT_HANGUL] > m->letters[commonest])
		commonest = SCRIPT_HANGUL;
	return m->letters[SCRIPT_THAI] > m->letters[commonest] ? SCRIPT_THAI : commonest;
}

/* Any language borrows Latin words, so two other scripts that meet are a far pair. */
static bool is_soup(const struct mixture *m)
{
	enum script commonest = main_script(m);
	unsigned odd_seams = 0, odd_pairs = 0, far_pairs = 0;

	for (int i = 0; i < PARTS; i++)
		if (!m->parts[i])
			return false;
	for (enum script a = SCRIPT_LATIN; a < SCRIPT_COUNT; a++) {
		for (enum script b = a + 1; b < SCRIPT_COUNT; b++) {
			bool maths = a == SCRIPT_LATIN && b == SCRIPT_GREEK;

			far_pairs += a != SCRIPT_LATIN && m->changes[a][b];
			if (a == commonest || b == commonest || maths)
				continue;
			odd_seams += m->seams[a][b];
			odd_pairs += m->seams[a][b] > 0;
		}
	}
	return m->total >= MIN_CHANGES && odd_seams >= MIN_ODD_SEAMS &&
	       (far_pairs >= MIN_FAR_PAIRS || odd_pairs >= MANY_ODD_PAIRS);
}

static bool find_mixture(const char *text, size_t len, size_t window, struct degeneration *out)
{
	size_t start = tail_start(text, len, window);
	struct mixture m = { 0 };

	if (len < LEAST_TEXT)
		return false;
	read_mixture(text + start, len - start, &m);
	if (m.broken * BROKEN_SHARE >= m.glyphs && window == LONG_WINDOW)
		return degeneration_report(out, start, "%u of the last %u characters are not valid",
		                           m.broken, m.glyphs);
	return is_soup(&m) &&
	       degeneration_report(
		       out, start,
		       "the script changes %u times in %u characters, also inside words", m.total,
		       m.glyphs);
}

/* Bytes drawn at random land all over Unicode, and some of them form no printing character. */
static bool find_strays(const char *text, size_t len, struct degeneration *out)
{
	size_t start = tail_start(text, len, SHORT_WINDOW), unprintable = 0, seams = 0;
	struct distinct_set blocks = { 0 };
	enum script last = SCRIPT_NONE;

	for (size_t at = start; at < len;) {
		struct glyph g = glyph_next(text, len, &at);
		bool vast = g.script == SCRIPT_CJK || g.script == SCRIPT_HANGUL;

		unprintable += g.code == UTF8_INVALID || (g.code >= 0x80 && g.code < 0xA0);
		seams += last && g.script && g.script != last;
		last = g.script;
		if (!vast)
			distinct_set_add(&blocks, 1 + (g.code >> BLOCK_BITS));
	}
	return unprintable && seams >= MIN_SEAMS && blocks.count >= MANY_BLOCKS &&
	       degeneration_report(
		       out, start,
		       "characters come from %zu parts of Unicode, and some do not print",
		       blocks.count);
}

/*
 * The byte that a vocabulary spells so, or -1. A byte-level one moves the bytes
 * that do not print to U+0100 and up; SentencePiece writes a space as U+2581.
 */
static int byte_spelled_as(uint32_t code)
{
	if (code < 0x100)
		return (int)code;
	if (code == 0x2581)
		return ' ';
	if (code <= 0x120)
		return code == 0x120 || code == 0x109 || code == 0x10A || code == 0x10D ? ' ' : -1;
	if (code <= 0x142)
		return (int)code - 0x121 + 0x7F;
	return code == 0x143 ? 0xAD : -1;
}

/* Does the text become valid when it is decoded, as the server should have done? */
static bool find_undecoded(const char *text, size_t len, struct degeneration *out)
{
	size_t start = tail_start(text, len, SHORT_WINDOW), size = 0, stand_ins = 0, flaws = 0;
	char bytes[SHORT_WINDOW + 4];
	uint32_t code;

	for (size_t at = start; at < len;) {
		at += utf8_decode(text + at, len - at, &code);

		int byte = byte_spelled_as(code);

		/* Whoever writes about tokens sets them apart, with real spaces or in quotes. */
		flaws += byte < 0 || code == ' ' ||
		         (code >= 0x100 && size && is_among(bytes[size - 1], "\"'`"));
		stand_ins += byte >= 0 && code >= 0x100 &&
		             (byte != ' ' || (at < len && is_alpha(text[at])));
		if (flaws * STAND_INS_PER_FLAW > stand_ins + (len - at) / 2)
			return false;
		if (byte >= 0)
			bytes[size++] = (char)byte;
	}
	for (size_t at = 0; at < size;) {
		at += utf8_decode(bytes + at, size - at, &code);
		flaws += code == UTF8_INVALID;
	}
	return stand_ins >= MIN_STAND_INS && stand_ins >= flaws * STAND_INS_PER_FLAW &&
	       degeneration_report(out, start, "tokens are left undecoded, as in '%s'",
	                           excerpt_of(text, len, start, len).text);
}

/* The byte that a token such as <0xE4> stands for, or -1. */
static int byte_token_at(const char *text, size_t len, size_t at)
{
	const char *s = text + at;

	if (len - at < BYTE_TOKEN || memcmp(s, "<0x", 3) != 0 || s[BYTE_TOKEN - 1] != '>' ||
	    !is_among(s[3], "0123456789ABCDEF") || !is_among(s[4], "0123456789ABCDEF"))
		return -1;
	return (int)strtol(s + 3, NULL, 16);
}

/* Do the tokens at `at` spell a line break, or a character that takes several bytes? */
static bool spells_a_character(const char *text, size_t len, size_t at)
{
	char bytes[4];
	size_t size = 0;
	uint32_t code = 0;

	for (int byte; size < sizeof(bytes) && (byte = byte_token_at(text, len, at)) >= 0;
	     at += BYTE_TOKEN)
		bytes[size++] = (char)byte;
	if (size)
		utf8_decode(bytes, size, &code);
	return code == '\n' || (code >= 0x80 && code != UTF8_INVALID);
}

/* Whoever writes about such tokens sets them apart, or says what they are. */
static bool find_byte_tokens(const char *text, size_t len, struct degeneration *out)
{
	static const char *const topics[] = { "oken", "yte", "UTF", "`", "字节", "バイト" };
	size_t start = tail_start(text, len, LONG_WINDOW), first = 0, runs = 0;

	for (size_t at = start + 1; at < len; at++) {
		if (is_among(text[at - 1], " \t\n\"'([>=|") || !spells_a_character(text, len, at))
			continue;
		if (!runs++)
			first = at;
	}
	if (runs < MIN_BYTE_RUNS)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(topics); i++)
		if (text_find(text + start, len - start, topics[i]))
			return false;
	return degeneration_report(out, first, "tokens are left undecoded, as in '%s'",
	                           excerpt_of(text, len, first, len).text);
}

/* Reads a token that only fills a vocabulary up, such as [control_11]. Returns its number, or -1.
 */
static long spare_token_next(const char *text, size_t len, size_t *at)
{
	static const char *const stems[] = {
		"[control_",
		"[unused",
		"[PAD",
		"<unused",
		"<SPECIAL_",
		"<extra_id_",
		"<|extra_",
		"<|dummy_",
		"<|placeholder",
		"<|reserved_",
		"<|reserved_special_token_",
	};

	for (size_t i = 0; i < ARRAY_LEN(stems); i++) {
		size_t digits = *at + strlen(stems[i]), end = digits;
		long number = 0;

		if (digits >= len || memcmp(text + *at, stems[i], digits - *at) != 0)
			continue;
		for (; end < len && end - digits < MAX_SPARE_DIGITS && is_digit(text[end]); end++)
			number = number * 10 + (text[end] - '0');
		if (end == digits)
			continue;
		end += end < len && text[end] == '|';
		if (end < len && is_among(text[end], "]>")) {
			*at = end + 1;
			return number;
		}
	}
	++*at;
	return -1;
}

/* No model is trained to write these. One that lists them parts them, or keeps their order. */
static bool find_spares(const char *text, size_t len, struct degeneration *out)
{
	size_t first = 0, jumps = 0;
	long last = -1;

	for (size_t at = tail_start(text, len, SHORT_WINDOW); at < len;) {
		size_t start = at;
		long number = spare_token_next(text, len, &at);

		if (number >= 0 && last >= 0 && labs(number - last) != 1 && !jumps++)
			first = start;
		last = number;
	}
	return jumps >= MIN_SPARES &&
	       degeneration_report(out, first, "unused tokens follow each other, as in '%s'",
	                           excerpt_of(text, len, first, len).text);
}

/*
 * A model that gives up halfway through a Han character leaves one invalid one, and goes
 * on in an alphabet. A server that splits a character between chunks leaves several.
 */
static bool find_stumps(const char *text, size_t len, struct degeneration *out)
{
	size_t start = tail_start(text, len, LONG_WINDOW), stumps = 0;
	struct glyph before = { 0 }, last = { 0 };

	for (size_t at = start; at < len;) {
		struct glyph g = glyph_next(text, len, &at);

		stumps += before.script == SCRIPT_CJK && last.code == UTF8_INVALID &&
		          g.code >= 'a' && g.script && g.script != SCRIPT_CJK;
		before = last;
		last = g;
	}
	return stumps >= MIN_STUMPS &&
	       degeneration_report(out, start, "%zu characters break off into another script",
	                           stumps);
}

static bool ends_in_ascii(const char *text, size_t len, size_t size)
{
	char bits = 0;

	for (size_t at = tail_start(text, len, size); at < len; at++)
		bits |= text[at];
	return !(bits & 0x80);
}

bool soup_find(const char *text, size_t len, enum text_end end, struct degeneration *out)
{
	len = tail_end(text, len);
	if (end != TEXT_STREAMING && (find_byte_tokens(text, len, out) ||
	                              find_spares(text, len, out) || find_stumps(text, len, out)))
		return true;
	if (ends_in_ascii(text, len, LONG_WINDOW / PARTS) ||
	    (end == TEXT_STREAMING && len < LONG_WINDOW))
		return false;
	return find_undecoded(text, len, out) || find_mixture(text, len, LONG_WINDOW, out) ||
	       (end != TEXT_STREAMING &&
	        (find_mixture(text, len, SHORT_WINDOW, out) || find_strays(text, len, out)));
}
