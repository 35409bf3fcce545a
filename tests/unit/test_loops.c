/* Loops, and the healthy text that repeats itself. */
#include "decay.h"

TEST(prose_loops_are_cut_off)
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

TEST(counters_do_not_hide_loops)
{
	static const char *const around[][2] = {
		{ "Step ", ": let me check the sum again.\n" },
		{ "", ". x y z -> x y z, so (x, y, z) = (x, y, z)\n" },
		{ "第", "次检查：结果还是不对，再算一遍。" },
		{ "and in ", ", " },
		{ "Attempt ", ": the total should be 42, but I get 41. " },
	};

	for (size_t i = 0; i < ARRAY_LEN(around); i++) {
		for (int n = 1; n < 400; n++)
			buf_addf(&text, "%s%d%s", around[i][0], n, around[i][1]);
		EXPECT_CUT_OFF("loop", 0, 3000);
	}
}

TEST(drifting_numbers_do_not_hide_loops)
{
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

TEST(loops_must_reach_the_end)
{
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

TEST(shuffled_passages_are_a_loop)
{
	struct rng rng = { 6 };
	char *passages[6];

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

TEST(drafts_and_songs_are_healthy)
{
	struct rng rng = { 7 };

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

TEST(chess_traces_are_healthy)
{
	struct rng rng = { 8 };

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

TEST(long_work_is_healthy)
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

TEST(grids_that_end_are_healthy)
{
	static const char *const cells[] = { "0 ", "0, ", ". ", "⬜", "false, ", "| ", "empty " };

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

TEST(a_line_stuck_on_a_word_is_a_loop)
{
	static const char *const rows[] = { "yes,", "| yes ", "\"yes\", ", "yes\n", "null, " };

	repeat("none of ", 14);
	repeat("none so ", 2);
	repeat("none of ", 14);
	EXPECT("loop", TEXT_FINISHED);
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

TEST(sentences_full_of_numbers_can_loop)
{
	for (int i = 10; i < 70; i++)
		buf_addf(&text, "At (140, %d), we can go on to (140, %d) (%d, %d).\n", i, i + 1,
		         i + 100, i + 200);
	EXPECT_CUT("loop");
}

TEST(a_word_that_echoes_itself_is_a_loop_but_a_rule_is_not)
{
	static const char *const syllables[] = { "alg", "kK", "ne-" };
	static const char *const rules[] = { "+-", "|:--", "=-", "01", "ab,", "\\xff" };

	for (size_t i = 0; i < ARRAY_LEN(syllables) + ARRAY_LEN(rules); i++) {
		bool loops = i < ARRAY_LEN(syllables);

		buf_adds(&text, INTRO);
		for (size_t n = 0; n < 5; n++) {
			repeat(loops ? syllables[i] : rules[i - ARRAY_LEN(syllables)], 20 + n);
			buf_addc(&text, '7');
		}
		assert_int_equal(cut_off(4), 0);
		EXPECT(loops ? "loop" : "ok", TEXT_FINISHED);
	}
}

TEST(a_worded_formula_loops_sooner_than_data)
{
	repeat("nth prime = (n - 1) * (n - 2) * ... * 2 * 1\n", 12);
	EXPECT_CUT("loop");
	repeat("nth prime = (n - 1) * (n - 2) * ... * 2 * 1\n", 12);
	EXPECT_HEALTHY();
	repeat("<tr> <td>empty</td> </tr>\n", 30);
	EXPECT_HEALTHY_IF_CUT();
	repeat("0, null, 0, 0, false, 0\n", 30);
	EXPECT_HEALTHY_IF_CUT();
}

static void add_picks(const char *const *phrases, size_t count)
{
	struct rng rng = { 1 };

	buf_adds(&text, INTRO);
	for (int i = 0; i < 36; i++)
		buf_adds(&text, phrases[rng_below(&rng, count)]);
}

TEST(moves_and_chains_of_few_words_are_healthy)
{
	static const char *const names[] = { "Amy", "Bob", "Carl", "Dora", "Eve", "Fay", "Gus" };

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

TEST(a_short_reply_can_loop_but_a_draft_does_not)
{
	add_paragraphs(5);
	buf_truncate(&text, text.len - 100);
	EXPECT_CUT("loop");
	add_paragraphs(4);
	EXPECT_HEALTHY();
	add_paragraphs(3);
	EXPECT_HEALTHY_IF_CUT();
}

TEST(boilerplate_is_healthy_wherever_it_is_cut)
{
	static const char *const blocks[] = {
		"  <div class=\"card\">\n    <h5 class=\"card-title\">Product name</h5>\n"
		"    <a href=\"#\" class=\"btn btn-primary\">Add to cart</a>\n  </div>\n",
		"    reply = client.get(\"/api/items\", headers=auth_headers)\n"
		"    assert reply.status_code == 200\n",
		"| [Enter date] | [Describe the task] | [Owner] | Not started | [Add notes] |\n",
	};

	EACH(block, blocks)
	{
		buf_adds(&text, INTRO);
		repeat(*block, 7);
		for (size_t len = 0; len <= text.len; len++)
			assert_string_equal(verdict(len, TEXT_CUT), "ok");
		buf_release(&text);
	}
}

TEST(a_token_limit_may_fall_at_the_end_of_a_line)
{
	static const struct {
		const char *unit;
		size_t copies;
	} loops[] = {
		{ "I need to check the file again to make sure.\n", 12 },
		{ "if (items[i] == NULL) {\n\titems[i] = make_item(i);\n}\n", 60 },
	};

	EACH(loop, loops)
	{
		repeat(loop->unit, loop->copies);
		assert_sample(&(struct sample){ "loop", .say = text.data, .finish = "length" });
		assert_sample(&(struct sample){ "ok", .say = text.data, .finish = "stop" });
		buf_release(&text);
	}
}

TEST(an_introduction_does_not_turn_moves_into_a_loop)
{
	struct rng rng = { 1 };

	for (size_t size = 3100; size < 4000; size += 50) {
		add_sentences(&rng, 800);
		add_hanoi(7, 1, 3);
		buf_truncate(&text, size);
		EXPECT_HEALTHY();
	}
}

TEST(padding_is_no_endless_sentence)
{
	buf_addf(&text, "%-200s%-200s%s", INTRO, "we have tried to copy the disc just as it is,",
	         "which works quite well");
	EXPECT_HEALTHY();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEXT_TEST(prose_loops_are_cut_off),
		TEXT_TEST(counters_do_not_hide_loops),
		TEXT_TEST(drifting_numbers_do_not_hide_loops),
		TEXT_TEST(loops_must_reach_the_end),
		TEXT_TEST(shuffled_passages_are_a_loop),
		TEXT_TEST(drafts_and_songs_are_healthy),
		TEXT_TEST(chess_traces_are_healthy),
		TEXT_TEST(long_work_is_healthy),
		TEXT_TEST(grids_that_end_are_healthy),
		TEXT_TEST(a_line_stuck_on_a_word_is_a_loop),
		TEXT_TEST(sentences_full_of_numbers_can_loop),
		TEXT_TEST(a_word_that_echoes_itself_is_a_loop_but_a_rule_is_not),
		TEXT_TEST(a_worded_formula_loops_sooner_than_data),
		TEXT_TEST(moves_and_chains_of_few_words_are_healthy),
		TEXT_TEST(a_short_reply_can_loop_but_a_draft_does_not),
		TEXT_TEST(boilerplate_is_healthy_wherever_it_is_cut),
		TEXT_TEST(a_token_limit_may_fall_at_the_end_of_a_line),
		TEXT_TEST(an_introduction_does_not_turn_moves_into_a_loop),
		TEXT_TEST(padding_is_no_endless_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
