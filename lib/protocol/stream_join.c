/* When each event may go on. join_writer.c has what becomes of it then. */
#include "protocol/stream_join.h"

#include <stdlib.h>

#include "base/text.h"
#include "protocol/join_writer.h"

enum {
	MOST_PARSED = 256, /* a frame is many times its bytes, so a longer queue keeps only those */
	MOST_KEPT = 1 << 19, /* events and parts; tokens meet the assembler's limits first */
};

struct event {
	struct event *next;
	cJSON *frame; /* see frame_of() */
	enum frame_role role;
	bool has_text;
	bool is_ending;          /* it came with the finish, or after it */
	size_t ends[TEXT_KINDS]; /* of the texts, with this event's */
	size_t len;
	char raw[];
};

struct stream_join {
	struct join_writer writer;
	struct buf unfinished;
	struct event *first, *last;
	struct event *waiting; /* it and those before it are clear, but only open or close parts */
	size_t count;
	size_t received[CHANNELS]; /* text of this attempt */
	bool has_answered;         /* before its ending */

	/* Of the attempts before. */
	struct usage earlier;
	cJSON *ending;      /* the last one's frames, for want of a better ending */
	struct buf thought; /* the last that the client had, unless an answer has followed it */
	size_t repeated;    /* of that, by this attempt */
	bool may_repeat;
};

struct stream_join *stream_join_new(const struct protocol *protocol)
{
	struct stream_join *s = xcalloc(1, sizeof(*s));

	s->writer.protocol = protocol;
	join_writer_begin(&s->writer);
	return s;
}

static const struct join_rules *rules_of(const struct stream_join *s)
{
	return s->writer.protocol->join;
}

/* The queue */

/* NULL for a comment or the like. */
static cJSON *frame_of(struct event *e)
{
	struct sse_reader reader = { 0 };
	struct sse_line line;
	struct buf data = { 0 };
	const char *bytes = e->raw;
	size_t len = e->len;

	if (e->frame)
		return e->frame;
	while (sse_next(&reader, &bytes, &len, &line))
		if (line.field == SSE_DATA || (line.field == SSE_OTHER && line.value[0] == '{'))
			buf_add(&data, line.value, line.len);
	e->frame = json_parse(buf_str(&data), data.len, JSON_LENIENT, NULL);
	buf_release(&data);
	sse_release(&reader);
	return e->frame;
}

static size_t longest(const size_t lengths[CHANNELS], enum text_kind kind)
{
	return kind == KIND_ANSWER ? lengths[CHANNEL_ANSWER]
	                           : MAX(lengths[CHANNEL_THINKING], lengths[CHANNEL_ALIAS]);
}

/* Takes the frame, which may be NULL. */
static void enqueue(struct stream_join *s, const struct reply *reply, cJSON *frame)
{
	struct event *e = xcalloc(1, sizeof(*e) + s->unfinished.len + 1);

	e->frame = frame;
	e->len = s->unfinished.len;
	memcpy(e->raw, s->unfinished.data, e->len);
	buf_truncate(&s->unfinished, 0);

	struct frame_view view = rules_of(s)->view(frame_of(e));

	e->role = view.role;
	e->is_ending = reply->finish_reason || reply->done;
	s->has_answered |= !e->is_ending && reply->content.len;
	for (enum channel c = 0; c < CHANNELS; c++) {
		size_t len = view.text[c] ? strlen(view.text[c]->valuestring) : 0;

		e->has_text |= len > 0;
		s->received[c] += len;
		e->ends[channel_kind(c)] = longest(s->received, channel_kind(c));
	}
	if (++s->count > MOST_PARSED) {
		cJSON_Delete(e->frame);
		e->frame = NULL;
	}
	*(s->last ? &s->last->next : &s->first) = e;
	s->last = e;
}

static void drop_first(struct stream_join *s)
{
	struct event *e = s->first;

	s->first = e->next;
	s->last = s->first ? s->last : NULL;
	s->waiting = s->waiting == e ? NULL : s->waiting;
	s->count--;
	cJSON_Delete(e->frame);
	free(e);
}

static void send_first(struct stream_join *s, struct buf *out)
{
	struct event *e = s->first;

	if (e->is_ending && s->writer.rewrites)
		join_writer_close_parts(&s->writer, out);
	join_writer_send(&s->writer, frame_of(e), e->raw, e->len, out);
	drop_first(s);
}

static void send_until(struct stream_join *s, const struct event *stop, struct buf *out)
{
	while (s->first && s->first != stop)
		send_first(s, out);
}

void stream_join_free(struct stream_join *s)
{
	if (!s)
		return;
	while (s->first)
		drop_first(s);
	join_writer_release(&s->writer);
	buf_release(&s->unfinished);
	buf_release(&s->thought);
	cJSON_Delete(s->ending);
	free(s);
}

