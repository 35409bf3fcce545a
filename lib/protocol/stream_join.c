#include "protocol/stream_join.h"

#include <string.h>

#include "base/text.h"
#include "protocol/protocol.h"

static bool ends_event(const char *text, size_t len)
{
	return len >= 2 && text[len - 1] == '\n' &&
	       (text[len - 2] == '\n' ||
	        (len >= 3 && text[len - 2] == '\r' && text[len - 3] == '\n'));
}

size_t stream_join_first_held(const struct stream_join *s)
{
	size_t len = 0;

	while (len < s->held.len && !ends_event(s->held.data, len))
		len++;
	return len;
}

/* An error that comes in place of a nudge's reply is about the nudge, not the client's request. */
static bool must_hold(const struct stream_join *s, const struct reply *reply)
{
	return reply->finish_reason || reply->done ||
	       (s->attempt && !reply->text_bytes && (reply->error || reply->unreadable));
}

static void route_event(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	bool holds = must_hold(s, reply);

	/* Text has followed what looked like an error. */
	if (!holds) {
		buf_add(out, s->held.data, s->held.len);
		buf_truncate(&s->held, 0);
	}
	reply_protocol(reply)->join_event(s, holds ? &s->held : out);
	buf_truncate(&s->event, 0);
}

void stream_join_feed(struct stream_join *s, struct assembler *a, const char *bytes, size_t len,
                      struct buf *out)
{
	while (len) {
		const char *newline = memchr(bytes, '\n', len);
		size_t size = newline ? (size_t)(newline - bytes) + 1 : len;

		buf_add(&s->event, bytes, size);
		assembler_feed(a, bytes, size);
		if (ends_event(s->event.data, s->event.len))
			route_event(s, a->reply, out);
		bytes += size;
		len -= size;
	}
}

void stream_join_retry(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	s->attempt++;
	if (!s->earlier.prompt)
		s->earlier.prompt = reply->usage.prompt;
	s->earlier.completion += reply_output_tokens(reply);
	s->earlier.reasoning += reply->usage.reasoning;
	reply_protocol(reply)->join_retry(s, reply, out);
	s->wrote[PART_THINKING] |= reply->reasoning.len > 0;
	s->wrote[PART_ANSWER] |= !text_is_blank(buf_str(&reply->content), reply->content.len);
	s->separated[PART_THINKING] = s->separated[PART_ANSWER] = false;
	buf_truncate(&s->held, 0);
	buf_truncate(&s->event, 0);
}

void stream_join_finish(struct stream_join *s, struct buf *out)
{
	buf_add(out, s->held.data, s->held.len);
	buf_add(out, s->event.data, s->event.len);
}

void stream_join_fall_back(struct stream_join *s, struct buf *out)
{
	buf_add(out, s->fallback.data, s->fallback.len);
}

void stream_join_release(struct stream_join *s)
{
	buf_release(&s->event);
	buf_release(&s->held);
	buf_release(&s->fallback);
	cJSON_Delete(s->identity);
}
