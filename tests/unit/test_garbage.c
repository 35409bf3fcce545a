/* Garbage, and the healthy text that looks like it. */
#include "decay.h"

TEST(runs_are_cut_off_early)
{
	static const char *const tokens[] = { "!",        "?",    "/",  "<pad>", "<|endoftext|>",
		                              "[PAD]",    " the", "的", "👋",    "\xEF\xBF\xBD",
		                              "\xC0\x80", "\xFF", "G" };
	struct rng rng = { 1 };

	for (size_t i = 0; i < ARRAY_LEN(tokens) * 20; i++) {
		add_sentences(&rng, i / ARRAY_LEN(tokens) * 100);

		size_t start = text.len;

		repeat(tokens[i % ARRAY_LEN(tokens)], 400 + i);
		EXPECT_CUT_OFF("garbage", start, 300);
	}
}

TEST(bangs_are_cut_off_within_a_hundred_but_a_banner_is_not)
{
	for (size_t start = 0; start < 64; start++) {
		add_random(&(struct rng){ start }, "abc ", start);
		repeat("!", 200);
		EXPECT_CUT_OFF("garbage", start, 100);
		add_random(&(struct rng){ start }, "abc ", start);
		repeat("!", 80);
		buf_adds(&text, "\n! Solves the heat equation\n");
		EXPECT_HEALTHY();
	}
}

TEST(short_runs_depend_on_the_ending)
{
	repeat("?", 80);
	EXPECT("garbage", TEXT_FINISHED);
	repeat("!", 31);
	EXPECT_HEALTHY();
	repeat("!", 31);
	EXPECT("garbage", TEXT_DROPPED);
	repeat(" 17", 31);
	EXPECT("garbage", TEXT_DROPPED);
	repeat("\n", 31);
	EXPECT("garbage", TEXT_DROPPED);
	repeat("-", 70);
	EXPECT("ok", TEXT_DROPPED);
	repeat("|---", 30);
	EXPECT("ok", TEXT_DROPPED);
	buf_adds(&text, "if (x)\n");
	repeat(" ", 40);
	EXPECT("ok", TEXT_DROPPED);
	EXPECT("ok", TEXT_DROPPED);
}

TEST(endless_filler_is_cut_off_late)
{
	static const char *const fillers[] = { "\n", " ", "\\n", "-", "0", ". " };
	static const char *const rows[] = { "0, ", "0 0 0 0 0 0 0 0\n", "| a | b |\n", "null, " };

	for (size_t i = 0; i < ARRAY_LEN(fillers); i++) {
		repeat(fillers[i], 10000);
		assert_true(cut_off(4) > 4000);
		EXPECT_CUT_OFF("garbage", 0, 8500);
	}
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		repeat(rows[i], 10000);
		assert_true(cut_off(4) > 20000);
		EXPECT_CUT_OFF("loop", 0, 26000);
	}
}

TEST(decoration_is_healthy)
{
	static const char *const rules[] = {
		"-", "=", "*", "_", "#", ".", ". ", "/", "─", "█", "~"
	};

	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		buf_adds(&text, "Contents\n");
		repeat(rules[i], 160);
		EXPECT_HEALTHY();
	}
	buf_adds(&text, "Wow");
	repeat("!", 40);
	EXPECT_HEALTHY();
	repeat("🎉", 100);
	EXPECT_HEALTHY();
	buf_adds(&text, "1/3 = 0.");
	repeat("3", 1000);
	EXPECT_HEALTHY();
	for (size_t i = 0; i <= 100; i++) {
		buf_adds(&text, "Downloading the package [");
		repeat("#", i / 2);
		repeat(" ", 50 - i / 2);
		buf_addf(&text, "] %zu%%\n", i);
	}
	EXPECT_HEALTHY_IF_CUT();
}

