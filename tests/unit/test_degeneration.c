#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/rng.h"
#include "base/text.h"
#include "classify/degeneration.h"

#define INTRO "Let me work through this carefully. The first part is easy, "
#define DOUBT "Wait, I should add up that column once more to be sure. "
#define PICK(rng, array) (array)[rng_below(rng, ARRAY_LEN(array))]

/* The text under test, which each check below consumes. */
static struct buf text;

static void repeat(const char *s, size_t times)
{
	while (times--)
		buf_adds(&text, s);
}

static void add_random(struct rng *rng, const char *alphabet, size_t count)
{
	while (count--)
		buf_addc(&text, alphabet[rng_below(rng, strlen(alphabet))]);
}

/* Made-up words that hardly ever recur. */
static void add_words(struct rng *rng, size_t count, const char *separator)
{
	while (count--) {
		for (size_t n = 2 + rng_below(rng, 3); n; n--) {
			add_random(rng, "bcdfghklmnprstvw", 1);
			add_random(rng, "aeiou", 1);
		}
		buf_adds(&text, separator);
	}
}

static void add_sentences(struct rng *rng, size_t size)
{
	for (size_t end = text.len + size; text.len < end;) {
		add_words(rng, 2, " of the ");
		add_words(rng, 6, " ");
		add_words(rng, 1, ". ");
	}
}

static void repeat_from(size_t start, size_t times)
{
	char *copy = xstrdup(text.data + start);

	repeat(copy, times);
	free(copy);
}

static const char *verdict(size_t len, enum text_end end)
{
	struct degeneration found;

	if (garbage_find(buf_str(&text), len, end, &found))
		return "garbage";
	if (loop_find(buf_str(&text), len, end, &found))
		return "loop";
	return salad_find(buf_str(&text), len, end, &found) ? "salad" : "ok";
}

static size_t cut_off(size_t piece)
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

static void runs_are_cut_off_early(void **state)
{
	static const char *const tokens[] = { "!",        "?",    "/",  "<pad>", "<|endoftext|>",
		                              "[PAD]",    " the", "的", "👋",    "\xEF\xBF\xBD",
		                              "\xC0\x80", "\xFF", "G" };
	struct rng rng = { 1 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(tokens) * 20; i++) {
		add_sentences(&rng, i / ARRAY_LEN(tokens) * 100);

		size_t start = text.len;

		repeat(tokens[i % ARRAY_LEN(tokens)], 400 + i);
		EXPECT_CUT_OFF("garbage", start, 300);
	}
}

