/* Every labelled capture gets its mode, however its bytes arrive. */
#include "fixture.h"

#include "base/file.h"
#include "base/rng.h"
#include "classify/recovery.h"
#include "input/text_file.h"
#include "protocol/assembler.h"
#include "protocol/reply_reader.h"

typedef void reader(const struct buf *capture, struct reply *reply);

static struct buf read_capture(const char *folder, const char *name)
{
	char *path = path_join(folder, name);
	struct buf text = { 0 };
	struct error err;

	if (file_read_text(path, &text, &err) < 0)
		fail_msg("%s", err.message);
	free(path);
	return text;
}

/* Every call that was left as text is recovered, but for one that breaks off. */
static void check_recovery(const char *line, const struct reply *reply, const cJSON *request)
{
	bool expected =
		text_starts(mode_of(reply, request), "call-in-") && !strstr(line, "eos-in-call");
	struct recovery recovery;

	if (recovery_find(reply, request, &recovery) != expected)
		fail_msg("%s: %s was recovered", line, expected ? "no call" : "a call");
	recovery_release(&recovery);
}

static void check_row(const char *folder, const char *line, reader *take)
{
	struct strlist row = { 0 }, labels = { 0 };
	struct reply reply = { 0 };

	strlist_split(&row, line, '\t');
	assert_int_equal(row.count, 3);
	strlist_split(&labels, row.items[2], '|');

	struct buf capture = read_capture(folder, row.items[0]),
		   text = read_capture(folder, row.items[1]);
	cJSON *request = json_parse(text.data, text.len, JSON_STRICT, NULL);

	assert_non_null(request);
	take(&capture, &reply);
	if (!strlist_has(&labels, mode_of(&reply, request)))
		fail_msg("%s: got %s", line, mode_of(&reply, request));
	check_recovery(line, &reply, request);
	cJSON_Delete(request);
	reply_release(&reply);
	buf_release(&capture);
	buf_release(&text);
	strlist_release(&row);
	strlist_release(&labels);
}

static void check_table(const char *folder, reader *take)
{
	struct buf table = read_capture(folder, "labels.tsv");
	struct strlist lines = { 0 };

	strlist_split(&lines, table.data, '\n');
	assert_true(lines.count > 100);
	for (size_t i = 1; i < lines.count; i++)
		check_row(folder, lines.items[i], take);
	strlist_release(&lines);
	buf_release(&table);
}

static void check_rows(reader *take)
{
	check_table("tests/data/captures", take);
	check_table("tests/data/captures/routes", take);
}

static void feed(const struct buf *capture, struct reply *reply, size_t least, size_t spread)
{
	struct assembler assembler = { .reply = reply };
	struct rng rng = { capture->len };
	const char *body = capture->data, *end = body + capture->len;

	reply->status = 200;
	if (text_starts(body, "HTTP/")) {
		reply->status = (int)strtol(body + strcspn(body, " "), NULL, 10);
		body = strstr(body, "\n\n");
		assert_non_null(body);
	}
	while (body < end) {
		size_t size = least + rng_below(&rng, spread);

		size = MIN(size, (size_t)(end - body));
		assembler_feed(&assembler, body, size);
		body += size;
	}
	assembler_finish(&assembler);
}

static void at_once(const struct buf *capture, struct reply *reply)
{
	feed(capture, reply, capture->len, 0);
}

static void by_bytes(const struct buf *capture, struct reply *reply)
{
	feed(capture, reply, 1, 0);
}

static void by_pieces(const struct buf *capture, struct reply *reply)
{
	feed(capture, reply, 0, 300);
}

static void with_crlf(const struct buf *capture, struct reply *reply)
{
	struct buf text = { 0 };

	buf_adds(&text, capture->data);
	if (!text_starts(text.data, "HTTP/"))
		buf_replace(&text, "\n", "\r\n");
	feed(&text, reply, 1, 40);
	buf_release(&text);
}

static void as_paste(const struct buf *capture, struct reply *reply)
{
	struct reply_reader replies = { .text = capture->data, .len = capture->len };
	struct reply another = { 0 };

	assert_true(reply_reader_next(&replies, reply));
	assert_false(reply_reader_next(&replies, &another));
	reply_reader_release(&replies);
}

static void amid_prose(const struct buf *capture, struct reply *reply)
{
	struct buf text = { 0 };

	buf_addf(&text, "It {still} fails:\n\n```\n%s\n```\n\nAny ideas?\n", capture->data);
	as_paste(&text, reply);
	buf_release(&text);
}

TEST(fed_whole)
{
	check_rows(at_once);
}

TEST(fed_byte_by_byte)
{
	check_rows(by_bytes);
}

TEST(fed_in_random_pieces)
{
	check_rows(by_pieces);
}

TEST(fed_with_crlf)
{
	check_rows(with_crlf);
}

TEST(pasted)
{
	check_rows(as_paste);
}

TEST(pasted_amid_prose)
{
	check_rows(amid_prose);
}

TEST(replies_of_any_protocol_are_told_apart_in_one_file)
{
	static const char *const rows[][2] = {
		{ "ollama/messages/bangs.sse", "garbage" },
		{ "ollama/responses/bangs.sse", "garbage" },
		{ "llama.cpp/responses/healthy-call.sse", "ok" },
		{ "llama.cpp/messages/call-unknown-tool.sse", "server-parse-error" },
		{ "llama.cpp/messages/eos-in-thinking.sse", "stop-in-thinking" },
		{ "ollama/api-chat/healthy-call.sse", "ok" },
		{ "ollama/api-chat/bangs.json", "garbage" },
		{ "ollama/api-chat/healthy-answer.json", "ok" },
		{ "ollama/responses/cut-in-thinking.json", "token-limit" },
	};
	struct buf all = { 0 };

	EACH(row, rows)
	{
		struct buf one = read_capture("tests/data/captures/routes", (*row)[0]);

		buf_addf(&all, "%s\n", one.data);
		buf_release(&one);
	}

	struct reply_reader replies = { .text = all.data, .len = all.len };

	EACH(row, rows)
	{
		struct reply reply = { 0 };

		assert_true(reply_reader_next(&replies, &reply));
		assert_string_equal(mode_of(&reply, NULL), (*row)[1]);
		reply_release(&reply);
	}
	reply_reader_release(&replies);
	buf_release(&all);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fed_whole),
		cmocka_unit_test(fed_byte_by_byte),
		cmocka_unit_test(fed_in_random_pieces),
		cmocka_unit_test(fed_with_crlf),
		cmocka_unit_test(pasted),
		cmocka_unit_test(pasted_amid_prose),
		cmocka_unit_test(replies_of_any_protocol_are_told_apart_in_one_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
