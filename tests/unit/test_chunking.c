/* A text gets the same finding however it is split into deltas, and those into reads. */
#include "fixture.h"

#include "base/rng.h"
#include "protocol/assembler.h"

#define PROSE "The port is in config.ini — café, 你好 — and it is 8081.\n"
#define SENTENCE "Wait, let me check that sum once more before answering. "

enum { ROUNDS = 12, LONGEST_READ = 600 };

/* The text is PROSE, then the unit so many times, then the end. */
static const struct text {
	const char *field, *unit;
	size_t times;
	const char *end, *mode;
	size_t cut_within; /* bytes of text; 0 if it must not be cut short */
} texts[] = {
	{ "content", "", 0, "", "ok" },
	{ "content", "-", 72, "\nThat is all.", "ok" },
	{ "content", SENTENCE, 3, "It is 12.", "ok" },
	{ "content", "", 0, "<tool_call>\n<function=now>\n</function>\n</tool_call>",
	  "call-in-answer" },
	{ "reasoning", "", 0, "Then I", "stop-in-thinking" },
	{ "reasoning", "!", 3000, "", "garbage", 1000 },
	{ "content", "!", 3000, "", "garbage", 1000 },
	{ "reasoning", SENTENCE, 120, "", "loop", 4000 },
	{ "content", SENTENCE, 120, "", "loop", 4000 },
};

static void add_frame(struct buf *stream, const char *field, const char *text, size_t len)
{
	char *delta = xstrndup(text, len);

	buf_addf(stream, "data: {\"choices\":[{\"delta\":{\"%s\":", field);
	json_write_string(stream, delta);
	buf_adds(stream, "}}]}\n\n");
	free(delta);
}

static struct buf stream_of(const struct text *t, size_t longest_delta, struct rng *rng)
{
	struct buf text = { 0 }, stream = { 0 };

	buf_adds(&text, PROSE);
	add_times(&text, t->unit, t->times);
	buf_adds(&text, t->end);
	for (size_t offset = 0, end; offset < text.len; offset = end) {
		end = offset + 1 + rng_below(rng, longest_delta);
		end = MIN(end, text.len);
		while ((text.data[end] & 0xC0) == 0x80)
			end++;
		add_frame(&stream, t->field, text.data + offset, end - offset);
	}
	buf_adds(&stream, "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n");
	buf_release(&text);
	return stream;
}

/* Returns how much text had come when it was cut short, or 0. */
static size_t receive(const struct buf *stream, struct stream_monitor *stream_monitor,
                      struct rng *rng, struct finding *finding)
{
	cJSON *request = yaml(TOOLS);
	struct reply reply = { .status = 200 };
	struct assembler assembler = { .reply = &reply };
	size_t cut_at = 0;

	for (size_t offset = 0, len; offset < stream->len && !cut_at; offset += len) {
		len = 1 + rng_below(rng, LONGEST_READ);
		len = MIN(len, stream->len - offset);
		assembler_feed(&assembler, stream->data + offset, len);
		if (stream_monitor && !reply.finish_reason &&
		    stream_monitor_sees_degeneration(stream_monitor, &reply)) {
			reply.ending = ENDING_CUT_SHORT;
			cut_at = reply.text_bytes;
		}
	}
	assembler_finish(&assembler);
	classify(&(struct facts){ &reply, request }, finding);
	reply_release(&reply);
	cJSON_Delete(request);
	return cut_at;
}

static void check_text(const struct text *t, struct rng *rng)
{
	struct finding first, whole, watched;

	for (int round = 0; round < ROUNDS; round++) {
		struct buf stream = stream_of(t, (size_t)1 << (round % 8), rng);
		size_t cut_at = receive(&stream, &(struct stream_monitor){ 0 }, rng, &watched);

		receive(&stream, NULL, rng, &whole);
		first = round ? first : whole;
		assert_string_equal(modes[whole.mode].name, t->mode);
		assert_string_equal(whole.evidence, first.evidence);
		assert_string_equal(whole.tail, first.tail);
		assert_true(whole.where == first.where && whole.also == first.also);

		assert_string_equal(modes[watched.mode].name, t->mode);
		assert_int_equal(watched.where, first.where);
		assert_in_range(cut_at, t->cut_within > 0, t->cut_within);
		buf_release(&stream);
	}
}

TEST(any_deltas_in_any_reads_give_the_same_finding_cut_short_or_not)
{
	struct rng rng = { 1 };

	EACH(text, texts)
	check_text(text, &rng);
}

/* Returns the mode of a call that reads a path of so many sentences, sent a sentence at a time. */
static const char *mode_of_call(size_t sentences, const char *end)
{
	static const char piece[] = "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"index\":0,"
				    "\"function\":{";
	struct buf stream = { 0 };
	struct finding finding;

	buf_addf(&stream,
	         "%s\"name\":\"read_file\",\"arguments\":\"{\\\"path\\\":\\\"\"}}]}}]}\n\n", piece);
	while (sentences--)
		buf_addf(&stream, "%s\"arguments\":\"" SENTENCE "\"}}]}}]}\n\n", piece);
	buf_addf(&stream, "%s\"arguments\":\"%s\"}}]}}]}\n\n", piece, end);
	buf_adds(&stream,
	         "data: {\"choices\":[{\"finish_reason\":\"tool_calls\"}]}\n\ndata: [DONE]\n\n");
	receive(&stream, &(struct stream_monitor){ 0 }, &(struct rng){ 2 }, &finding);
	buf_release(&stream);
	return modes[finding.mode].name;
}

TEST(an_argument_may_repeat_itself_if_it_ends)
{
	assert_string_equal(mode_of_call(200, "\\\"}"), "ok");
	assert_string_equal(mode_of_call(200, "Wait"), "loop");
	assert_string_equal(mode_of_call(600, "\\\"}"), "loop");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_deltas_in_any_reads_give_the_same_finding_cut_short_or_not),
		cmocka_unit_test(an_argument_may_repeat_itself_if_it_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
