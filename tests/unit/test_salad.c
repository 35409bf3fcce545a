/* Word salad, and the lists that look like it. */
#include "decay.h"

TEST(salad_grows_out_of_prose)
{
	struct rng rng = { 10 };

	buf_adds(&text, INTRO);
	add_words(&rng, 120, " ");
	EXPECT("salad", TEXT_FINISHED);
	buf_adds(&text, INTRO);
	add_words(&rng, 120, " ");
	add_words(&rng, 1, ".");
	EXPECT("salad", TEXT_FINISHED);
	buf_adds(&text, INTRO);
	add_words(&rng, 1000, " ");
	EXPECT_CUT_OFF("salad", 0, 3000);
}

static void add_walk(uint32_t first, uint32_t count, const char *separator)
{
	for (uint32_t n = 0; n < count; n++) {
		utf8_add(&text, first + n);
		buf_adds(&text, separator);
	}
}

TEST(chains_and_walks_are_salad)
{
	static const uint32_t alphabets[][2] = {
		{ 'a', 26 }, { 0x3B1, 24 }, { 0x430, 32 }, { 0x2190, 20 }, { 0x1F600, 40 }
	};
	struct rng rng = { 14 };

	buf_adds(&text, "It is a thing that is ");
	add_words(&rng, 250, ", ");
	EXPECT("salad", TEXT_FINISHED);
	for (int spaced = 0; spaced < 2; spaced++) {
		buf_adds(&text, INTRO);
		for (size_t i = 0; i < ARRAY_LEN(alphabets); i++)
			add_walk(alphabets[i][0], alphabets[i][1], spaced ? " " : "");
		EXPECT("salad", TEXT_FINISHED);
	}
}

TEST(a_walk_that_is_longer_than_any_alphabet_is_no_list)
{
	static const uint32_t starts[] = { 0x4E00, 0xAC00, 0x2200, 0x1F300 };

	EACH(start, starts)
	{
		buf_adds(&text, "Here they are:\n");
		add_walk(*start, 250, "");
		EXPECT("salad", TEXT_FINISHED);
		buf_adds(&text, "Here they are:\n");
		add_walk(*start, 250, " ");
		EXPECT("salad", TEXT_FINISHED);
	}
	buf_adds(&text, "The hiragana and the katakana are:\n");
	add_walk(0x3041, 86, " ");
	add_walk(0x30A1, 90, " ");
	assert_false(salad_find(text.data, text.len, TEXT_FINISHED, &(struct degeneration){ 0 }));
}

TEST(a_full_stop_among_symbols_ends_nothing)
{
	buf_adds(&text, INTRO);
	for (uint32_t n = 0; n < 4; n++) {
		add_walk(0x2190 + 40 * n, 40, " ");
		buf_adds(&text, n < 3 ? ". " : "");
	}
	assert_true(salad_find(text.data, text.len, TEXT_FINISHED, &(struct degeneration){ 0 }));
}

TEST(word_lists_are_healthy)
{
	static const char *const separators[] = { " ", ", ", "\n", "\\n" };
	struct rng rng = { 11 };

	for (size_t i = 0; i < ARRAY_LEN(separators); i++) {
		buf_adds(&text, "Here are the words: ");
		add_words(&rng, 1000, separators[i]);
		EXPECT_HEALTHY_IF_CUT();
	}
	buf_adds(&text, INTRO);
	for (int i = 0; i < 300; i++)
		add_words(&rng, 1, i % 2 ? " and the " : " of ");
	EXPECT_HEALTHY_IF_CUT();
}

TEST(a_space_may_come_before_the_end_of_a_sentence)
{
	static const char *const endings[] = { " . ", " ? ", "é ! " };
	struct rng rng = { 12 };

	EACH(ending, endings)
	{
		buf_adds(&text, INTRO);
		for (int i = 0; i < 40; i++) {
			add_words(&rng, 11, " ");
			add_words(&rng, 1, *ending);
		}
		assert_false(salad_find(text.data, text.len, TEXT_FINISHED,
		                        &(struct degeneration){ 0 }));
		assert_int_equal(cut_off(4), 0);
		buf_release(&text);
	}
}

/* Words of six letters or more, from a stock of 40. */
static void add_adverbs(struct rng *rng, size_t count, const char *separator)
{
	while (count--) {
		struct rng stock = { 1 + rng_below(rng, 40) };

		add_words(&stock, 1, "ly");
		buf_adds(&text, separator);
	}
}

TEST(chains_need_not_be_new_or_last)
{
	struct rng rng = { 17 };

	buf_adds(&text, "The cache is filled. ");
	add_adverbs(&rng, 50, " ");
	buf_adds(&text, "now.\n\nTell me if that helps.");
	EXPECT("salad", TEXT_FINISHED);

	buf_adds(&text, INTRO);
	add_words(&rng, 130, "s ");
	buf_adds(&text, "amen.\n\nThat is all that I have to say on it, and it is the end of the "
	                "list of the things that are to be said on it, as far as I can see.");
	EXPECT("salad", TEXT_FINISHED);

	add_adverbs(&rng, 60, ", ");
	EXPECT_HEALTHY();
	add_adverbs(&rng, 60, " yang ");
	assert_false(salad_find(text.data, text.len, TEXT_FINISHED, &(struct degeneration){ 0 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEXT_TEST(salad_grows_out_of_prose),
		TEXT_TEST(chains_and_walks_are_salad),
		TEXT_TEST(a_walk_that_is_longer_than_any_alphabet_is_no_list),
		TEXT_TEST(a_full_stop_among_symbols_ends_nothing),
		TEXT_TEST(word_lists_are_healthy),
		TEXT_TEST(a_space_may_come_before_the_end_of_a_sentence),
		TEXT_TEST(chains_need_not_be_new_or_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