/* While the attempt goes on */

static bool ends_event(const struct stream_join *s)
{
	const struct buf *b = &s->unfinished;
	const char *tail = b->data + b->len - MIN(b->len, strlen("\n\r\n"));

	return s->writer.protocol->streams_lines
	               ? b->data[b->len - 1] == '\n'
	               : text_ends(tail, "\n\n") || text_ends(tail, "\n\r\n");
}

void stream_join_feed(struct stream_join *s, struct assembler *a, const char *bytes, size_t len)
{
	/* A stream of one line would pass for a whole reply, which is read only at its end. */
	if (s->writer.protocol->streams_lines) {
		a->kind = BODY_STREAM;
		a->reply->streamed = true;
	}
	a->keeps_frame = true;
	while (len) {
		const char *newline = memchr(bytes, '\n', len);
		size_t size = newline ? (size_t)(newline - bytes) + 1 : len;

		buf_add(&s->unfinished, bytes, size);
		assembler_feed(a, bytes, size);
		if (ends_event(s)) {
			enqueue(s, a->reply, a->frame);
			a->frame = NULL;
		}
		bytes += size;
		len -= size;
	}
	if (s->count + s->writer.joined.part_count > MOST_KEPT)
		a->reply->ending = ENDING_TOO_LARGE;
}

size_t stream_join_unfinished(const struct stream_join *s)
{
	return s->unfinished.len;
}

/*
 * Asked again, a model often thinks the same words again. If it repeats the whole thought, or no
 * more than its start, the client is spared that, and reads on from where the first broke off.
 */
static void follow_repetition(struct stream_join *s, const struct reply *reply, bool is_over)
{
	const struct buf *now = &reply->reasoning;
	size_t common = MIN(now->len, s->thought.len);

	if (!s->may_repeat)
		return;
	while (s->repeated < common && now->data[s->repeated] == s->thought.data[s->repeated])
		s->repeated++;
	s->may_repeat = s->repeated == now->len && s->repeated < s->thought.len && !is_over &&
	                !reply->content.len && !reply->call_count;
	if (!s->may_repeat && s->repeated >= common)
		s->writer.windows[KIND_THINKING].from = common;
}

static bool is_clear(const struct stream_join *s, const struct event *e,
                     const size_t clear[TEXT_KINDS])
{
	return !e->is_ending && e->ends[KIND_ANSWER] <= clear[KIND_ANSWER] &&
	       e->ends[KIND_THINKING] <= (s->may_repeat ? 0 : clear[KIND_THINKING]);
}

/* A part is opened only once it has text, and closed only once the reply has gone on. */
static bool can_wait(const struct event *e, const struct reply *reply)
{
	return e->role >= FRAME_OPENS && !e->has_text && !reply->call_count;
}

void stream_join_pass(struct stream_join *s, const struct reply *reply,
                      const size_t clear[TEXT_KINDS], struct buf *out)
{
	/* An error in place of a nudge's reply is about the nudge, not the client's request. */
	if (s->writer.attempt > 1 && !reply->text_bytes && (reply->error || reply->unreadable))
		return;
	follow_repetition(s, reply, false);
	s->writer.joined.usage = usage_with(s->earlier, reply);
	for (struct event *e = s->waiting ? s->waiting->next : s->first, *next;
	     e && is_clear(s, e, clear); e = next) {
		next = e->next;
		if (can_wait(e, reply))
			s->waiting = e;
		else
			send_until(s, next, out);
	}
}

static cJSON *without_text(const struct stream_join *s, cJSON *frame)
{
	struct frame_view view = rules_of(s)->view(frame);

	for (enum channel c = 0; c < CHANNELS; c++)
		if (view.text[c])
			view.text[c]->valuestring[0] = '\0';
	s->writer.protocol->strip_tokens(frame);
	return frame;
}

/* A comment would not do: clients time the events that their parsers give them. */
void stream_join_keep_alive(struct stream_join *s, struct buf *out)
{
	struct event *held = s->waiting ? s->waiting->next : s->first;

	if (!held || !held->has_text || held->is_ending)
		return;
	send_until(s, held, out);
	s->writer.rewrites = true;

	cJSON *empty = without_text(s, json_copy(frame_of(held)));

	join_writer_send(&s->writer, empty, NULL, 0, out);
	cJSON_Delete(empty);
}

/* When it is over */

/* The last event may lack its blank line. */
static void take_last(struct stream_join *s, const struct reply *reply)
{
	if (reply->done && s->unfinished.len) {
		buf_adds(&s->unfinished, "\n\n");
		enqueue(s, reply, NULL);
	}
	follow_repetition(s, reply, true);
	s->writer.joined.usage = usage_with(s->earlier, reply);
}

