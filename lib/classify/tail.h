/* What the detectors of degeneration.h share: ways to read the end of a text. Private to them. */
#ifndef CLASSIFY_TAIL_H
#define CLASSIFY_TAIL_H

#include "base/text.h"
#include "classify/degeneration.h"

enum script {
	SCRIPT_NONE, /* digits, punctuation, symbols, emoji and white space */
	SCRIPT_LATIN,
	SCRIPT_GREEK,
	SCRIPT_CYRILLIC,
	SCRIPT_HEBREW,
	SCRIPT_ARABIC,
	SCRIPT_INDIC,
	SCRIPT_THAI,
	SCRIPT_HANGUL,
	SCRIPT_CJK, /* Han and kana, which Japanese mixes freely */
	SCRIPT_OTHER,
	SCRIPT_COUNT,
};

struct glyph {
	uint32_t code;
	enum script script;
};

/* Reads the character at *at < len and steps over it. JSON's \n, \t, \r and \" count as one. */
struct glyph glyph_next(const char *text, size_t len, size_t *at);

/* Reads letters of one script as a word, and returns a non-zero hash that ignores ASCII case. */
uint32_t word_next(const char *text, size_t len, size_t *at);

/* Is this a value that fills arrays, such as null or false? */
bool word_is_literal(const char *word, size_t len);

/* Is this one of the commonest words of English, such as "the" or "of"? */
bool word_is_grammar(const char *word, size_t len);

/* Counts different non-zero hashes, up to half of its slots. Starts as { 0 }. */
struct distinct_set {
	uint32_t slots[512];
	size_t count;
};

void distinct_set_add(struct distinct_set *v, uint32_t hash);

/* What a passage is made of. Starts as { 0 }. */
struct text_stats {
	size_t glyphs;       /* characters other than white space */
	size_t letters;      /* in words of two or more that are not literals */
	size_t syntax, code; /* characters typical of structured data, and of programs */
	size_t labels;       /* numbers that follow a letter, as in e4 */
	size_t spaces, lines, stops;
	size_t words, spaced_words, grammar;
	size_t maths; /* LaTeX's dollars and backslashes */
	struct distinct_set vocabulary, values;
};

void text_stats_read(const char *s, size_t len, struct text_stats *m);

/* Prose has no reason to repeat itself, whereas data often has. */
bool text_stats_is_prose(const struct text_stats *m);

/* A newline, as it is or escaped. */
bool is_line_break(const char *text, size_t len, size_t at);

/*
 * Does a text that repeats what stood `period` bytes earlier stop at the end of
 * a line? A writer stops there, but a token limit stops anywhere.
 */
bool tail_ends_a_line(const char *text, size_t len, size_t period);

/*
 * The length without a half-sent character, and without the quote and braces
 * with which a server may close a call's arguments.
 */
size_t tail_end(const char *text, size_t len);

/*
 * The length without a last newline or two, which a server may add. As a writer
 * may also have, what precedes them is held to the standard of TEXT_STREAMING.
 */
size_t tail_chomp(const char *text, size_t len);

/* Where the last `size` bytes start, moved back to the start of a character. */
size_t tail_start(const char *text, size_t len, size_t size);

/* For evidence: how a part of a text begins, as one line of valid UTF-8 without any secret. */
struct excerpt {
	char text[80];
};

struct excerpt excerpt_of(const char *text, size_t len, size_t start, size_t end);

/* Fills in a finding and returns true. */
PRINTF(3) bool degeneration_report(struct degeneration *out, size_t start, const char *format, ...);

/* The parts of garbage_find() and loop_find() that the monitor runs at different intervals. */
bool garbage_find_run(const char *text, size_t len, enum text_end end, struct degeneration *out);
bool loop_find_cycle(const char *text, size_t len, enum text_end end, struct degeneration *out);

/* Does the text end in many bare ASCII words, after a colon or on a line of their own? */
bool salad_is_list(const char *text, size_t len);

/* The part of loop_find() that has a file of its own. */
bool loop_find_aperiodic(const char *text, size_t len, enum text_end end, struct degeneration *out);

#endif