TEST(encoded_data_is_healthy)
{
	static const char *const alphabets[] = {
		"ACGT",
		"acgt",
		"01",
		"0123456789",
		"0123456789abcdef",
		"ab ",
		"abc(){};=.,",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
	};
	struct rng rng = { 2 };

	for (size_t i = 0; i < ARRAY_LEN(alphabets); i++) {
		buf_adds(&text, INTRO);
		add_random(&rng, alphabets[i], 6000);
		EXPECT_HEALTHY_IF_CUT();
	}
	buf_adds(&text, "data:audio/wav;base64,UklGRiQAAABXQVZFZm10");
	repeat("A", 900);
	repeat("/", 900);
	EXPECT_HEALTHY_IF_CUT();
	for (unsigned i = 0; i < 200; i++)
		buf_addf(&text, "%08x  00 00 00 00 ff ff ff ff  |........|\n", i * 8);
	EXPECT_HEALTHY_IF_CUT();
}

TEST(token_soup_is_garbage)
{
	static const char *const latin[] = { " of", "ing",  "_ptr",   " Haus",
		                             "();", "Item", " value", "ação" };
	static const char *const other[] = { "我们", "数据", "の", "ост", " при",
		                             "하는", "ية",   "ים", "การ" };
	struct rng rng = { 3 };

	for (int i = 0; i < 20; i++) {
		while (text.len < 4000)
			buf_adds(&text, rng_below(&rng, 3) ? PICK(&rng, latin) : PICK(&rng, other));
		EXPECT_CUT_OFF("garbage", 0, 3000);
	}
	for (int i = 0; i < 60; i++) {
		size_t start = text.len;

		add_words(&rng, 1, i % 2 ? " " : "");
		repeat_from(start, 3);
	}
	EXPECT("garbage", TEXT_FINISHED);
}

TEST(junk_with_spaces_is_garbage)
{
	static const char *const tokens[] = { " fjord", " rotation", " baseUrl", "nder",   " /*",
		                              " elbow", " 收藏",     " Подключ", "ность",  " เลือก",
		                              " 학교",  " ください", " όπου",    " struct" };
	struct rng rng = { 13 };

	for (int i = 0; i < 20; i++) {
		while (text.len < 1200)
			buf_adds(&text, PICK(&rng, tokens));
		EXPECT("garbage", TEXT_FINISHED);
	}
}

TEST(undecoded_tokens_are_garbage_unless_they_are_the_subject)
{
	static const char *const undecoded[] = {
		"ä»Ĭå¤©çļĦå¤©æ°Ķå¾Īå¥½ï¼ĮéĢĤåĲĪåİ»åħ¬åĽŃæķ£æŃ¥ãĢĤ",
		"Okay,ĠsoĠtheĠuserĠwantsĠtheĠcapitalĠofĠFrance.ĊĊItĠisĠParis.",
		"▁The▁capital▁of▁France▁is▁Paris,▁on▁the▁river▁Seine.",
	};
	static const char *const healthy[] = {
		"It splits into ĠThe Ġcapital Ġof ĠFrance Ġis ĠParis Ġon Ġthe Ġriver ĠSeine",
		"[\"Ġa\",\"Ġbe\",\"Ġof\",\"Ġto\",\"Ġis\",\"Ġon\",\"Ġin\",\"Ġit\",\"Ġas\"]",
		"Ġorġ\nĊensu\nĠużè\nĦamrun\nĠanni\nĊetta\nĠina\nGħarb\nĠorġa\nĦal\nŻebbuġ\n",
		"ĀāĂăĄąĆćĈĉĊċČčĎďĐđĒēĔĕĖėĘęĚěĜĝĞğĠġĢģĤĥĦħ",
		"▁▁▁▁▂▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁",
	};

	for (size_t i = 0; i < ARRAY_LEN(undecoded); i++) {
		buf_adds(&text, undecoded[i]);
		EXPECT("garbage", TEXT_FINISHED);
	}
	for (size_t i = 0; i < ARRAY_LEN(healthy); i++) {
		buf_adds(&text, healthy[i]);
		EXPECT_HEALTHY();
	}
}