/* Some servers put the finish in one frame with the last token, or with the first. */
static void keep_ending(struct stream_join *s, struct event *e, struct buf *out)
{
	const struct join_rules *rules = rules_of(s);

	if (e->role == FRAME_IS_FOREIGN) {
		json_push(s->ending, json_new_string(e->raw));
		return;
	}
	json_push(s->ending, without_text(s, json_copy(frame_of(e))));
	if (rules->unfinish && (e->has_text || !s->writer.joined.identity)) {
		rules->unfinish(e->frame);
		join_writer_send(&s->writer, e->frame, NULL, 0, out);
	}
}

/* Sends the rest of the attempt's text, and keeps what would close its parts and end it. */
static void settle(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	struct join_writer *w = &s->writer;

	take_last(s, reply);
	w->rewrites = true;
	cJSON_Delete(s->ending);
	s->ending = json_new_array();
	while (s->first) {
		struct event *e = s->first;

		for (enum text_kind k = 0; k < TEXT_KINDS; k++)
			w->windows[k].is_spent = MAX(longest(w->offsets, k), w->windows[k].from) >=
			                         MIN(reply_text(reply, k)->len, w->windows[k].to);
		if (e->is_ending)
			keep_ending(s, e, out);
		else if (e->role >= FRAME_CLOSES_TEXT)
			join_writer_defer(w, frame_of(e));
		else
			join_writer_send(w, frame_of(e), e->raw, e->len, out);
		drop_first(s);
	}
	if (!json_first(s->ending)) {
		cJSON_Delete(s->ending);
		s->ending = rules_of(s)->ending_frames();
	}
	buf_truncate(&s->unfinished, 0);
}

/* vLLM streams nothing of a call that it cannot parse, and then lists it as an answer. */
static bool has_late_answer(const struct stream_join *s, const struct reply *reply)
{
	return rules_of(s)->answer_frames && reply->done && !s->has_answered &&
	       !text_is_blank(buf_str(&reply->content), reply->content.len);
}

/* Closes the attempt's parts. The ending will list only those that the client has had. */
static void send_last_parts(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	struct join_writer *w = &s->writer;

	settle(s, reply, out);
	join_writer_close_parts(w, out);
	if (!has_late_answer(s, reply))
		return;
	join_writer_send_all(w, rules_of(s)->answer_frames(&w->joined, reply->content.data), out);
	join_writer_close_parts(w, out);
}

static void send_ending(struct stream_join *s, struct buf *out)
{
	join_writer_close_parts(&s->writer, out);
	join_writer_send_all(&s->writer, s->ending, out);
	s->ending = NULL;
}

void stream_join_retry(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	settle(s, reply, out);
	if (reply->reasoning.len > s->writer.windows[KIND_THINKING].from) {
		buf_truncate(&s->thought, 0);
		buf_add(&s->thought, reply->reasoning.data, reply->reasoning.len);
	}
	s->may_repeat = s->thought.len && !s->writer.wrote[KIND_ANSWER];
	s->repeated = 0;
	s->earlier = s->writer.joined.usage;
	memset(s->received, 0, sizeof(s->received));
	s->has_answered = false;
	join_writer_begin(&s->writer);
}

void stream_join_finish(struct stream_join *s, const struct reply *reply, struct buf *out)
{
	if (reply->ending == ENDING_CUT_SHORT ||
	    (s->writer.rewrites && has_late_answer(s, reply))) {
		send_last_parts(s, reply, out);
		send_ending(s, out);
		return;
	}
	if (s->writer.rewrites)
		take_last(s, reply);
	send_until(s, NULL, out);
	buf_add(out, s->unfinished.data, s->unfinished.len);
}

void stream_join_fall_back(struct stream_join *s, struct buf *out)
{
	s->writer.joined.usage = s->earlier;
	send_ending(s, out);
}

bool stream_join_recover(struct stream_join *s, const struct reply *reply,
                         const struct text_calls *found, struct buf *out)
{
	struct join_writer *w = &s->writer;

	/* Text that came in any other way than in pieces, or with the ending, cannot be cut. */
	if (longest(w->offsets, found->kind) > MAX(found->start, w->windows[found->kind].from) ||
	    (longest(s->received, found->kind) <= found->start && !has_late_answer(s, reply)))
		return false;
	w->windows[found->kind].to = found->start;
	send_last_parts(s, reply, out);
	for (size_t i = 0; i < found->count; i++)
		join_writer_send_all(w, rules_of(s)->call_frames(&found->calls[i], (int64_t)i),
		                     out);
	json_foreach(frame, rules_of(s)->finish_with_calls ? s->ending : NULL)
		rules_of(s)->finish_with_calls(frame);
	send_ending(s, out);
	return true;
}
