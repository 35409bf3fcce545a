#include "chat/paste.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "chat/assembler.h"

/* Unbalanced braces make every later one look ahead; this keeps the total linear. */
enum { LOOKAHEAD_PASSES = 16, LOOKAHEAD_SLACK = 1 << 20 };

/* A stream that goes on has its next frame within this many bytes. */
enum { FRAME_GAP_BYTES = 512 };

static const char *here(const struct paste *p)
{
	return p->text + p->pos;
}

static bool may_look_ahead(const struct paste *p)
{
	return p->wasted < LOOKAHEAD_PASSES * p->len + LOOKAHEAD_SLACK;
}

static size_t line_length(const struct paste *p)
{
	const char *end = memchr(here(p), '\n', p->len - p->pos);

	return end ? (size_t)(end - here(p)) : p->len - p->pos;
}

static void skip_line(struct paste *p)
{
	p->pos = MIN(p->len, p->pos + line_length(p) + 1);
}

static int line_number(struct paste *p)
{
	for (; p->counted < p->pos; p->counted++)
		p->newlines += p->text[p->counted] == '\n';
	return p->newlines + 1;
}

/* Past indentation, a Markdown quote, or the "< " of curl -v. */
static const char *line_content(const struct paste *p)
{
	const char *s = here(p) + strspn(here(p), " \t>");

	return text_starts(s, "< ") ? s + 2 : s;
}

static int status_line(const char *s)
{
	if (!text_starts(s, "HTTP/") || !is_digit(s[5]))
		return 0;
	s += strlen("HTTP/");
	s += strspn(s, "0123456789.");

	long status = *s == ' ' ? strtol(s, NULL, 10) : 0;

	return status >= 100 && status < 600 ? (int)status : 0;
}

static bool starts_frame(const char *s)
{
	if (!text_starts(s, "data:") && !text_starts(s, "error:"))
		return false;
	s = strchr(s, ':') + 1;
	s += strspn(s, " ");
	return text_starts(s, "{\"") || text_starts(s, "{ \"") || text_starts(s, "{\n");
}

/* Does this line open another completion, in a dump of several that lacks [DONE]? */
static bool restarts_stream(const struct reply *reply, const char *s, size_t len)
{
	return (reply->finish_reason || reply->error) && text_find(s, len, "\"role\"") &&
	       !text_find(s, len, "\"usage\"");
}

static void read_stream(struct paste *p, struct reply *reply)
{
	struct assembler assembler = { .reply = reply };
	bool more = true;

	for (; more && p->pos < p->len; skip_line(p)) {
		const char *s = line_content(p);
		size_t len = MIN(line_length(p) + 1, p->len - p->pos) - (size_t)(s - here(p));

		if (status_line(s) || restarts_stream(reply, s, len))
			break;

		size_t gap = MIN((size_t)(p->text + p->len - s) - len, FRAME_GAP_BYTES);

		/* A dump that breaks off in a frame gains a line end, or curl's complaint. */
		if (starts_frame(s) && !json_extent(strchr(s, '{'), len - strcspn(s, "{")) &&
		    !text_find(s + len, gap, "data:"))
			continue;
		more = assembler_feed(&assembler, s, len);
	}
	assembler_finish(&assembler);
}

static bool is_chunk(const cJSON *node)
{
	return json_at(node, "choices.0.delta") ||
	       text_equal(json_string(node, "object"), "chat.completion.chunk");
}

static bool is_reply(const cJSON *node)
{
	const cJSON *error = json_get(node, "error");

	return json_array(node, "choices") || json_string(error, "message") ||
	       (cJSON_IsString(error) && cJSON_GetArraySize(node) <= 3) ||
	       text_equal(json_string(node, "object"), "error");
}

/* Queues the requests and replies in a tree; logs wrap them in objects of their own. */
static void collect(struct paste *p, const cJSON *node)
{
	if (is_reply(node) || json_array(node, "messages")) {
		json_push(p->found, json_copy(node));
		return;
	}
	/* A request goes first, whichever order a log has them in. */
	json_foreach(child, node)
		if (cJSON_IsObject(node) && json_array(child, "messages"))
			collect(p, child);
	json_foreach(child, node)
		if (!cJSON_IsObject(node) || !json_array(child, "messages"))
			collect(p, child);
}