static void bangs_are_cut_off_within_a_hundred_but_a_banner_is_not(void **state)
{
	(void)state;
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

static void short_runs_depend_on_the_ending(void **state)
{
	(void)state;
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

static void evidence_names_the_place(void **state)
{
	struct degeneration found;

	(void)state;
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

static void endless_filler_is_cut_off_late(void **state)
{
	static const char *const fillers[] = { "\n", " ", "\\n", "-", "0", ". " };
	static const char *const rows[] = { "0, ", "0 0 0 0 0 0 0 0\n", "| a | b |\n", "null, " };

	(void)state;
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

static void decoration_is_healthy(void **state)
{
	static const char *const rules[] = {
		"-", "=", "*", "_", "#", ".", ". ", "/", "─", "█", "~"
	};

	(void)state;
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

static void encoded_data_is_healthy(void **state)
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

	(void)state;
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

static void token_soup_is_garbage(void **state)
{
	static const char *const latin[] = { " of", "ing",  "_ptr",   " Haus",
		                             "();", "Item", " value", "ação" };
	static const char *const other[] = { "我们", "数据", "の", "ост", " при",
		                             "하는", "ية",   "ים", "การ" };
	struct rng rng = { 3 };

	(void)state;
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

static void junk_with_spaces_is_garbage(void **state)
{
	static const char *const tokens[] = { " fjord", " rotation", " baseUrl", "nder",   " /*",
		                              " elbow", " 收藏",     " Подключ", "ность",  " เลือก",
		                              " 학교",  " ください", " όπου",    " struct" };
	struct rng rng = { 13 };

	(void)state;
	for (int i = 0; i < 20; i++) {
		while (text.len < 1200)
			buf_adds(&text, PICK(&rng, tokens));
		EXPECT("garbage", TEXT_FINISHED);
	}
}

static void undecoded_tokens_are_garbage_unless_they_are_the_subject(void **state)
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

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(undecoded); i++) {
		buf_adds(&text, undecoded[i]);
		EXPECT("garbage", TEXT_FINISHED);
	}
	for (size_t i = 0; i < ARRAY_LEN(healthy); i++) {
		buf_adds(&text, healthy[i]);
		EXPECT_HEALTHY();
	}
}

static void many_scripts_are_healthy(void **state)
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

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(lines); i++) {
		while (text.len < 5000)
			buf_addf(&text, "%d %s", (int)rng_below(&rng, 9999), lines[i]);
		EXPECT_HEALTHY_IF_CUT();
	}
}

static void prose_loops_are_cut_off(void **state)
{
	static const char *const units[] = {
		DOUBT,
		"Hmm, no. ",
		"等一下，我需要再检查一遍这个结果。",
		"Подождите, я проверю ещё раз. ",
		"잠깐, 다시 확인해 보겠습니다.\n",
		"ขอตรวจสอบอีกครั้ง ",
		"Let me try again.\\n",
	};
	struct rng rng = { 5 };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(units); i++) {
		add_sentences(&rng, 1000 * i);

		size_t start = text.len;

		repeat(units[i], 600);
		EXPECT_CUT_OFF("loop", start, 3000);
	}
	for (size_t size = 100; size <= 400; size += 100) {
		add_sentences(&rng, size);
		repeat_from(0, 40);
		EXPECT_CUT_OFF("loop", 0, 3000);
	}
	add_sentences(&rng, 7900);
	repeat_from(0, 6);
	EXPECT_CUT_OFF("loop", 0, 41000);
}

static void counters_do_not_hide_loops(void **state)
{
	static const char *const around[][2] = {
		{ "Step ", ": let me check the sum again.\n" },
		{ "", ". x y z -> x y z, so (x, y, z) = (x, y, z)\n" },
		{ "第", "次检查：结果还是不对，再算一遍。" },
		{ "Attempt ", ": the total should be 42, but I get 41. " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(around); i++) {
		for (int n = 1; n < 400; n++)
			buf_addf(&text, "%s%d%s", around[i][0], n, around[i][1]);
		EXPECT_CUT_OFF("loop", 0, 3000);
	}
}

static void drifting_numbers_do_not_hide_loops(void **state)
{
	(void)state;
	for (int n = 1; n < 60; n++)
		buf_addf(&text,
		         "If x is %d, then y is %d and the product is %.1f, which is too small. ",
		         3 * n, 9000 - n, 1.5 * n * n);
	EXPECT_CUT("loop");
	for (int n = 1; n < 60; n++) {
		repeat("1", (size_t)n);
		buf_adds(&text, "0 is not divisible by 14, so we go on.\n");
	}
	EXPECT_CUT("loop");
	for (int n = 1; n < 60; n++)
		buf_addf(&text, "In year %d the balance is %d, and the interest on it is %d.\n", n,
		         100 * n * n, n * n);
	EXPECT_HEALTHY();
}

static void loops_must_reach_the_end(void **state)
{
	(void)state;
	repeat(DOUBT, 16);
	buf_adds(&text, "Wait,");
	EXPECT("loop", TEXT_FINISHED);
	repeat(DOUBT, 60);
	buf_addc(&text, '\n');
	EXPECT("loop", TEXT_FINISHED);
	repeat("!", 300);
	buf_addc(&text, '\n');
	EXPECT("garbage", TEXT_FINISHED);
	repeat(DOUBT, 35);
	buf_adds(&text, "It comes to 42 after all.");
	EXPECT_HEALTHY();
	buf_adds(&text, "{\"content\":\"");
	repeat(DOUBT "\\n", 40);
	buf_adds(&text, "Wait, I\"}");
	EXPECT("loop", TEXT_FINISHED);
	buf_adds(&text, "{\"content\":\"");
	repeat("!", 100);
	buf_adds(&text, "\"}");
	EXPECT("garbage", TEXT_FINISHED);
}

static void shuffled_passages_are_a_loop(void **state)
{
	struct rng rng = { 6 };
	char *passages[6];

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(passages); i++) {
		add_sentences(&rng, 150);
		passages[i] = buf_detach(&text);
	}
	while (text.len < 50000)
		buf_adds(&text, PICK(&rng, passages));
	assert_string_equal(verdict(8000, TEXT_FINISHED), "loop");
	EXPECT_CUT_OFF("loop", 0, 40000);
	for (size_t i = 0; i < ARRAY_LEN(passages); i++)
		free(passages[i]);
}

static void drafts_and_songs_are_healthy(void **state)
{
	struct rng rng = { 7 };

	(void)state;
	for (size_t size = 200; size < 20000; size *= 3) {
		add_sentences(&rng, size);
		repeat_from(0, 2);
		EXPECT_HEALTHY_IF_CUT();
	}
	for (int verse = 0; verse < 10; verse++) {
		for (int line = 0; line < 4; line++) {
			add_words(&rng, 4, " ");
			buf_addc(&text, '\n');
		}
		repeat("\nRow the boat and ring the bell\nAll the tide is running well\n"
		       "Haul the rope and mind the foam\nEvery wave will bring us home",
		       verse < 9 ? 2 : 4);
	}
	EXPECT_HEALTHY();
	repeat("I will not talk in class.\n", 50);
	EXPECT_HEALTHY();
	for (int n = 99; n; n--)
		buf_addf(&text,
		         "%d green bottles on the wall, and if one should fall there are %d.\n", n,
		         n - 1);
	EXPECT_HEALTHY_IF_CUT();
}

static void add_board(const char *board)
{
	for (int rank = 0; rank < 8; rank++) {
		buf_addf(&text, "%d", 8 - rank);
		for (int file = 0; file < 8; file++)
			buf_addf(&text, " %c", board[rank * 8 + file]);
		buf_addc(&text, '\n');
	}
}

static void add_piece_list(const char *board)
{
	for (int i = 0; i < 64; i++)
		if (board[i] != '.')
			buf_addf(&text, "%s %s on %c%d, ", board[i] < 'a' ? "white" : "black",
			         to_lower(board[i]) == 'p' ? "pawn" : "piece", 'a' + i % 8,
			         8 - i / 8);
}

static void chess_traces_are_healthy(void **state)
{
	struct rng rng = { 8 };

	(void)state;
	for (int style = 0; style < 2; style++) {
		char board[] = "rnbqkbnrpppppppp................................PPPPPPPPRNBQKBNR";

		for (int ply = 0; ply < 100; ply++) {
			size_t from = rng_below(&rng, 64), to = rng_below(&rng, 64);
			char piece = board[from];

			board[from] = board[to];
			board[to] = piece;
			buf_addf(&text, "\nAfter move %d, ", ply / 2 + 1);
			add_words(&rng, 6, " ");
			buf_adds(&text, "the position is:\n");
			(style ? add_piece_list : add_board)(board);
		}
		EXPECT_HEALTHY_IF_CUT();
	}
}

static void add_hanoi(int disk, int from, int to)
{
	if (!disk)
		return;
	add_hanoi(disk - 1, from, 6 - from - to);
	buf_addf(&text, "Move disk %d from peg %d to peg %d\n", disk, from, to);
	add_hanoi(disk - 1, 6 - from - to, to);
}

static void long_work_is_healthy(void **state)
{
	static const char *const pieces[][3] = {
		{ "", ", ", "; " },
		{ "| ", " | in stock and ready to ship | ", " |\n" },
		{ "{\"id\": ", ", \"status\": \"active\", \"rank\": ", "},\n" },
		{ "def test_case_", "(self):\n    self.assertEqual(parse(source), ", ")\n\n" },
		{ "INSERT INTO users VALUES (", ", 'a user of the system', ", ");\n" },
	};
	struct rng rng = { 9 };
	int total = 0;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(pieces); i++) {
		for (int n = 1; n <= 300; n++)
			buf_addf(&text, "%s%d%s%d%s", pieces[i][0], n, pieces[i][1], n,
			         pieces[i][2]);
		EXPECT_HEALTHY_IF_CUT();
	}
	for (int n = 1; n <= 300; n++) {
		int amount = 1 + (int)rng_below(&rng, 9);

		total += amount;
		buf_addf(
			&text,
			"Line %d is a payment into the account that we are asked to follow, and so "
			"it counts. I add its amount of %d to what we had before, which brings the "
			"running total up to %d.\n",
			n, amount, total);
	}
	EXPECT_HEALTHY_IF_CUT();
	for (int n = 1; n <= 500; n++)
		buf_addf(&text, "%d\n", n);
	EXPECT_HEALTHY_IF_CUT();
	for (int n = 0; n < 300; n++)
		buf_addf(&text, "09:%02d:%02d INFO the worker sent its heartbeat on time\n", n / 60,
		         n % 60);
	EXPECT_HEALTHY_IF_CUT();
	add_hanoi(10, 1, 3);
	EXPECT_HEALTHY_IF_CUT();
}

