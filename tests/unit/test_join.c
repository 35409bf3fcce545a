/* Recorded streams, joined in any order and any chunking, read back as one well-formed reply. */
#include "fixture.h"

#include "base/rng.h"
#include "input/text_file.h"
#include "protocol/protocol.h"
#include "protocol/stream_join.h"

enum { ROUNDS = 40, MOST_PARTS = 16 };

static const struct source {
	const char *folder, *protocol;
} sources[] = {
	{ "llama.cpp", "chat" },
	{ "ollama", "chat" },
	{ "routes/llama.cpp/responses", "responses" },
	{ "routes/ollama/responses", "responses" },
	{ "routes/llama.cpp/messages", "messages" },
	{ "routes/ollama/messages", "messages" },
	{ "routes/ollama/api-chat", "ollama" },
};

/* Those with calls come last, since nothing follows a call. */
static const char *const captures[] = { "eos-in-thinking", "eos-after-thinking", "healthy-answer",
	                                "healthy-call", "healthy-two-calls" };
enum { CAPTURES_WITHOUT_CALLS = 3 };

struct play {
	const struct source *source;
	const struct protocol *protocol;
	struct rng rng;
	struct stream_join *join;
	struct reply reply;
	struct buf out;

	/* What the client must get. */
	struct buf answer;
	struct usage usage;
	size_t calls;
};

static bool one_in(struct play *p, uint64_t n)
{
	return !rng_below(&p->rng, n);
}

/* A stream is cut short only once it has text, as a loop is. */
static void attempt(struct play *p, size_t choices, size_t clear, bool is_cut)
{
	char *path = xasprintf("tests/data/captures/%s/%s.sse", p->source->folder,
	                       captures[rng_below(&p->rng, choices)]);
	struct assembler assembler = { &p->reply };
	size_t most = one_in(p, 4) ? 20000 : 1 + rng_below(&p->rng, 200);
	struct buf bytes = { 0 };
	struct error err;

	assert_int_equal(file_read_text(path, &bytes, &err), 0);
	reply_release(&p->reply);
	p->reply.protocol = p->protocol;
	for (size_t at = 0, len; at < bytes.len && !p->reply.ending; at += len) {
		len = 1 + rng_below(&p->rng, most);
		len = MIN(len, bytes.len - at);
		stream_join_feed(p->join, &assembler, bytes.data + at, len);
		stream_join_pass(p->join, &p->reply, (size_t[]){ clear, clear }, &p->out);
		if (one_in(p, 50))
			stream_join_keep_alive(p->join, &p->out);
		if (is_cut && p->reply.text_bytes && !p->reply.finish_reason && one_in(p, 10))
			p->reply.ending = ENDING_CUT_SHORT;
	}
	assembler_finish(&assembler);
	p->usage = usage_with(p->usage, &p->reply);
	buf_release(&bytes);
	free(path);
}

static void expect_answer(struct play *p, size_t len)
{
	if (len)
		buf_separate(&p->answer, "\n\n");
	buf_add(&p->answer, p->reply.content.data, len);
}

/* Stands in for a recovery: the end of the last text becomes a call. */
static void end_in_call(struct play *p, size_t start)
{
	struct call call = { .id = xstrdup("call_found") };
	struct text_calls found = { p->reply.content.len ? KIND_ANSWER : KIND_THINKING, start,
		                    &call, 1 };

	buf_adds(&call.name, "read_file");
	buf_adds(&call.arguments, "{\"path\":\"a\"}");
	/* The end of a thought that only repeats the last one has been shown already. */
	p->calls = stream_join_recover(p->join, &p->reply, &found, &p->out);
	if (!p->calls)
		stream_join_finish(p->join, &p->reply, &p->out);
	assert_true(p->calls || found.kind == KIND_THINKING);
	expect_answer(p, MIN(start, p->reply.content.len));
	free(call.id);
	buf_release(&call.name);
	buf_release(&call.arguments);
}

static void play(struct play *p)
{
	uint64_t stalls = rng_below(&p->rng, 4);
	size_t start = one_in(p, 2) ? 0 : rng_below(&p->rng, 30);

	for (uint64_t i = 0; i < stalls; i++) {
		attempt(p, CAPTURES_WITHOUT_CALLS, one_in(p, 2) ? SIZE_MAX : start, one_in(p, 3));
		expect_answer(p, p->reply.content.len);
		stream_join_retry(p->join, &p->reply, &p->out);
	}
	if (stalls && one_in(p, 4)) {
		stream_join_fall_back(p->join, &p->out);
	} else if (!stalls || one_in(p, 3)) {
		attempt(p, CAPTURES_WITHOUT_CALLS, start, false);
		end_in_call(p, start);
	} else {
		attempt(p, ARRAY_LEN(captures), SIZE_MAX, false);
		expect_answer(p, p->reply.content.len);
		p->calls = p->reply.call_count;
		stream_join_finish(p->join, &p->reply, &p->out);
	}
}

