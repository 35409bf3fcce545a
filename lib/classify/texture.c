#include "classify/texture.h"

#include <string.h>

#include "classify/tail.h"

enum {
	SHORT_WORD = 4, /* letters; the words that hold a sentence together are short */
	AFFIX = 2,
	LONGEST_PIECE = 16, /* characters; so a word without an end weighs as much as its length */
	SLOTS = 8192,
};

/* Each ASCII character that is no letter or digit is a class too. */
enum { CLASS_NUMBER = 0x80, CLASS_INVALID, CLASS_STOP, CLASS_SYMBOL, CLASS_KANA, CLASS_WORD };

struct piece {
	uint32_t class;
	uint32_t shape; /* the class, with the case of a word and any space before it */
	uint32_t text;  /* a hash */
	uint32_t head, ending, spelling;
	size_t size; /* characters */
	size_t worn; /* quarters of its bytes that end four which came before */
	bool spaced;
};

/* What has been read so far. */
struct history {
	struct piece last, second;
	size_t uses_of_last;
	size_t matched;  /* pieces in a row that each followed the same one before */
	size_t sentence; /* pieces since one ended */
	size_t open;     /* brackets */
	struct {
		uint16_t uses, place;
	} seen[SLOTS];
	uint32_t shingle;
	bool shingles[SLOTS];
};

static uint32_t mix(size_t a, size_t b)
{
	uint32_t hash = ((uint32_t)a * 0x9E3779B1U ^ (uint32_t)b) * 0x85EBCA6BU;

	return hash ^ hash >> 15;
}

static uint32_t mix3(size_t a, size_t b, size_t c)
{
	return mix(mix(a, b), c);
}

/* 0, 1, 2 to 3, 4 to 7 and so on count as one size each. */
static uint32_t scale(size_t n, uint32_t most)
{
	uint32_t bits = 0;

	for (; n && bits < most; n >>= 1)
		bits++;
	return bits;
}

static uint32_t class_of(struct glyph g)
{
	if (g.script)
		return g.code >= 0x3040 && g.code < 0x3100 ? CLASS_KANA : CLASS_WORD + g.script;
	if (g.code < 0x80)
		return is_digit((char)g.code) ? CLASS_NUMBER : g.code == '\r' ? '\n' : g.code;
	if (g.code == 0xA0)
		return ' ';
	if (g.code == 0x2019)
		return '\'';
	if (g.code == UTF8_INVALID)
		return CLASS_INVALID;
	return (g.code >= 0x3000 && g.code < 0x3040) || (g.code >= 0xFF00 && g.code < 0xFF20)
	               ? CLASS_STOP
	               : CLASS_SYMBOL;
}

static uint32_t hash_letters(const char *s, size_t len)
{
	uint32_t hash = 0;

	while (len--)
		hash = hash << 5 | (*s++ & 31);
	return hash;
}

static void spell(const char *s, size_t len, struct piece *p)
{
	size_t capitals = 0, humps = 0, consonants = 0, cluster = 0;

	for (size_t i = 0; i < len; i++) {
		bool capital = s[i] != to_lower(s[i]);

		capitals += capital;
		humps += capital && i && s[i - 1] == to_lower(s[i - 1]);
		consonants =
			is_alpha(s[i]) && !is_among(to_lower(s[i]), "aeiouy") ? consonants + 1 : 0;
		cluster = MAX(cluster, consonants);
	}
	p->shape = mix3(p->shape, humps ? 3 : MIN(capitals, 2U),
	                (p->size > 1) + (p->size > SHORT_WORD));
	p->spelling = mix3(MIN(cluster, 6U), MIN(humps, 3U), MIN(p->size / 3, 8U));
	if (p->size < len) /* Only the ASCII ones are told apart. */
		return;
	p->head = hash_letters(s, MIN(len, AFFIX));
	p->ending = len < SHORT_WORD ? hash_letters(s, len) : ~hash_letters(s + len - AFFIX, AFFIX);
}

/* A piece is a run of one class, except in scripts that do not part their words. */
static struct piece piece_next(const char *text, size_t len, size_t *at, bool spaced)
{
	struct piece p = { .spaced = spaced };
	size_t start = *at;
	struct glyph g = glyph_next(text, len, at);
	bool runs = g.script != SCRIPT_CJK && g.script != SCRIPT_THAI;

	p.class = class_of(g);
	p.shape = mix(p.class, p.spaced);

