/* The texts of one failing exchange: each apart, cut to size, and with the evidence marked. */
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "protocol/translate.h"
#include "report/html_parts.h"
#include "report/phrase.h"

enum {
	KEPT_BYTES = 600, /* on each side of a cut */
	NAME_BYTES = 80,
	MOST_CALLS = 4,
};

static void add_bytes(struct buf *out, const char *text, size_t len)
{
	char *piece = xstrndup(text, len);

	html_text(out, piece);
	free(piece);
}

/* Where a character starts, at or before the offset. JSON_NUL counts as one. */
static size_t boundary(const char *text, size_t offset)
{
	return offset && text_starts(text + offset - 1, JSON_NUL) ? offset - 1
	                                                          : utf8_floor(text, offset);
}

static void add_abridged(struct buf *out, const char *text, size_t len)
{
	if (len <= (size_t)3 * KEPT_BYTES) {
		add_bytes(out, text, len);
		return;
	}

	size_t head = boundary(text, KEPT_BYTES), tail = boundary(text, len - KEPT_BYTES);

	add_bytes(out, text, head);
	buf_addf(out, "<span class=cut>… %s characters left out …</span>",
	         format_count((int64_t)utf8_count(text + head, tail - head)).s);
	add_bytes(out, text + tail, len - tail);
}

/* Where the text degenerates, or else its tail starts; its length if it lacks the evidence. */
static size_t evidence_start(const struct buf *text, const struct finding *finding)
{
	static const enum text_end ends[] = { TEXT_FINISHED, TEXT_CUT, TEXT_DROPPED };
	struct degeneration hit;

	for (size_t i = 0; i < ARRAY_LEN(ends) && mode_has(finding->mode, TRAIT_DEGENERATE); i++)
		if (degeneration_find(text->data, text->len, ends[i], &hit) == finding->mode)
			return boundary(text->data, MIN(hit.start, text->len));

	const char *tail =
		*finding->tail ? text_find_last(text->data, text->len, finding->tail) : NULL;

	return tail ? (size_t)(tail - text->data) : text->len;
}

/* finding is NULL unless this is the text at fault. */
static void add_field(struct buf *out, const char *kind, struct span span,
                      const struct finding *finding)
{
	struct buf text = { 0 };

	if (!span.len) {
		buf_adds(out, "<p class=note>None.</p>\n");
		return;
	}
	buf_add(&text, span.text, span.len);
	secret_redact(&text);

	size_t start = finding ? evidence_start(&text, finding) : text.len;

	/* A parser drops the first newline of a pre, so it gets one that is not the model's. */
	buf_addf(out, "<pre class=%s>\n", kind);
	add_abridged(out, text.data, start);
	if (start < text.len) {
		buf_adds(out, "<mark class=last>");
		add_abridged(out, text.data + start, text.len - start);
		buf_adds(out, "</mark>");
	}
	buf_adds(out, "</pre>\n");
	buf_release(&text);
}

static struct span span_of(const struct buf *text)
{
	return (struct span){ buf_str(text), text->len };
}

static void add_prompt(struct buf *out, const cJSON *request)
{
	struct request_view view = request_view(request);
	struct message last = message_last(&view);
	struct buf text = { 0 };

	while (last.node && last.role != ROLE_USER && last.role != ROLE_TOOL)
		last = message_before(&view, &last);
	if (!last.node)
		return;
	buf_adds(&text, last.text ? last.text : "");
	json_foreach(part, last.parts) {
		buf_separate(&text, "\n");
		buf_adds(&text, part_text(part) ? part_text(part) : "[not text]");
	}
	buf_addf(out, "<h4>Last %s message</h4>\n", last.role == ROLE_TOOL ? "tool" : "user");
	add_field(out, "prompt", span_of(&text), NULL);
	buf_release(&text);
}

static void add_call(struct buf *out, const struct call *call, const struct finding *finding)
{
	struct buf name = redacted(call->name.data);
	bool misnamed = finding && finding->mode == MODE_BAD_CALL_NAME;

	if (name.len > NAME_BYTES) {
		buf_truncate(&name, boundary(name.data, NAME_BYTES));
		buf_adds(&name, "…");
	}
	buf_adds(out, "<h4>Call of ");
	html_element(out, misnamed ? "mark" : "code", buf_str(&name));
	buf_adds(out, "</h4>\n");
	add_field(out, "call", span_of(&call->arguments), misnamed ? NULL : finding);
	buf_release(&name);
}

/* A finding's tail is of the last call. Among several, its evidence says which is malformed. */
static void add_calls(struct buf *out, const struct reply *reply, const struct finding *finding)
{
	size_t count = reply->call_count;
	bool last_at_fault = finding->where == FIELD_CALL &&
	                     (count == 1 || !mode_has(finding->mode, TRAIT_BAD_CALL));

	if (!count) {
		buf_adds(out, "<h4>Calls</h4>\n<p class=note>None.</p>\n");
		return;
	}
	for (size_t i = 0; i + 1 < MIN(count, MOST_CALLS); i++)
		add_call(out, &reply->calls[i], NULL);
	html_left_out(out, count - MIN(count, MOST_CALLS), "call");
	add_call(out, &reply->calls[count - 1], last_at_fault ? finding : NULL);
}

/* A stored finding does not say which choice it is about. */
static struct reply choice_at_fault(const cJSON *request, const struct reply *reply)
{
	struct finding again = { 0 };

	if (reply->other_count)
		classify(&(struct facts){ reply, request }, &again);
	return reply_choice(reply, again.choice);
}

void html_exchange(struct buf *out, const cJSON *request, const struct reply *all,
                   const struct finding *finding)
{
	const struct reply choice = choice_at_fault(request, all), *reply = &choice;
	struct reply_parts parts = reply_split(reply, request);
	cJSON *copy;

	add_prompt(out, request_as_chat(request, &copy));
	cJSON_Delete(copy);
	buf_adds(out, "<h4>Thinking</h4>\n");
	add_field(out, "thinking", parts.thinking,
	          finding->where == FIELD_THINKING ? finding : NULL);
	buf_adds(out, "<h4>Answer</h4>\n");
	add_field(out, "answer", parts.answer, finding->where == FIELD_ANSWER ? finding : NULL);
	add_calls(out, reply, finding);
	if (reply->error) {
		buf_adds(out, "<h4>The server's error</h4>\n");
		add_field(out, "refusal", (struct span){ reply->error, strlen(reply->error) },
		          NULL);
	}
}

void html_tail(struct buf *out, const struct finding *finding)
{
	if (!*finding->tail || !finding->where)
		return;
	buf_addf(out, "<h4>End of the %s</h4>\n<pre>", field_name(finding->where));
	html_element(out, "mark class=last", finding->tail);
	buf_adds(out, "</pre>\n");
}