TEST(many_scripts_are_healthy)
{
	static const char *const lines[] = {
		"| water | вода | νερό | ماء | מים | पानी | น้ำ | 물 | 水 |\n",
		"俄语说вода，韩语说물，泰语说น้ำ，英语说water，希腊语说νερό。",
		"このAPIはJSONを返し、Pythonから呼べます。",
		"Python은 JSON을 읽고 API를 漢字로 씁니다. ",
		"ฉันใช้Pythonเขียนโปรแกรมทุกวัน ",
		"With Δx = 2πr and ωt = αβ, λmax is 5μm. ",
		"English Deutsch Русский 日本語 한국어 ไทย العربية Ελληνικά ",
		"water\\nвода\\nماء\\n물\\n水\\n",
		"わくわく、どきどき、きらきら、ぴかぴか、ふわふわ、ごろごろ、研究研究、讨论讨论、",
	};
	struct rng rng = { 4 };

	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		while (text.len < 5000)
			buf_addf(&text, "%d %s", (int)rng_below(&rng, 9999), lines[i]);
		EXPECT_HEALTHY_IF_CUT();
	}
}

TEST(byte_tokens_are_garbage_unless_they_are_the_subject)
{
	static const char *const healthy[] = {
		"A newline is one token, so you get Hello<0x0A>there<0x0A>",
		"Send <0x02>PING<0x03>, then AT<0x0D><0x0A> and ATI<0x0D><0x0A>",
		"reg = <0x0A>;\ninterrupts = <0x0A>;\n",
		"a<0xE4>b<0xE4>c<0x0",
	};

	buf_adds(&text, "Two steps:<0x0A><0x0A>1. Boil the water.<0x0A>2. Add the tea.");
	EXPECT("garbage", TEXT_FINISHED);
	buf_adds(&text, "我喜欢<0xE7><0x8C><0xAB>和<0xE7><0x8B><0x97>。");
	EXPECT("garbage", TEXT_FINISHED);
	for (size_t i = 0; i < ARRAY_LEN(healthy); i++) {
		buf_adds(&text, healthy[i]);
		EXPECT_HEALTHY();
	}
}

TEST(stray_characters_are_garbage)
{
	buf_adds(&text, "so中kの ɐ ˥ ḳ ⚑ □ ❷ ∰ ⌘ ȡ, and then");
	EXPECT_HEALTHY();
	buf_adds(&text, "so中kの ɐ ˥ ḳ ⚑ □ ❷ ∰ ⌘ ȡ \xEF\xBF\xBD, and then");
	EXPECT("garbage", TEXT_FINISHED);
}

/* Unlike add_sentences(), this has capitals and returns to its words. Each has a flaw, by turns. */
static void add_flawed_sentences(const char *const *flaws, size_t count)
{
	static const char *const subjects[] = { "Much", "Most", "Some", "Part", "None", "Half" };
	struct rng rng = { 1 };

	for (size_t i = 0; i < 24; i++) {
		buf_addf(&text, "%s of the ", PICK(&rng, subjects));
		add_words(&rng, 1, flaws[i % count]);
		add_words(&rng, 3, " ");
		add_words(&rng, 1, ". ");
	}
}

TEST(long_words_and_split_characters_are_healthy)
{
	add_flawed_sentences((const char *[]){ "geschwindigkeit ", "rstv ", " z. B. ", ") " }, 4);
	EXPECT_HEALTHY();
	add_flawed_sentences((const char *[]){ " \uFFFD\uFFFD\uFFFD " }, 1);
	EXPECT_HEALTHY();
}

TEST(marks_without_habits_are_garbage_but_code_is_not)
{
	struct rng rng = { 1 };

	for (int i = 0; i < 30; i++) {
		add_words(&rng, 2, i % 3 ? " " : " the ");
		add_random(&rng, "(*.#_@+%[{`>&~!", 2);
	}
	EXPECT("garbage", TEXT_FINISHED);
	repeat("#include <stdio.h>\n\n/* Is the name one of ours? */\n", 1);
	for (int i = 0; i < 30; i++) {
		buf_adds(&text, "\tif (!strcmp(names[i], \"");
		add_words(&rng, 1, "\") && *count >= 0)\n\t\treturn &table->");
		add_words(&rng, 1, ";\n");
	}
	EXPECT_HEALTHY_IF_CUT();
}

TEST(a_long_clean_sentence_is_healthy)
{
	struct rng rng = { 1 };

	buf_adds(&text, INTRO);
	for (int i = 0; i < 20; i++) {
		add_words(&rng, 2, " of the ");
		add_words(&rng, 1, i % 2 ? ", and " : "; it was ");
	}
	EXPECT_HEALTHY_IF_CUT();
}