static void grids_that_end_are_healthy(void **state)
{
	static const char *const cells[] = { "0 ", "0, ", ". ", "⬜", "false, ", "| ", "empty " };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cells) * 2; i++) {
		bool in_call = i % 2;

		for (int row = 0; row < 30; row++) {
			buf_adds(&text, in_call ? "\\n" : "\n");
			repeat(cells[i / 2], 30);
		}
		buf_adds(&text, in_call ? "\"}" : "");
		EXPECT_HEALTHY();
	}
	buf_adds(&text, "{\"zeros\":[");
	repeat("0,", 4000);
	buf_adds(&text, "0]}");
	EXPECT_HEALTHY();
}

static void salad_grows_out_of_prose(void **state)
{
	struct rng rng = { 10 };

	(void)state;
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

static void sentences_of_ever_new_words_are_salad(void **state)
{
	struct rng rng = { 16 };

	(void)state;
	for (int i = 0; i < 12; i++) {
		add_words(&rng, 12, " ");
		add_words(&rng, 1, ". ");
	}
	EXPECT("salad", TEXT_FINISHED);
}

static void chains_and_walks_are_salad(void **state)
{
	static const uint32_t alphabets[][2] = {
		{ 'a', 26 }, { 0x3B1, 24 }, { 0x430, 32 }, { 0x2190, 20 }, { 0x1F600, 40 }
	};
	struct rng rng = { 14 };

	(void)state;
	buf_adds(&text, "It is a thing that is ");
	add_words(&rng, 250, ", ");
	EXPECT("salad", TEXT_FINISHED);
	for (int spaced = 0; spaced < 2; spaced++) {
		buf_adds(&text, INTRO);
		for (size_t i = 0; i < ARRAY_LEN(alphabets); i++) {
			for (uint32_t n = 0; n < alphabets[i][1]; n++) {
				utf8_add(&text, alphabets[i][0] + n);
				repeat(" ", (size_t)spaced);
			}
		}
		EXPECT("salad", TEXT_FINISHED);
	}
}

static void babble_is_garbage(void **state)
{
	static const char *const words[] = { "the ", "to ", "and ", "that ", "which ", "would. " };
	struct rng rng = { 15 };

	(void)state;
	while (text.len < 1000)
		buf_adds(&text, PICK(&rng, words));
	EXPECT("garbage", TEXT_FINISHED);
	for (int i = 0; i < 40; i++) {
		add_words(&rng, 1, ",\n the,, ");
		buf_adds(&text, i % 3 ? "of.\n" : "");
	}
	EXPECT("garbage", TEXT_FINISHED);
}

static void word_lists_are_healthy(void **state)
{
	static const char *const separators[] = { " ", ", ", "\n", "\\n" };
	struct rng rng = { 11 };

	(void)state;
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

/* Words of six letters or more, from a stock of 40. */
static void add_adverbs(struct rng *rng, size_t count, const char *separator)
{
	while (count--) {
		struct rng stock = { 1 + rng_below(rng, 40) };

		add_words(&stock, 1, "ly");
		buf_adds(&text, separator);
	}
}

static void chains_need_not_be_new_or_last(void **state)
{
	struct rng rng = { 17 };

	(void)state;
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
	EXPECT_HEALTHY();
}

static void a_line_stuck_on_a_word_is_a_loop(void **state)
{
	static const char *const rows[] = { "yes,", "| yes ", "\"yes\", ", "yes\n", "null, " };

	(void)state;
	buf_adds(&text, INTRO);
	repeat("so --", 2);
	repeat("over --", 14);
	repeat("ever - ", 2);
	repeat("over --", 14);
	EXPECT("loop", TEXT_FINISHED);
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		repeat(rows[i], 30);
		buf_adds(&text, "no ");
		repeat(rows[i], 24);
		EXPECT_HEALTHY();
	}
}

static void sentences_full_of_numbers_can_loop(void **state)
{
	(void)state;
	for (int i = 10; i < 70; i++)
		buf_addf(&text, "At (140, %d), we can go on to (140, %d) (%d, %d).\n", i, i + 1,
		         i + 100, i + 200);
	EXPECT_CUT("loop");
}

static void byte_tokens_are_garbage_unless_they_are_the_subject(void **state)
{
	static const char *const healthy[] = {
		"A newline is one token, so you get Hello<0x0A>there<0x0A>",
		"Send <0x02>PING<0x03>, then AT<0x0D><0x0A> and ATI<0x0D><0x0A>",
		"reg = <0x0A>;\ninterrupts = <0x0A>;\n",
		"a<0xE4>b<0xE4>c<0x0",
	};

	(void)state;
	buf_adds(&text, "Two steps:<0x0A><0x0A>1. Boil the water.<0x0A>2. Add the tea.");
	EXPECT("garbage", TEXT_FINISHED);
	buf_adds(&text, "我喜欢<0xE7><0x8C><0xAB>和<0xE7><0x8B><0x97>。");
	EXPECT("garbage", TEXT_FINISHED);
	for (size_t i = 0; i < ARRAY_LEN(healthy); i++) {
		buf_adds(&text, healthy[i]);
		EXPECT_HEALTHY();
	}
}

static void debris_is_garbage(void **state)
{
	static const char *const glue[] = { "the",  "of",  "to",   "and", "in",  "is", "it",
		                            "that", "for", "with", "as",  "was", "on" };
	struct rng rng = { 18 };

	(void)state;
	for (int i = 0; i < 40; i++) {
		add_words(&rng, 3, i % 2 ? " " : " of ");
		add_random(&rng, "([{}*$#`=/;?&+<", 2);
	}
	EXPECT("garbage", TEXT_FINISHED);

	for (int i = 0; i < 100; i++)
		buf_addf(&text, "%s%s", PICK(&rng, glue), i % 2 ? ". " : ", ");
	EXPECT("garbage", TEXT_FINISHED);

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

static void flaws_of_many_kinds_are_garbage(void **state)
{
	static const char *const flaws[] = { " , ", "Ab( ", "   ", "breakingapartintomore ",
		                             "\uFFFD " };

	(void)state;
	add_flawed_sentences(flaws, ARRAY_LEN(flaws));
	assert_int_equal(cut_off(4), 0);
	EXPECT("garbage", TEXT_FINISHED);
	for (size_t i = 0; i < ARRAY_LEN(flaws); i++) {
		add_flawed_sentences(flaws + i, 1);
		EXPECT_HEALTHY();
	}
	add_flawed_sentences((const char *[]){ "geschwindigkeit ", "rstv ", " z. B. ", ") " }, 4);
	EXPECT_HEALTHY();
	add_flawed_sentences((const char *[]){ " \uFFFD\uFFFD\uFFFD " }, 1);
	EXPECT_HEALTHY();
}

static void marks_without_habits_are_garbage_but_code_is_not(void **state)
{
	struct rng rng = { 1 };

	(void)state;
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

static void a_long_clean_sentence_is_healthy(void **state)
{
	struct rng rng = { 1 };

	(void)state;
	buf_adds(&text, INTRO);
	for (int i = 0; i < 20; i++) {
		add_words(&rng, 2, " of the ");
		add_words(&rng, 1, i % 2 ? ", and " : "; it was ");
	}
	EXPECT_HEALTHY_IF_CUT();
}

static void a_word_that_echoes_itself_is_a_loop_but_a_rule_is_not(void **state)
{
	static const char *const syllables[] = { "alg", "PK", ".*" };
	static const char *const rules[] = { "+-", "|:--", "=-", "01", "ab,", "\\xff", "ab " };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(syllables) + ARRAY_LEN(rules); i++) {
		bool loops = i < ARRAY_LEN(syllables);

		buf_adds(&text, INTRO);
		for (size_t n = 0; n < 5; n++) {
			repeat(loops ? syllables[i] : rules[i - ARRAY_LEN(syllables)], 15 + n);
			buf_addc(&text, '7');
		}
		assert_int_equal(cut_off(4), 0);
		EXPECT(loops ? "loop" : "ok", TEXT_FINISHED);
	}
}

static void a_worded_formula_loops_sooner_than_data(void **state)
{
	(void)state;
	repeat("nth prime = (n - 1) * (n - 2) * ... * 2 * 1\n", 12);
	EXPECT_CUT("loop");
	repeat("nth prime = (n - 1) * (n - 2) * ... * 2 * 1\n", 12);
	EXPECT_HEALTHY();
	repeat("<tr> <td>empty</td> </tr>\n", 30);
	EXPECT_HEALTHY_IF_CUT();
	repeat("0, null, 0, 0, false, 0\n", 30);
	EXPECT_HEALTHY_IF_CUT();
}

static void keys_and_passwords_are_healthy(void **state)
{
	static const char *const alphabets[] = {
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!@#$%&*()?;",
	};
	struct rng rng = { 1 };

	(void)state;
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

static void strewn_letters_are_garbage_unless_they_are_cells(void **state)
{
	(void)state;
	add_letters((const char *[]){ " ", "  ", "    " }, 3);
	EXPECT("garbage", TEXT_FINISHED);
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

static void unused_tokens_are_garbage_unless_they_are_listed(void **state)
{
	(void)state;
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

static void abandoned_characters_are_garbage_but_split_ones_are_not(void **state)
{
	(void)state;
	buf_adds(&text, "对话式拼接级别社\uFFFDon这秀核忻！所以何可能不\uFFFDов目前");
	EXPECT("garbage", TEXT_FINISHED);
	buf_adds(&text, "请先安\uFFFD\uFFFDpython，然后运\uFFFD\uFFFDpip。");
	EXPECT_HEALTHY();
	buf_adds(&text, "今日は\uFFFDを食べて、明日は\uFFFDを食べます。");
	EXPECT_HEALTHY();
	buf_adds(&text, "Le probl\uFFFDme a d\uFFFDj\uFFFD \uFFFDt\uFFFD r\uFFFDsolu.");
	EXPECT_HEALTHY();
}

static void add_picks(const char *const *phrases, size_t count)
{
	struct rng rng = { 1 };

	buf_adds(&text, INTRO);
	for (int i = 0; i < 36; i++)
		buf_adds(&text, phrases[rng_below(&rng, count)]);
}

static void a_sentence_that_circles_is_a_loop(void **state)
{
	static const char *const circle[] = { " once", " and", " for", " ever", " upon", " time" };
	static const char *const names[] = { "Amy", "Bob", "Carl", "Dora", "Eve", "Fay", "Gus" };

	(void)state;
	add_picks(circle, ARRAY_LEN(circle));
	EXPECT("loop", TEXT_FINISHED);
	add_picks(circle, ARRAY_LEN(circle));
	buf_addc(&text, '.');
	EXPECT_HEALTHY();

	add_picks((const char *[]){ " up", " down", " left", " right" }, 4);
	EXPECT_HEALTHY();
	add_picks((const char *[]){ " on,", " off,", " in,", " out," }, 4);
	EXPECT_HEALTHY();
	add_picks((const char *[]){ " true and", " false or", " not true or" }, 3);
	EXPECT_HEALTHY();
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		buf_addf(&text, "%s, who is an ancestor of ", names[i]);
	EXPECT_HEALTHY();
}

static void add_paragraphs(size_t copies)
{
	struct rng rng = { 1 };

	add_sentences(&rng, 1500);
	buf_adds(&text, "\n\n");

	size_t start = text.len;

	add_sentences(&rng, 260);
	buf_adds(&text, "\n\n");
	repeat_from(start, copies - 1);
}

static void a_short_reply_can_loop_but_a_draft_does_not(void **state)
{
	(void)state;
	add_paragraphs(5);
	buf_truncate(&text, text.len - 100);
	EXPECT_CUT("loop");
	add_paragraphs(4);
	EXPECT_HEALTHY();
	add_paragraphs(3);
	EXPECT_HEALTHY_IF_CUT();
}

/* An exact allocation lets a sanitizer see any read past either end. */
static void check_any_bytes(bool (*find)(const char *, size_t, enum text_end,
                                         struct degeneration *))
{
	char *copy = memcpy(xmalloc(text.len), text.data, text.len);
	struct degeneration found;
	bool streaming = find(copy, text.len, TEXT_STREAMING, &found);

	if (find(copy, text.len, TEXT_FINISHED, &found)) {
		assert_true(found.start < text.len);
		assert_null(strchr(found.evidence, '\n'));
		assert_true(find(copy, text.len, TEXT_DROPPED, &found));
	} else {
		assert_false(streaming);
	}
	free(copy);
}

static void any_bytes_are_safe(void **state)
{
	static const char *const alphabets[] = {
		"\\n\"}]", "019. \n", "ab c,", "<p>[ ", "\xE4\xB8\x80\xC0\xF0 a", "<0xA>"
	};
	struct rng rng = { 12 };

	(void)state;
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
		buf_release(&text);
	}
}

static int release_text(void **state)
{
	(void)state;
	buf_release(&text);
	return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, release_text)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(runs_are_cut_off_early),
		TEST(short_runs_depend_on_the_ending),
		TEST(evidence_names_the_place),
		TEST(endless_filler_is_cut_off_late),
		TEST(decoration_is_healthy),
		TEST(encoded_data_is_healthy),
		TEST(token_soup_is_garbage),
		TEST(many_scripts_are_healthy),
		TEST(prose_loops_are_cut_off),
		TEST(counters_do_not_hide_loops),
		TEST(loops_must_reach_the_end),
		TEST(shuffled_passages_are_a_loop),
		TEST(drafts_and_songs_are_healthy),
		TEST(chess_traces_are_healthy),
		TEST(long_work_is_healthy),
		TEST(grids_that_end_are_healthy),
		TEST(salad_grows_out_of_prose),
		TEST(word_lists_are_healthy),
		TEST(bangs_are_cut_off_within_a_hundred_but_a_banner_is_not),
		TEST(junk_with_spaces_is_garbage),
		TEST(undecoded_tokens_are_garbage_unless_they_are_the_subject),
		TEST(drifting_numbers_do_not_hide_loops),
		TEST(chains_and_walks_are_salad),
		TEST(babble_is_garbage),
		TEST(sentences_of_ever_new_words_are_salad),
		TEST(chains_need_not_be_new_or_last),
		TEST(a_line_stuck_on_a_word_is_a_loop),
		TEST(sentences_full_of_numbers_can_loop),
		TEST(byte_tokens_are_garbage_unless_they_are_the_subject),
		TEST(debris_is_garbage),
		TEST(flaws_of_many_kinds_are_garbage),
		TEST(marks_without_habits_are_garbage_but_code_is_not),
		TEST(a_long_clean_sentence_is_healthy),
		TEST(a_word_that_echoes_itself_is_a_loop_but_a_rule_is_not),
		TEST(a_worded_formula_loops_sooner_than_data),
		TEST(keys_and_passwords_are_healthy),
		TEST(strewn_letters_are_garbage_unless_they_are_cells),
		TEST(unused_tokens_are_garbage_unless_they_are_listed),
		TEST(abandoned_characters_are_garbage_but_split_ones_are_not),
		TEST(a_sentence_that_circles_is_a_loop),
		TEST(a_short_reply_can_loop_but_a_draft_does_not),
		TEST(any_bytes_are_safe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
