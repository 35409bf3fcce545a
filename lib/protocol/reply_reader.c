#include "protocol/reply_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "protocol/assembler.h"

/* Unbalanced braces make every later one look ahead; this keeps the total linear. */
enum { LOOKAHEAD_PASSES = 16, LOOKAHEAD_SLACK = 1 << 20 };

/* A stream that goes on has its next frame within this many bytes. */
enum { FRAME_GAP_BYTES = 512 };

/* A reply names its choices within this many bytes of any slip before them. */
enum { CHOICES_GAP_BYTES = 1024 };

/* A log line has a request's status within this many bytes of its path. */
enum { PATH_GAP_BYTES = 256 };

/* Nothing so large is prose, so if it is broken, no reply is sought inside it. */
enum { LARGE_OBJECT_BYTES = 1 << 20 };

static const char *here(const struct reply_reader *p)
{
	return p->text + p->pos;
}

static bool may_look_ahead(const struct reply_reader *p)
{
	return p->wasted < LOOKAHEAD_PASSES * p->len + LOOKAHEAD_SLACK;
}

static size_t line_length(struct reply_reader *p)
{
	if (p->line_end <= p->pos) {
		const char *end = memchr(here(p), '\n', p->len - p->pos);

		p->line_end = end ? (size_t)(end - p->text) : p->len;
	}
	return p->line_end - p->pos;
}

static void skip_line(struct reply_reader *p)
{
	p->pos = MIN(p->len, p->pos + line_length(p) + 1);
}

static int line_number(struct reply_reader *p)
{
	for (; p->counted < p->pos; p->counted++)
		p->newlines += p->text[p->counted] == '\n';
	return p->newlines + 1;
}

/* The slip's offset counts from the position. */
static void note_broken(struct reply_reader *p, struct paste_error mistake, bool amid_words)
{
	if (p->broken_line && (amid_words || !p->broken_amid_words))
		return;
	p->broken_line = line_number(p) + text_line_at(here(p), mistake.offset) - 1;
	p->broken_why = mistake.cause;
	p->broken_remedy = mistake.remedy;
	p->broken_amid_words = amid_words;
}

/* Past indentation, a Markdown quote, or the "< " of curl -v. */
static const char *line_content(const struct reply_reader *p)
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
	if (!text_find(s, len, "\"role\"") || text_find(s, len, "\"usage\""))
		return false;

	const char *brace = memchr(s, '{', len);
	cJSON *chunk =
		brace ? json_parse(brace, len - (size_t)(brace - s), JSON_LENIENT, NULL) : NULL;
	bool restarts = reply->error ||
	                (chunk ? reply_precedes(reply, chunk) : reply_is_finished(reply, 1));

	cJSON_Delete(chunk);
	return restarts;
}

/* Is a line of a stream cut by a line end, such as a terminal adds at its edge? */
static bool is_wrapped(const struct reply_reader *p, const char *frame, const char *line_end)
{
	const char *next = line_end + 1, *end = p->text + p->len;

	while (next < end && *next != '\n' && !text_starts(next, "data:"))
		next += strcspn(next, "\n") + 1;
	return json_extent(frame, (size_t)(MIN(next, end) - frame)) > 0;
}

/* What pasting did to a frame would pass for the server's doing. */
static struct paste_error harm_to_frame(const struct reply_reader *p, const char *s, size_t len)
{
	const char *value = s + strlen("data:") + strspn(s + strlen("data:"), " ");
	struct paste_error mistake = { 0 };

	if (pasted_space(value) || *value == '{')
		pasted_scan_json(value, len - (size_t)(value - s), &mistake);
	if (mistake.by_pasting)
		return (struct paste_error){ 0, mistake.cause, mistake.remedy, true };
	if (mistake.cause && s[len - 1] == '\n' && !json_extent(value, len - (size_t)(value - s)) &&
	    is_wrapped(p, value, s + len - 1))
		return (struct paste_error){ 0, "its lines are wrapped",
			                     "save it to a file with curl -o", true };
	return (struct paste_error){ .cause = mistake.cause };
}

/* False if the stream has been harmed, and must not be judged. */
static bool read_stream(struct reply_reader *p, struct reply *reply)
{
	struct assembler assembler = { .reply = reply };
	bool more = true, harmed = false;

	for (; more && p->pos < p->len; skip_line(p)) {
		const char *s = line_content(p);
		size_t len = MIN(line_length(p) + 1, p->len - p->pos) - (size_t)(s - here(p));

		if (status_line(s) || restarts_stream(reply, s, len))
			break;

		size_t gap = MIN((size_t)(p->text + p->len - s) - len, FRAME_GAP_BYTES);
		struct paste_error harm = text_starts(s, "data:") ? harm_to_frame(p, s, len)
		                                                  : (struct paste_error){ 0 };

		if (harm.by_pasting)
			note_broken(p, harm, false);
		harmed |= harm.by_pasting;
		/* A dump that breaks off in a frame gains a line end, or curl's complaint. */
		if (harm.cause && starts_frame(s) &&
		    !json_extent(strchr(s, '{'), len - strcspn(s, "{")) &&
		    !text_find(s + len, gap, "data:"))
			continue;
		more = assembler_feed(&assembler, s, len);
		/* The rest of a stream that is too large is no second reply. */
		more |= reply->ending == ENDING_TOO_LARGE && !text_starts(s, "data: [DONE]");
	}
	assembler_finish(&assembler);
	return !harmed;
}

