#include "protocol/assembler.h"

#include <string.h>

#include "base/text.h"
#include "protocol/protocol.h"

enum { EXCERPT_BYTES = 1024 };

static char *excerpt(const char *text, size_t len)
{
	text_trim(&text, &len);
	return xstrndup(text, MIN(len, EXCERPT_BYTES));
}

static void note_unreadable(struct reply *reply, const char *text, size_t len)
{
	if (!reply->unreadable && !text_is_blank(text, len))
		reply->unreadable = excerpt(text, len);
}

/* False if the text is not, or not yet, a frame. */
static bool take_frame(struct assembler *a, const char *text, size_t len)
{
	text_trim(&text, &len);
	if (len == strlen(DONE_EVENT) && memcmp(text, DONE_EVENT, len) == 0) {
		a->reply->done = true;
		return true;
	}

	cJSON *frame = json_parse(text, len, JSON_LENIENT, NULL);
	bool parsed = frame != NULL;

	/* A gateway's own events may have a "message", which would read as an error. */
	if (frame && (a->event != EVENT_OTHER || !json_string(frame, "message")))
		reply_absorb(a->reply, frame);
	if (frame && a->event == EVENT_ERROR && !a->reply->error)
		a->reply->error = excerpt(text, len);
	cJSON_Delete(a->keeps_frame ? a->frame : frame);
	a->frame = a->keeps_frame ? frame : NULL;
	return parsed;
}

static void end_event(struct assembler *a)
{
	const struct buf *data = &a->pending;

	if (data->len && !take_frame(a, data->data, data->len)) {
		if (a->event == EVENT_ERROR && !a->reply->error)
			a->reply->error = excerpt(data->data, data->len);
		else if (a->event == EVENT_MESSAGE)
			note_unreadable(a->reply, data->data, data->len);
	}
	buf_truncate(&a->pending, 0);
	a->event = EVENT_MESSAGE;
}

static bool value_is(const struct sse_line *line, const char *word)
{
	return line->len == strlen(word) && memcmp(line->value, word, line->len) == 0;
}

/* Is it the name of an event that is part of a completion, in any protocol? */
static bool names_frame(const struct sse_line *line)
{
	static const char *const prefixes[] = { "message", "response.", "content_block_" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
		if (text_find(line->value, line->len, prefixes[i]) == line->value)
			return true;
	return false;
}

static void take_line(struct assembler *a, const struct sse_line *line)
{
	switch (line->field) {
	case SSE_BLANK:
		end_event(a);
		break;
	case SSE_EVENT:
		a->event = value_is(line, "error") ? EVENT_ERROR
		           : names_frame(line)     ? EVENT_MESSAGE
		                                   : EVENT_OTHER;
		break;
	case SSE_ERROR:
	case SSE_DATA:
		if (line->field == SSE_ERROR)
			a->event = EVENT_ERROR;
		a->reply->streamed = true;
		/* A frame is nearly always one line, and pasted streams lose their blank lines. */
		if (a->pending.len || !take_frame(a, line->value, line->len)) {
			buf_separate(&a->pending, "\n");
			buf_add(&a->pending, line->value, line->len);
		}
		break;
	case SSE_OTHER:
		if (line->value[0] == ':')
			a->reply->streamed = true;
		else if (a->reply->streamed && line->value[0] == '{')
			take_frame(a, line->value,
			           line->len); /* JSON Lines, or an unframed error */
		else if (a->stray.len < EXCERPT_BYTES)
			buf_addf(&a->stray, "%.*s ", (int)MIN(line->len, EXCERPT_BYTES),
			         line->value);
		break;
	}
}

/* Skips white space and a byte order mark; the next byte tells the kind of body. */
static void sniff(struct assembler *a, const char **bytes, size_t *len)
{
	for (; *len && a->kind == BODY_UNKNOWN; ++*bytes, --*len) {
		char c = **bytes;

		if (!is_space(c) && !(c && strchr("\xEF\xBB\xBF", c))) {
			a->kind = c == '{' || c == '[' ? BODY_WHOLE : BODY_STREAM;
			return;
		}
	}
}

static bool is_full(const struct reply *reply)
{
	return reply->text_bytes > REPLY_MAX_TEXT || reply->call_count == REPLY_MAX_CALLS;
}

static void feed_lines(struct assembler *a, const char *bytes, size_t len)
{
	struct sse_line line;

	while (!a->reply->done && !is_full(a->reply) && sse_next(&a->sse, &bytes, &len, &line))
		take_line(a, &line);
}

/* A body that began like a whole reply is JSON Lines if its first line is a chunk of those. */
static bool opens_lines(const struct assembler *a, const char *newline)
{
	const struct protocol *protocol = a->reply->protocol;

	if (protocol && !protocol->streams_lines)
		return false;

	cJSON *frame = json_parse(a->pending.data, (size_t)(newline - a->pending.data),
	                          JSON_LENIENT, NULL);

	protocol = protocol_of_frame(frame);

	bool opens =
		protocol && protocol->streams_lines && protocol->frame_kind(frame) == FRAME_CHUNK;

	cJSON_Delete(frame);
	return opens;
}

static void feed_whole(struct assembler *a, const char *bytes, size_t len)
{
	buf_add(&a->pending, bytes, len);

	const char *newline =
		a->has_line ? NULL : memchr(a->pending.data + a->pending.len - len, '\n', len);

	a->has_line |= newline != NULL;
	if (!newline || !opens_lines(a, newline))
		return;

	struct buf lines = a->pending;

	a->pending = (struct buf){ 0 };
	a->kind = BODY_STREAM;
	a->reply->streamed = true;
	feed_lines(a, lines.data, lines.len);
	buf_release(&lines);
}

bool assembler_feed(struct assembler *a, const char *bytes, size_t len)
{
	struct reply *reply = a->reply;
	bool over = len > REPLY_MAX_BYTES - a->bytes;

	if (reply->done || reply->ending == ENDING_TOO_LARGE)
		return false;
	len = MIN(len, REPLY_MAX_BYTES - a->bytes);
	a->bytes += len;
	sniff(a, &bytes, &len);
	if (a->kind == BODY_WHOLE)
		feed_whole(a, bytes, len);
	else
		feed_lines(a, bytes, len);
	if (!reply->done && (over || is_full(reply)))
		reply->ending = ENDING_TOO_LARGE;
	return !reply->done && reply->ending != ENDING_TOO_LARGE;
}

static void finish_whole(struct assembler *a)
{
	struct reply *reply = a->reply;
	const struct buf *body = &a->pending;

	take_frame(a, body->data, body->len);
	reply->done = reply->has_choice || reply->error;
	/* A body that breaks off is a cut reply, not a senseless one. */
	if (!reply->done && (reply->status >= 300 || json_extent(body->data, body->len)))
		note_unreadable(reply, body->data, body->len);
}

static void finish_stream(struct assembler *a)
{
	struct sse_line line;

	if (sse_rest(&a->sse, &line))
		take_line(a, &line);
	if (a->pending.len)
		take_frame(a, a->pending.data, a->pending.len);
	if (!a->reply->streamed)
		note_unreadable(a->reply, buf_str(&a->stray), a->stray.len);
}

void assembler_finish(struct assembler *a)
{
	if (!a->reply->done && a->reply->ending != ENDING_TOO_LARGE) {
		if (a->kind == BODY_WHOLE)
			finish_whole(a);
		else if (a->kind == BODY_STREAM)
			finish_stream(a);
	}
	cJSON_Delete(a->frame);
	a->frame = NULL;
	sse_release(&a->sse);
	buf_release(&a->pending);
	buf_release(&a->stray);
}
