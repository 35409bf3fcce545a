/* The network, on real replies that it was not trained on and on what it must leave alone. */
#include "decay.h"

#include "input/text_file.h"

static size_t count_flagged(const char *path)
{
	struct buf file = { 0 };
	struct strlist lines = { 0 };
	struct error err;
	size_t flagged = 0;

	assert_int_equal(file_read_text(path, &file, &err), 0);
	strlist_split(&lines, file.data, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		struct reply reply = { 0 };
		struct finding finding;

		if (!*lines.items[i])
			continue;
		assemble(&reply, lines.items[i]);
		classify(&(struct facts){ &reply }, &finding);
		flagged += mode_has(finding.mode, TRAIT_DEGENERATE);
		reply_release(&reply);
	}
	strlist_release(&lines);
	buf_release(&file);
	return flagged;
}

/* The figures of docs/detectors.md. */
TEST(replies_that_were_set_aside_fare_no_worse_than_documented)
{
	assert_in_range(count_flagged("tests/data/generated/aside-degenerate.jsonl"), 207, 228);
	assert_in_range(count_flagged("tests/data/generated/aside-healthy.jsonl"), 0, 4);
}

TEST(replies_that_chose_the_thresholds_fare_no_worse)
{
	assert_in_range(count_flagged("tests/data/generated/tuning-degenerate.jsonl"), 230, 249);
	assert_in_range(count_flagged("tests/data/generated/tuning-healthy.jsonl"), 0, 2);
}

/* As a broken kernel gives: a few unrelated tokens in any order. */
static void add_scraps(size_t size)
{
	static const char *const tokens[] = { "_seed", "过滤", "uchar", " DOMAIN", " Lifecycle" };
	struct rng rng = { 1 };

	for (size_t end = text.len + size; text.len < end;)
		buf_adds(&text, PICK(&rng, tokens));
}

TEST(a_few_tokens_in_any_order_are_a_loop)
{
	add_scraps(2000);
	assert_int_equal(cut_off(4), 0);
	EXPECT("loop", TEXT_FINISHED);
	add_scraps(2000);
	buf_adds(&text, "\n\n\n\n");
	EXPECT("loop", TEXT_FINISHED);
}

TEST(a_full_stop_does_not_excuse_babble)
{
	static const char *const words[] = { " the", " of", " a", " and", " to", " is" };
	struct rng rng = { 1 };

	buf_adds(&text, "The answer is");
	while (text.len < 3000)
		buf_adds(&text, PICK(&rng, words));
	buf_adds(&text, ".");
	EXPECT("loop", TEXT_FINISHED);
}

/* Of whichever mode. */
#define EXPECT_JUNK()                                                                              \
	do {                                                                                       \
		assert_string_not_equal(verdict(text.len, TEXT_FINISHED), "ok");                   \
		buf_release(&text);                                                                \
	} while (0)

TEST(small_words_without_grammar_are_junk)
{
	static const char *const babble[] = { "the ", "to ", "and ", "that ", "which ", "would. " };
	static const char *const glue[] = { "the",  "of",  "to",   "and", "in",  "is", "it",
		                            "that", "for", "with", "as",  "was", "on" };
	static const char *const circle[] = { " once", " and", " for", " ever", " upon", " time" };
	struct rng rng = { 15 };

	while (text.len < 1000)
		buf_adds(&text, PICK(&rng, babble));
	EXPECT_JUNK();
	while (text.len < 1000) {
		buf_adds(&text, PICK(&rng, glue));
		buf_adds(&text, rng_below(&rng, 2) ? ". " : ", ");
	}
	EXPECT_JUNK();
	while (text.len < 1000)
		buf_adds(&text, PICK(&rng, circle));
	EXPECT("loop", TEXT_FINISHED);
}

TEST(words_among_stray_marks_are_junk)
{
	struct rng rng = { 18 };

	for (int i = 0; i < 40; i++) {
		add_words(&rng, 1, ",\n the,, ");
		buf_adds(&text, i % 3 ? "of.\n" : "");
	}
	EXPECT_JUNK();
	for (int i = 0; i < 40; i++) {
		add_words(&rng, 3, i % 2 ? " " : " of ");
		add_random(&rng, "([{}*$#`=/;?&+<", 2);
	}
	EXPECT_JUNK();
}