/* What a strict client keeps track of. llama.cpp leaves the index out, so a part may go by id. */
struct client {
	cJSON *items; /* as they were closed */
	struct {
		char *id;
		struct buf text;
		bool is_open;
	} parts[MOST_PARTS];
	int64_t count, frames, preambles;
	char *reply_id;
};

static int64_t part_of(const struct client *c, const struct frame_view *view)
{
	for (int64_t i = 0; view->id && i < c->count; i++) {
		if (text_equal(c->parts[i].id, view->id)) {
			assert_true(view->index < 0 || view->index == i);
			return i;
		}
	}
	assert_null(view->id);
	assert_in_range(view->index, 0, c->count - 1);
	return view->index;
}

static void read_part_frame(struct client *c, const struct frame_view *view, const cJSON *frame)
{
	if (view->role == FRAME_OPENS) {
		c->parts[c->count].id = view->id ? xstrdup(view->id) : NULL;
		c->parts[c->count++].is_open = true;
		assert_int_equal(part_of(c, view), c->count - 1);
	}

	int64_t i = part_of(c, view);
	const char *repeated[] = { json_string(frame, "text"), part_text(json_get(frame, "part")),
		                   part_text(json_at(frame, "item.content.0")),
		                   part_text(json_at(frame, "item.summary.0")) };

	assert_true(c->parts[i].is_open);
	for (enum channel channel = 0; channel < CHANNELS; channel++)
		if (view->text[channel])
			buf_adds(&c->parts[i].text, view->text[channel]->valuestring);
	EACH(text, repeated)
	if (*text)
		assert_string_equal(*text, buf_str(&c->parts[i].text));
	c->parts[i].is_open = view->role != FRAME_CLOSES;
	if (view->role == FRAME_CLOSES && view->item)
		json_push(c->items, json_copy(view->item));
}

static void read_frame(struct client *c, const struct protocol *protocol, cJSON *frame)
{
	struct frame_view view = protocol->join->view(frame);
	const char *id =
		json_string_or(frame, "id", json_string(json_get(frame, "response"), "id"));

	assert_int_equal(json_integer(frame, "sequence_number", c->frames), c->frames);
	c->frames++;
	c->preambles +=
		text_is_one_of(json_string(frame, "type"), "response.created message_start");
	if (id && !c->reply_id)
		c->reply_id = xstrdup(id);
	if (id)
		assert_string_equal(id, c->reply_id);
	if (view.role >= FRAME_OPENS)
		read_part_frame(c, &view, frame);
	if (json_at(frame, "response.output.0"))
		assert_true(json_equal(json_at(frame, "response.output"), c->items));
}

static void assert_well_formed(const struct play *p)
{
	struct client c = { json_new_array() };
	struct strlist lines = { 0 };

	strlist_split(&lines, p->out.data, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		const char *json = strchr(lines.items[i], '{');
		cJSON *frame = json ? json_parse(json, strlen(json), JSON_STRICT, NULL) : NULL;

		assert_true(frame || !json);
		if (frame)
			read_frame(&c, p->protocol, frame);
		cJSON_Delete(frame);
	}
	assert_int_equal(c.preambles, p->protocol->join->names_events);
	for (int64_t i = 0; i < c.count; i++) {
		assert_false(c.parts[i].is_open);
		free(c.parts[i].id);
		buf_release(&c.parts[i].text);
	}
	free(c.reply_id);
	cJSON_Delete(c.items);
	strlist_release(&lines);
}

static void assert_reads_back(const struct play *p)
{
	struct reply reply = { 0 };

	assemble(&reply, p->out.data);
	assert_true(reply.done && reply.finish_reason && !reply.error && !reply.unreadable);
	assert_string_equal(buf_str(&reply.content), buf_str(&p->answer));
	assert_int_equal(reply.call_count, p->calls);
	if (p->calls && p->protocol->join->calls_reason)
		assert_int_equal(reply_finish(&reply), FINISH_CALLS);
	if (reply.usage.completion)
		assert_int_equal(reply.usage.completion, p->usage.completion);
	reply_release(&reply);
}

TEST(any_attempts_in_any_chunking_make_one_reply)
{
	EACH(source, sources)
	{
		for (uint64_t seed = 0; seed < ROUNDS; seed++) {
			struct play p = { source, protocol_named(source->protocol), { seed } };

			p.join = stream_join_new(p.protocol);
			play(&p);
			assert_well_formed(&p);
			assert_reads_back(&p);
			stream_join_free(p.join);
			reply_release(&p.reply);
			buf_release(&p.out);
			buf_release(&p.answer);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_attempts_in_any_chunking_make_one_reply),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