/* A stream that has lost its line ends is read object by object. */
static bool opens_stream(struct reply_reader *p, const char *s)
{
	if (!starts_frame(s))
		return text_starts(s, "data:") && pasted_space(s + strlen("data:"));

	const char *frame = strchr(s, '{');
	size_t len = line_length(p) - (size_t)(frame - here(p));
	const char *after = frame + json_extent(frame, len);

	return !text_starts(after + strspn(after, " "), "data:");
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

static bool is_wanted(const cJSON *node)
{
	return is_reply(node) || json_array(node, "messages");
}

/* Queues the requests and replies in a tree; logs wrap them in objects of their own. */
static void collect(struct reply_reader *p, cJSON *parent)
{
	/* A request goes first, whichever order a log has them in. */
	for (int first = 1; first >= 0; first--) {
		for (cJSON *child = parent->child, *next; child; child = next) {
			next = child->next;
			if (first != (cJSON_IsObject(parent) && json_array(child, "messages")))
				continue;
			if (is_wanted(child))
				json_push(p->found, cJSON_DetachItemViaPointer(parent, child));
			else
				collect(p, child);
		}
	}
}

/* A line end in a key or a finish reason would hide a field, and so change the finding. */
static bool has_wrapped_name(const cJSON *node)
{
	json_foreach(child, node) {
		const char *word = text_equal(child->string, "finish_reason") ? child->valuestring
		                                                              : child->string;

		if ((word && strchr(word, '\n')) || has_wrapped_name(child))
			return true;
	}
	return false;
}

static cJSON *parse_object(struct reply_reader *p, size_t extent, struct paste_error *mistake)
{
	struct json_error problem = { 0 };
	cJSON *node =
		extent > DOC_MAX_BYTES ? NULL : json_parse(here(p), extent, JSON_LENIENT, &problem);

	if (node && (line_length(p) >= extent || !has_wrapped_name(node)))
		return node;
	if (node)
		*mistake = (struct paste_error){ 0, "its lines are wrapped",
			                         "save it to a file with curl -o" };
	else if (extent > DOC_MAX_BYTES)
		*mistake =
			(struct paste_error){ 0, "it is over 32 MiB", "give one reply to a line" };
	else
		*mistake = pasted_explain_json(here(p), extent, &problem);
	cJSON_Delete(node);
	return NULL;
}

/* Within the object at the position, as far as its end can be told, and at most len bytes. */
static bool names_choices(const struct reply_reader *p, size_t len)
{
	const char *choices = text_find(here(p), MIN(len, p->len - p->pos), "choices");
	size_t before = choices ? (size_t)(choices - here(p)) : 0;

	return choices && !text_find(here(p), before, "\n{") && !json_extent(here(p), before);
}

static bool opens_line(const struct reply_reader *p)
{
	const char *s = here(p);

	while (s > p->text && (s[-1] == ' ' || s[-1] == '\t' || s[-1] == '>'))
		s--;
	return s == p->text || s[-1] == '\n';
}

/* Parses the object at the position and steps over it; or steps over its brace. */
static void read_object(struct reply_reader *p)
{
	struct paste_error mistake;
	size_t extent = pasted_scan_json(here(p), p->len - p->pos, &mistake);
	cJSON *node = extent ? parse_object(p, extent, &mistake) : NULL;
	size_t read = extent ? extent : mistake.offset, step = node ? extent : 1;

	if (node) {
		cJSON *holder = json_new_array();

		json_push(holder, node);
		collect(p, holder);
		cJSON_Delete(holder);
	} else if (extent > LARGE_OBJECT_BYTES || mistake.cause == slip_too_deep) {
		note_broken(p, mistake, false);
		step = extent ? extent : MAX(read, line_length(p));
	} else if (names_choices(p, read + (extent ? 0 : CHOICES_GAP_BYTES))) {
		/* Where one line breaks off, the scan runs on into the next. */
		if (!extent && text_find(here(p), read + 1, "\n{"))
			mistake = (struct paste_error){ 0, "it ends before its last bracket",
				                        "save all of it" };
		note_broken(p, mistake, !opens_line(p) && !mistake.by_pasting);
	}
	p->wasted += node ? 0 : read;
	p->pos += step;
	if (!may_look_ahead(p)) {
		note_broken(p,
		            (struct paste_error){ 0,
		                                  "too many brackets are never closed to read on",
		                                  "give only the lines with replies" },
		            false);
		p->pos = p->len;
	}
}

/* Or an object that has been spoilt, of which read_object() will tell. */
static bool opens_object(const char *s)
{
	if (*s != '{')
		return false;
	s = pasted_skip_space(s + 1);
	return *s == '"' || *s == '\'' || *s == '\033' || pasted_quote(s) ||
	       text_starts(s - 1, "\n>");
}

/* Takes queued requests and replies until one reply is complete. */
static bool take_found(struct reply_reader *p, struct reply *reply)
{
	for (cJSON *node; (node = json_first(p->found));) {
		bool chunk = is_chunk(node), request = !is_reply(node);

		/* Chunks that were logged without their framing add up to one reply. */
		if (reply->streamed && (!chunk || reply_precedes(reply, node)))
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

static bool at_line_start(const struct reply_reader *p)
{
	return p->pos == 0 || here(p)[-1] == '\n';
}

/* Amid other text, a status counts only after the path of a chat request. A redirect is followed.
 */
static int status_here(const struct reply_reader *p)
{
	if (at_line_start(p))
		return status_line(line_content(p));

	int status = status_line(here(p));
	const char *from = here(p);

	while (status && from > p->text && from[-1] != '\n' && here(p) - from < PATH_GAP_BYTES)
		from--;
	return status / 100 != 3 && text_find(from, (size_t)(here(p) - from), "/chat/completions")
	               ? status
	               : 0;
}

/* Does the line have a completion's choices, or open an object that has? */
static bool opens_completion(struct reply_reader *p)
{
	const char *s = line_content(p);
	size_t len = MIN((size_t)(p->text + p->len - s), CHOICES_GAP_BYTES);
	const char *choices = *s == '{' ? text_find(s, len, "\"choices\"") : NULL;

	return text_find(here(p), line_length(p), "\"choices\"") ||
	       (choices && !json_extent(s, (size_t)(choices - s)));
}

/* In a log, what follows a status line is soon about another request. */
static bool is_about_another(struct reply_reader *p)
{
	return opens_completion(p) || status_line(line_content(p)) ||
	       text_find(here(p), line_length(p), " \"HTTP/");
}

/* At a status: skips the headers, and takes an error's body, which may be any text. */
static bool read_response(struct reply_reader *p, struct reply *reply, int status)
{
	/* A client's log has the status in quotes; without them it is someone's remark. */
	bool has_head = at_line_start(p), is_remark = !has_head && here(p)[-1] != '"';

	reply->status = status;
	for (skip_line(p); p->pos < p->len; skip_line(p)) {
		const char *s = line_content(p);
		size_t name = strcspn(s, ": {\n");

		if (!name || s[name] != ':' || starts_frame(s) || is_about_another(p))
			break;
	}
	if (reply->status < 300)
		return false;
	p->pos += (size_t)(text_skip_space(here(p)) - here(p));

	const char *body = here(p);
	struct paste_error mistake = { 0 };
	bool is_own = *body == '{' && (has_head || !opens_completion(p));
	size_t extent = is_own ? pasted_scan_json(body, p->len - p->pos, &mistake) : 0;
	struct assembler assembler = { .reply = reply };

	p->pos += extent ? extent : mistake.offset;
	while (!extent && p->pos < p->len && !is_about_another(p))
		skip_line(p);
	if (is_remark && !extent && opens_completion(p)) {
		reply->status = 0;
		return false;
	}
	/* curl -L shows the redirect, then what it led to. */
	if (reply->status < 400 && status_line(text_skip_space(here(p))))
		return false;
	assembler_feed(&assembler, body, (size_t)(here(p) - body));
	assembler_finish(&assembler);
	return true;
}

/* To the next byte at which something may start. */
static void skip_prose(struct reply_reader *p)
{
	if (*here(p) != '\n')
		p->pos += strcspn(here(p) + 1, "\n{H[");
	p->pos++;
}

bool reply_reader_next(struct reply_reader *p, struct reply *reply)
{
	if (!p->found)
		p->found = json_new_array();
	while (!take_found(p, reply)) {
		if (p->pos >= p->len)
			return reply->streamed;

		int status = status_here(p);
		bool is_stream = at_line_start(p) && opens_stream(p, line_content(p));

		/* A stream's first frame may share its line with a prompt, and so come as a chunk.
		 */
		if (reply->streamed && (status || (is_stream && reply_is_finished(reply, 1))))
			return true;
		if (!reply->streamed && !reply->status)
			p->line = line_number(p);
		if (status) {
			if (read_response(p, reply, status))
				return true;
		} else if (is_stream) {
			if (read_stream(p, reply) && (reply->has_choice || reply->error))
				return true;
			reply_release(reply);
		} else if (reply->streamed && text_starts(here(p), "[DONE]")) {
			reply->done = true;
			return true;
		} else if (opens_object(here(p))) {
			read_object(p);
		} else {
			skip_prose(p);
		}
	}
	return true;
}

void reply_reader_release(struct reply_reader *p)
{
	cJSON_Delete(p->request);
	cJSON_Delete(p->found);
	p->request = p->found = NULL;
}