TEST(keys_and_passwords_are_healthy)
{
	static const char *const alphabets[] = {
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!@#$%&*()?;",
	};
	struct rng rng = { 1 };

	for (size_t i = 0; i < 60; i++) {
		add_flawed_sentences((const char *[]){ " " }, 1);
		for (size_t line = 0; line <= i / 2; line++) {
			buf_addc(&text, '\n');
			add_random(&rng, alphabets[i % 2], i % 2 ? 16 : 64);
		}
		EXPECT_HEALTHY();
	}
}

static void add_letters(const char *const *gaps, size_t count)
{
	struct rng rng = { 1 };

	buf_adds(&text, INTRO);
	for (int i = 0; i < 60; i++) {
		add_random(&rng, "dnpNP", 1);
		buf_adds(&text, gaps[rng_below(&rng, count)]);
	}
}

TEST(letters_as_cells_are_healthy)
{
	add_letters((const char *[]){ "   " }, 1);
	EXPECT_HEALTHY();
	add_letters((const char *[]){ " + ", "  -  ", " * " }, 3);
	EXPECT_HEALTHY();
	add_letters((const char *[]){ " ", "  ", "    ", " ", "  ", "\n" }, 6);
	EXPECT_HEALTHY();
}

static void add_numbered(const char *before, const char *after, int step)
{
	for (int i = 0; i < 8; i++)
		buf_addf(&text, "%s%d%s", before, 11 + i * step % 97, after);
}

TEST(unused_tokens_are_garbage_unless_they_are_listed)
{
	add_numbered("[control_", "]", 37);
	EXPECT("garbage", TEXT_FINISHED);
	add_numbered("<unused", ">", 37);
	EXPECT_CUT("garbage");
	add_numbered("<|reserved_special_token_", "|>", 37);
	EXPECT("garbage", TEXT_FINISHED);

	add_numbered("[control_", "]", 1);
	EXPECT_HEALTHY();
	add_numbered("[control_", "], ", 37);
	EXPECT_HEALTHY();
	add_numbered("[cite_", "]", 37);
	EXPECT_HEALTHY();
}

TEST(abandoned_characters_are_garbage_but_split_ones_are_not)
{
	buf_adds(&text, "对话式拼接级别社\uFFFDon这秀核忻！所以何可能不\uFFFDов目前");
	EXPECT("garbage", TEXT_FINISHED);
	buf_adds(&text, "请先安\uFFFD\uFFFDpython，然后运\uFFFD\uFFFDpip。");
	EXPECT_HEALTHY();
	buf_adds(&text, "今日は\uFFFDを食べて、明日は\uFFFDを食べます。");
	EXPECT_HEALTHY();
	buf_adds(&text, "Le probl\uFFFDme a d\uFFFDj\uFFFD \uFFFDt\uFFFD r\uFFFDsolu.");
	EXPECT_HEALTHY();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEXT_TEST(runs_are_cut_off_early),
		TEXT_TEST(bangs_are_cut_off_within_a_hundred_but_a_banner_is_not),
		TEXT_TEST(short_runs_depend_on_the_ending),
		TEXT_TEST(endless_filler_is_cut_off_late),
		TEXT_TEST(decoration_is_healthy),
		TEXT_TEST(encoded_data_is_healthy),
		TEXT_TEST(token_soup_is_garbage),
		TEXT_TEST(junk_with_spaces_is_garbage),
		TEXT_TEST(undecoded_tokens_are_garbage_unless_they_are_the_subject),
		TEXT_TEST(many_scripts_are_healthy),
		TEXT_TEST(byte_tokens_are_garbage_unless_they_are_the_subject),
		TEXT_TEST(stray_characters_are_garbage),
		TEXT_TEST(long_words_and_split_characters_are_healthy),
		TEXT_TEST(marks_without_habits_are_garbage_but_code_is_not),
		TEXT_TEST(a_long_clean_sentence_is_healthy),
		TEXT_TEST(keys_and_passwords_are_healthy),
		TEXT_TEST(letters_as_cells_are_healthy),
		TEXT_TEST(unused_tokens_are_garbage_unless_they_are_listed),
		TEXT_TEST(abandoned_characters_are_garbage_but_split_ones_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
