/* What holds for all the degeneration detectors. */
#include "decay.h"

TEST(evidence_names_the_place)
{
	struct degeneration found;

	buf_adds(&text, INTRO);
	repeat("<pad>", 50);
	assert_true(garbage_find(text.data, text.len, TEXT_FINISHED, &found));
	assert_int_equal(found.start, strlen(INTRO));
	assert_string_equal(found.evidence, "'<pad>' 50 times in a row");
	buf_release(&text);

	buf_adds(&text, "So:");
	repeat("I am not sure. ", 120);
	assert_true(loop_find(text.data, text.len, TEXT_FINISHED, &found));
	assert_int_equal(found.start, 3);
	assert_string_equal(found.evidence, "15 characters repeat 120 times: 'I am not sure. '");
	buf_release(&text);
}

/* An exact allocation lets a sanitizer see any read past either end. */
static void check_any_bytes(bool (*find)(const char *, size_t, enum text_end,
                                         struct degeneration *))
{
	char *copy = memcpy(xmalloc(text.len), text.data, text.len);
	struct degeneration found;
	bool streaming = find(copy, text.len, TEXT_STREAMING, &found);
	bool cut = find(copy, text.len, TEXT_CUT, &found);

	if (find(copy, text.len, TEXT_FINISHED, &found)) {
		assert_true(found.start < text.len);
		assert_null(strchr(found.evidence, '\n'));
		assert_true(find(copy, text.len, TEXT_DROPPED, &found));
		assert_true(cut);
	} else {
		assert_false(streaming);
	}
	free(copy);
}

static bool any_find(const char *s, size_t len, enum text_end end, struct degeneration *out)
{
	return degeneration_find(s, len, end, out) != MODE_OK;
}

TEST(any_bytes_are_safe)
{
	static const char *const alphabets[] = {
		"\\n\"}]", "019. \n", "ab c,", "<p>[ ", "\xE4\xB8\x80\xC0\xF0 a", "<0xA>"
	};
	struct rng rng = { 12 };

	for (int i = 0; i < 1500; i++) {
		for (size_t part = rng_below(&rng, 3) + 1; part; part--) {
			size_t start = text.len, size = 1 + rng_below(&rng, i % 3 ? 12 : 500);

			add_random(&rng, PICK(&rng, alphabets), size);
			if (i % 2)
				buf_addc(&text, (char)(1 + rng_below(&rng, 255)));
			repeat_from(start, rng_below(&rng, (i % 10 ? 3000 : 40000) / size));
		}
		buf_truncate(&text, 1 + rng_below(&rng, text.len));
		check_any_bytes(garbage_find);
		check_any_bytes(loop_find);
		check_any_bytes(salad_find);
		check_any_bytes(any_find);
		buf_release(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEXT_TEST(evidence_names_the_place),
		TEXT_TEST(any_bytes_are_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
