#include "watch/rescue.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "base/rng.h"
#include "base/text.h"
#include "protocol/whole_join.h"
#include "trial/nudge.h"

void rescue_init(struct rescue *r, const cJSON *request, bool streams, bool recovers_calls)
{
	r->request = request;
	r->recovers_calls = recovers_calls;
	r->join = streams ? stream_join_new(protocol_of_request(request)) : NULL;
}

void rescue_release(struct rescue *r)
{
	stream_join_free(r->join);
	buf_release(&r->shown);
	buf_release(&r->whole);
	buf_release(&r->earlier_whole);
}

/* Only the end of a reply is recovered, so a call or an answer clears what came before it. */
static size_t clear_length(struct rescue *r, const struct reply *reply, enum text_kind kind)
{
	if (!r->recovers_calls || reply->call_count || (kind == KIND_THINKING && r->has_answer))
		return SIZE_MAX;
	return recovery_clear_length(&r->monitors[kind], reply_text(reply, kind));
}

void rescue_feed(struct rescue *r, struct assembler *a, const char *bytes, size_t len,
                 struct buf *out)
{
	const struct buf *answer = &a->reply->content;
	size_t before = answer->len;

	/* The assembler stops counting at a reply's end, but what follows that is held too. */
	r->bytes += len;
	if (r->bytes > REPLY_MAX_BYTES && a->reply->done)
		a->reply->ending = ENDING_TOO_LARGE;
	if (!r->join) {
		buf_add(&r->whole, bytes, len);
		assembler_feed(a, bytes, len);
		return;
	}
	stream_join_feed(r->join, a, bytes, len);
	r->has_answer |= !text_is_blank(buf_str(answer) + before, answer->len - before);

	size_t clear[TEXT_KINDS] = { clear_length(r, a->reply, KIND_THINKING),
		                     clear_length(r, a->reply, KIND_ANSWER) };

	stream_join_pass(r->join, a->reply, clear, out);
}

static void join_whole(struct rescue *r, const struct reply *reply)
{
	if (r->earlier_whole.len)
		whole_join(&r->whole, reply, buf_str(&r->shown), r->earlier, NULL);
}

void rescue_retry(struct rescue *r, const struct reply *reply, enum mode stall, struct buf *out)
{
	if (r->join) {
		stream_join_retry(r->join, reply, out);
	} else {
		join_whole(r, reply);
		buf_release(&r->earlier_whole);
		r->earlier_whole = r->whole;
		r->whole = (struct buf){ 0 };
		r->earlier = usage_with(r->earlier, reply);
	}
	if (nudge_keeps_answer(reply, stall))
		nudge_note_answer(&r->shown, r->request, reply);
	memset(r->monitors, 0, sizeof(r->monitors));
	r->has_answer = false;
	r->bytes = 0;
}

static void hand_over(struct buf *body, struct buf *out)
{
	buf_add(out, body->data, body->len);
	buf_release(body);
}

void rescue_finish(struct rescue *r, const struct reply *reply, struct buf *out)
{
	if (r->join) {
		stream_join_finish(r->join, reply, out);
	} else {
		join_whole(r, reply);
		hand_over(&r->whole, out);
	}
}

void rescue_fall_back(struct rescue *r, struct buf *out)
{
	if (r->join)
		stream_join_fall_back(r->join, out);
	else
		hand_over(&r->earlier_whole, out);
}

/* A conversation may outlive the proxy, so a counter would not do. */
static char *new_call_id(void)
{
	static struct rng rng;

	if (!rng.state)
		rng.state = (uint64_t)time(NULL) << 24 ^ (uint64_t)getpid();
	return xasprintf("call_%016" PRIx64, rng_next(&rng));
}

static void amend_reply(struct reply *reply, const struct text_calls *found)
{
	buf_truncate(found->kind == KIND_THINKING ? &reply->reasoning : &reply->content,
	             found->start);
	for (const struct call *c = found->calls; c < found->calls + found->count; c++) {
		struct call *call =
			reply_add_call(reply, c - found->calls, c->id, buf_str(&c->name));

		if (call)
			reply_append(reply, &call->arguments, buf_str(&c->arguments));
	}
	reply_set_word(&reply->finish_reason, reply_protocol(reply)->join->calls_reason);
}

size_t rescue_recover(struct rescue *r, struct reply *reply, struct buf *out)
{
	struct recovery recovery = { 0 };

	if (!r->recovers_calls || !recovery_find(reply, r->request, &recovery))
		return 0;
	for (size_t i = 0; i < recovery.count; i++)
		recovery.calls[i].id = new_call_id();

	struct text_calls found = { recovery.where == FIELD_THINKING ? KIND_THINKING : KIND_ANSWER,
		                    recovery.start, recovery.calls, recovery.count };
	bool delivered =
		r->join ? stream_join_recover(r->join, reply, &found, out)
			: whole_join(&r->whole, reply, buf_str(&r->shown), r->earlier, &found);

	if (delivered) {
		hand_over(&r->whole, out);
		amend_reply(reply, &found);
	}
	for (size_t i = 0; i < recovery.count; i++)
		xreplace(&recovery.calls[i].id, NULL);
	recovery_release(&recovery);
	return delivered ? found.count : 0;
}
