/* Joining any bytes: a stream that stands comes out as it went in, and no other course crashes. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "protocol/protocol.h"
#include "protocol/stream_join.h"
#include "protocol/whole_join.h"

enum course { STANDS, IS_NUDGED, FALLS_BACK, IS_RECOVERED, COURSES };

static void play(struct stream_join *join, struct reply *reply, const struct buf *input,
                 size_t clear, bool keeps_alive, struct rng *rng, struct buf *out)
{
	struct assembler assembler = { reply };
	struct span rest = { buf_str(input), input->len };

	for (size_t len; rest.len;) {
		char *piece = fuzz_piece(&rest, 600, rng, &len);

		stream_join_feed(join, &assembler, piece, len);
		stream_join_pass(join, reply, (size_t[]){ clear, clear }, out);
		if (keeps_alive && !rng_below(rng, 4))
			stream_join_keep_alive(join, out);
		free(piece);
	}
	assembler_finish(&assembler);
}

static void join_streams(const struct protocol *protocol, const struct buf *input,
                         enum course course, const struct text_calls *found, struct rng *rng)
{
	struct stream_join *join = stream_join_new(protocol);
	struct reply reply = { protocol };
	struct buf out = { 0 };

	for (uint64_t stalls = course ? (course != IS_RECOVERED) + rng_below(rng, 2) : 0;
	     stalls--;) {
		play(join, &reply, input, found->start, true, rng, &out);
		stream_join_retry(join, &reply, &out);
		reply_release(&reply);
		reply.protocol = protocol;
	}
	if (course != FALLS_BACK)
		play(join, &reply, input, found->start, course != STANDS, rng, &out);
	if (course == FALLS_BACK)
		stream_join_fall_back(join, &out);
	else if (course != IS_RECOVERED || !stream_join_recover(join, &reply, found, &out))
		stream_join_finish(join, &reply, &out);
	if (course == STANDS)
		REQUIRE(out.len == input->len && !memcmp(buf_str(&out), buf_str(input), out.len));
	stream_join_free(join);
	reply_release(&reply);
	buf_release(&out);
}

static void join_whole(const struct reply *reply, const struct buf *input, struct text_calls found)
{
	struct buf body = { 0 };

	buf_add(&body, input->data, input->len);
	found.start = MIN(found.start, reply_text(reply, found.kind)->len);
	if (whole_join(&body, reply, "Lead.", reply->usage, &found))
		REQUIRE(strstr(body.data, "Lead.") && strstr(body.data, found.calls->id));
	buf_release(&body);
}

void fuzz_join(const struct buf *input)
{
	struct rng rng = fuzz_rng(input);
	struct reply reply = { 0 };
	struct assembler assembler = { &reply };
	struct call call = { .id = xstrdup("call_found") };
	struct text_calls found = { rng_below(&rng, 2) ? KIND_ANSWER : KIND_THINKING,
		                    rng_below(&rng, 40), &call, 1 };

	buf_adds(&call.name, "now");
	buf_adds(&call.arguments, "{}");
	assembler_feed(&assembler, buf_str(input), input->len);
	assembler_finish(&assembler);
	for (enum course course = STANDS; course < COURSES; course++)
		join_streams(reply_protocol(&reply), input, course, &found, &rng);
	if (!reply.streamed)
		join_whole(&reply, input, found);
	reply_release(&reply);
	free(call.id);
	buf_release(&call.name);
	buf_release(&call.arguments);
}