	size_t longest = p.class == ' ' ? SIZE_MAX : runs ? LONGEST_PIECE : 1;

	for (size_t next = *at;; *at = next) {
		p.size++;
		p.text = mix(p.text, g.script ? g.code | 0x20 * (g.code < 0x80) : g.code);
		if (next == len || p.size == longest ||
		    class_of(g = glyph_next(text, len, &next)) != p.class)
			break;
	}
	if (p.class > CLASS_WORD && runs)
		spell(text + start, *at - start, &p);
	else
		p.shape = mix(p.shape, p.size > 1);
	p.spelling = mix3(p.spelling, p.class, scale(p.size, 7));
	return p;
}

/* Notes a use of anything, and returns how many came before. */
static size_t use(struct history *h, uint32_t hash, size_t place, size_t *distance)
{
	size_t slot = hash % SLOTS, uses = h->seen[slot].uses++;

	if (distance)
		*distance = uses ? place - h->seen[slot].place : 0;
	h->seen[slot].place = (uint16_t)place;
	return uses;
}

static size_t wear(struct history *h, const char *s, size_t len)
{
	size_t worn = 0;

	for (size_t i = 0; i < len; i++) {
		h->shingle = h->shingle << 8 | (unsigned char)s[i];

		bool *seen = &h->shingles[mix(h->shingle, 0) % SLOTS];

		worn += *seen;
		*seen = true;
	}
	return worn * 4 / MAX(len, 1U);
}

static void describe(const struct piece *p, struct history *h, struct texture *t)
{
	size_t place = t->count, distance, gap;
	uint32_t pair = mix(p->shape, h->last.shape), triple = mix(pair, h->second.shape);
	uint32_t uses = scale(use(h, p->text, place, &distance), 5);
	uint32_t phrase = scale(use(h, mix(h->last.text, p->text), place, &gap), 4);
	uint32_t habit = scale(use(h, pair, place, NULL), 3);
	uint32_t long_habit = scale(use(h, triple, place, NULL), 3);
	uint32_t sort = p->class > CLASS_WORD ? 2 + scale(p->size, 4) : p->class == CLASS_NUMBER;
	bool ascii = p->class < 0x80;
	bool opens = ascii && is_among((char)p->class, "([{");
	bool closes = ascii && is_among((char)p->class, ")]}");

	h->matched = phrase ? h->matched + 1 : 0;

	const uint32_t traits[TEXTURE_TRAITS] = {
		p->shape,
		pair,
		mix3(p->class, h->last.class, h->second.class),
		p->spelling,
		p->head,
		p->ending,
		h->last.ending,
		mix3(sort, uses, scale(distance, 7)),
		mix3(sort, uses, h->uses_of_last),
		mix3(phrase, scale(h->matched, 6), scale(gap, 7)),
		mix3(habit, long_habit, sort),
		mix3(p->worn, sort, uses > 0),
		mix(scale(h->sentence, 8), scale(place, 9)),
		mix3(MIN(h->open, 4U), opens, closes),
	};

	for (size_t i = 0; i < TEXTURE_TRAITS; i++)
		t->traits[place][i] = (uint16_t)(mix(traits[i], i) % TEXTURE_VALUES);
	t->shapes[t->count++] = p->class == CLASS_NUMBER ? CLASS_NUMBER : p->shape;
	t->repeats += phrase > 0;
	t->numbers += p->class == CLASS_NUMBER;
	t->letters += p->class > CLASS_WORD;
	t->words += p->class > CLASS_WORD && p->spaced;

	h->sentence++;
	if (p->class == CLASS_STOP || (ascii && is_among((char)p->class, ".!?\n")))
		h->sentence = 0;
	h->open = opens ? h->open + p->size : closes ? h->open - MIN(h->open, p->size) : h->open;
	h->uses_of_last = uses;
	h->second = h->last;
	h->last = *p;
}

void texture_read(const char *text, size_t len, struct texture *out)
{
	struct history h = { 0 };

	out->start = tail_start(text, len, TEXTURE_SPAN);
	out->count = out->repeats = out->numbers = out->letters = out->words = 0;
	for (size_t at = out->start; at < len && out->count < TEXTURE_SPAN;) {
		size_t start = at;
		struct piece p = piece_next(text, len, &at, false);

		if (p.class == ' ' && p.size == 1 && at < len)
			p = piece_next(text, len, &at, true);
		p.worn = wear(&h, text + start, at - start);
		describe(&p, &h, out);
	}
}