TEST(short_runs_of_names_are_healthy)
{
	static const char *const replies[] = {
		".btn { @apply inline-flex items-center justify-center gap-2 rounded-md px-4 py-2 "
		"text-sm font-medium text-white shadow-sm transition-colors hover:bg-sky-700 "
		"focus-visible:outline-none focus-visible:ring-2 disabled:pointer-events-none "
		"disabled:opacity-50 dark:bg-sky-500 md:px-6; }",
		"打开应用→选择商品→加入购物车→填写地址→确认订单→在线支付→仓库拣货→打包出库→"
		"快递揽收→干线运输→网点派送→本人签收→确认收货→发表评价→申请售后→退款到账",
		"True False False True True False True False False False True True False True True "
		"False False True False True True True False False True False True False False "
		"True "
		"True False True True False False False True False True True False True False True "
		"False False True True False True",
	};

	EACH(reply, replies)
	{
		buf_adds(&text, *reply);
		EXPECT_HEALTHY();
	}
}

TEST(equations_in_unicode_are_healthy)
{
	buf_adds(&text, "The wave equation follows:\n\n∇×(∇×B) = ∇(∇·B) − ∇²B = μ₀ε₀ ∂(∇×E)/∂t\n"
	                "⇒ ∇²B = μ₀ε₀ ∂²B/∂t²\n\nω² = c²(k₁² + k₂² + k₃²)\n"
	                "⟨φ|Â|φ⟩ = ∑ᵢ λᵢ |aᵢ|² ≥ λ₀\nσₓσₚ ≥ ħ/2\n"
	                "α₁²α₂ + α₂²α₃ + α₃²α₁ = (α₁ + α₂ + α₃)(α₁α₂ + α₂α₃ + α₃α₁) − 3α₁α₂α₃ − β\n"
	                "∀ε>0 ∃N ∀n≥N: |aₙ − L| < ε");
	EXPECT_HEALTHY();
}

TEST(chinese_words_without_a_sentence_are_junk)
{
	struct rng rng = { 1 };

	while (text.len < 1500)
		utf8_add(&text, 0x4E00 + (uint32_t)rng_below(&rng, 6000));
	EXPECT("garbage", TEXT_FINISHED);
}

TEST(junk_counts_in_the_last_field_but_not_in_a_complete_call)
{
	add_scraps(2000);

	char *open = xasprintf("{\"path\": \"%s", text.data), *closed = xasprintf("%s\"}", open);
	const struct sample samples[] = {
		{ "loop", .say = text.data },
		{ "loop", .think = text.data, .finish = "length" },
		{ "loop", .tool = "read_file", .arguments = open, .finish = "length" },
		{ "ok", .think = text.data, .say = "It is 42." },
		{ "ok", .tool = "read_file", .arguments = closed, .finish = "tool_calls" },
	};

	EACH(sample, samples)
	assert_sample(sample);
	free(open);
	free(closed);
}

static void assert_error_is(const char *mode, const char *message)
{
	struct reply reply = { .status = 500, .error = xstrdup(message) };

	assert_string_equal(mode_of(&reply, NULL), mode);
	reply_release(&reply);
}

TEST(junk_counts_where_a_parser_quotes_it)
{
	struct rng rng = { 1 };

	buf_adds(&text, "Failed to parse input at pos 22: ");
	add_scraps(2000);
	assert_error_is("loop", text.data);
	assert_error_is("server-error", text.data + strlen("Failed to parse input"));
	buf_release(&text);
	buf_adds(&text, "Failed to parse input at pos 22: <tool_call>\n<function=write>\n"
	                "<parameter=text>\n");
	add_sentences(&rng, 2000);
	assert_error_is("server-parse-error", text.data);
}

TEST(padding_is_no_junk)
{
	static const char *const cells[] = { "Zhongli City", "TW", "5401", "Sentry 360 Security",
		                             "(base 16)",    "",   "n/a" };
	struct rng rng = { 1 };

	while (text.len < 5000)
		buf_addf(&text, "%-30s%-30s%-45s\r\n", PICK(&rng, cells), PICK(&rng, cells),
		         PICK(&rng, cells));
	EXPECT_HEALTHY_IF_CUT();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEXT_TEST(replies_that_were_set_aside_fare_no_worse_than_documented),
		TEXT_TEST(replies_that_chose_the_thresholds_fare_no_worse),
		TEXT_TEST(a_few_tokens_in_any_order_are_a_loop),
		TEXT_TEST(a_full_stop_does_not_excuse_babble),
		TEXT_TEST(small_words_without_grammar_are_junk),
		TEXT_TEST(words_among_stray_marks_are_junk),
		TEXT_TEST(short_runs_of_names_are_healthy),
		TEXT_TEST(equations_in_unicode_are_healthy),
		TEXT_TEST(chinese_words_without_a_sentence_are_junk),
		TEXT_TEST(junk_counts_in_the_last_field_but_not_in_a_complete_call),
		TEXT_TEST(junk_counts_where_a_parser_quotes_it),
		TEXT_TEST(padding_is_no_junk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