/* Parses the object at the position and steps over it; or steps over its brace. */
static void read_object(struct paste *p)
{
	bool opens_line = p->pos == 0 || here(p)[-1] == '\n';
	size_t left = may_look_ahead(p) ? p->len - p->pos : 0, extent = json_extent(here(p), left);
	struct json_error problem = { 0, "it ends before its last bracket" };
	cJSON *node = extent ? json_parse(here(p), extent, JSON_LENIENT, &problem) : NULL;

	if (node) {
		collect(p, node);
		cJSON_Delete(node);
		p->pos += extent;
		return;
	}
	if (opens_line && !p->broken_line &&
	    text_find(here(p), extent ? extent : left, "\"choices\"")) {
		p->broken_line = line_number(p);
		p->broken_why = problem.why;
	}
	p->wasted += extent ? extent : left;
	p->pos++;
}

static bool opens_object(const char *s)
{
	return *s == '{' && *text_skip_space(s + 1) == '"';
}

/* Takes queued requests and replies until one reply is complete. */
static bool take_found(struct paste *p, struct reply *reply)
{
	for (cJSON *node; (node = json_first(p->found));) {
		bool chunk = is_chunk(node), request = !is_reply(node);

		/* Chunks that were logged without their framing add up to one reply. */
		if (reply->streamed &&
		    (!chunk || (reply->finish_reason && json_at(node, "choices.0"))))
			return true;
		cJSON_DetachItemViaPointer(p->found, node);
		if (request) {
			cJSON_Delete(p->request);
			p->request = node;
			continue;
		}
		reply_absorb(reply, node);
		cJSON_Delete(node);
		reply->streamed = chunk;
		reply->done = !chunk;
		if (reply->done)
			return true;
	}
	return false;
}

/* After a status line: skips the headers, and takes an error's body, which may be any text. */
static bool read_response(struct paste *p, struct reply *reply)
{
	reply->status = status_line(line_content(p));
	for (skip_line(p); p->pos < p->len; skip_line(p)) {
		const char *s = line_content(p);
		size_t name = strcspn(s, ": {\n");

		if (!name || s[name] != ':' || starts_frame(s))
			break;
	}
	if (reply->status < 300)
		return false;

	const char *body = text_skip_space(here(p)), *end = p->text + p->len;
	size_t len = may_look_ahead(p) ? (size_t)(end - body) : 0;
	const char *next = status_line(body) ? body : text_find(body, len, "\nHTTP/");
	struct assembler assembler = { .reply = reply };

	if (next)
		len = (size_t)(next - body);
	p->wasted += len;
	/* curl -L shows the redirect, then what it led to. */
	if (next && reply->status < 400)
		return false;
	if (*body == '{' && json_extent(body, len))
		len = json_extent(body, len);
	assembler_feed(&assembler, body, len);
	assembler_finish(&assembler);
	p->pos = (size_t)(body - p->text) + len;
	return true;
}

bool paste_next(struct paste *p, struct reply *reply)
{
	if (!p->found)
		p->found = json_new_array();
	while (!take_found(p, reply)) {
		if (p->pos >= p->len)
			return reply->streamed;

		bool at_line_start = p->pos == 0 || here(p)[-1] == '\n';
		const char *s = at_line_start ? line_content(p) : here(p);

		if (reply->streamed && (status_line(s) || starts_frame(s)))
			return true;
		if (!reply->streamed && !reply->status)
			p->line = line_number(p);
		if (status_line(s)) {
			if (read_response(p, reply))
				return true;
		} else if (at_line_start && starts_frame(s)) {
			read_stream(p, reply);
			if (reply->has_choice || reply->error)
				return true;
			reply_release(reply);
		} else if (opens_object(here(p))) {
			read_object(p);
		} else {
			p->pos++;
		}
	}
	return true;
}

void paste_release(struct paste *p)
{
	cJSON_Delete(p->request);
	cJSON_Delete(p->found);
	p->request = p->found = NULL;
}
