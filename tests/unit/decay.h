/* Making up a text, and expecting a verdict on it, for the tests of the degeneration detectors. */
#ifndef TESTS_DECAY_H
#define TESTS_DECAY_H

#include "fixture.h"

#include "base/rng.h"
#include "classify/degeneration.h"

#define INTRO "Let me work through this carefully. The first part is easy, "
#define DOUBT "Wait, I should add up that column once more to be sure. "
#define PICK(rng, array) (array)[rng_below(rng, ARRAY_LEN(array))]

/* The text under test, which each check below consumes. */
static struct buf text;

static inline void repeat(const char *s, size_t times)
{
	add_times(&text, s, times);
}

static inline void add_random(struct rng *rng, const char *alphabet, size_t count)
{
	while (count--)
		buf_addc(&text, alphabet[rng_below(rng, strlen(alphabet))]);
}

/* Made-up words that hardly ever recur. */
static inline void add_words(struct rng *rng, size_t count, const char *separator)
{
	while (count--) {
		for (size_t n = 2 + rng_below(rng, 3); n; n--) {
			add_random(rng, "bcdfghklmnprstvw", 1);
			add_random(rng, "aeiou", 1);
		}
		buf_adds(&text, separator);
	}
}

static inline void add_sentences(struct rng *rng, size_t size)
{
	for (size_t end = text.len + size; text.len < end;) {
		add_words(rng, 2, " of the ");
		add_words(rng, 6, " ");
		add_words(rng, 1, ". ");
	}
}

static inline void repeat_from(size_t start, size_t times)
{
	char *copy = xstrdup(text.data + start);

	repeat(copy, times);
	free(copy);
}

static inline const char *verdict(size_t len, enum text_end end)
{
	struct degeneration found;
	enum mode mode = degeneration_find(buf_str(&text), len, end, &found);

	return mode == MODE_WORD_SALAD ? "salad" : modes[mode].name;
}

static inline size_t cut_off(size_t piece)
{
	struct degeneration_monitor watch = { 0 };
	size_t cut = 0;

	for (size_t at = 0; at < text.len && !cut;) {
		at = MIN(at + piece, text.len);
		cut = degeneration_monitor_feed(&watch, text.data, at);
	}
	return cut;
}

/* These are macros so that a failure names the line of its text. */
#define EXPECT(mode, end)                                                                          \
	do {                                                                                       \
		assert_string_equal(verdict(text.len, end), mode);                                 \
		buf_release(&text);                                                                \
	} while (0)

#define EXPECT_CUT(mode)                                                                           \
	do {                                                                                       \
		buf_truncate(&text, text.len - 5);                                                 \
		EXPECT(mode, TEXT_FINISHED);                                                       \
	} while (0)

#define EXPECT_HEALTHY()                                                                           \
	do {                                                                                       \
		assert_int_equal(cut_off(4), 0);                                                   \
		EXPECT("ok", TEXT_FINISHED);                                                       \
	} while (0)

#define EXPECT_HEALTHY_IF_CUT()                                                                    \
	do {                                                                                       \
		for (size_t len = 0; len < text.len; len += 211)                                   \
			assert_string_equal(verdict(len, TEXT_FINISHED), "ok");                    \
		EXPECT_HEALTHY();                                                                  \
	} while (0)

/* The stream is cut at most `limit` characters after `start`, however it is split. */
#define EXPECT_CUT_OFF(mode, start, limit)                                                         \
	do {                                                                                       \
		size_t cut = cut_off(4);                                                           \
		assert_true(cut > (start));                                                        \
		assert_true(utf8_count(text.data + (start), cut - (start)) <= (limit));            \
		assert_int_equal(cut_off(1), cut);                                                 \
		assert_int_equal(cut_off(text.len), cut);                                          \
		assert_string_equal(verdict(cut, TEXT_STREAMING), mode);                           \
		assert_string_equal(verdict(cut, TEXT_FINISHED), mode);                            \
		EXPECT(mode, TEXT_FINISHED);                                                       \
	} while (0)

static inline int release_text(void **state)
{
	(void)state;
	buf_release(&text);
	return 0;
}

#define TEXT_TEST(name) cmocka_unit_test_teardown(name, release_text)

#endif
