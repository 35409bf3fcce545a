#include "protocol/reply_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "protocol/assembler.h"
#include "protocol/protocol.h"

/* Unbalanced braces make every later one look ahead; this keeps the total linear. */
enum { LOOKAHEAD_PASSES = 16, LOOKAHEAD_SLACK = 1 << 20 };

/* A stream that goes on has its next frame within this many bytes. */
enum { FRAME_GAP_BYTES = 512 };

/* A reply names its choices within this many bytes of any syntax error before them. */
enum { CHOICES_GAP_BYTES = 1024 };

/* A log line has a request's status within this many bytes of its path. */
enum { PATH_GAP_BYTES = 256 };

/* A broken object over this size is skipped whole, and not searched for replies. */
enum { LARGE_OBJECT_BYTES = 1 << 20 };

static const char *here(const struct reply_reader *r)
{
	return r->text + r->pos;
}

static bool may_look_ahead(const struct reply_reader *r)
{
	return r->wasted < LOOKAHEAD_PASSES * r->len + LOOKAHEAD_SLACK;
}

static size_t line_length(struct reply_reader *r)
{
	if (r->line_end <= r->pos) {
		const char *end = memchr(here(r), '\n', r->len - r->pos);

		r->line_end = end ? (size_t)(end - r->text) : r->len;
	}
	return r->line_end - r->pos;
}

static void skip_line(struct reply_reader *r)
{
	r->pos = MIN(r->len, r->pos + line_length(r) + 1);
}

static int line_number(struct reply_reader *r)
{
	for (; r->counted < r->pos; r->counted++)
		r->newlines += r->text[r->counted] == '\n';
	return r->newlines + 1;
}

/* The mistake's offset counts from the position. */
static void note_broken(struct reply_reader *r, struct paste_error mistake, bool amid_words)
{
	if (r->broken_line && (amid_words || !r->broken_amid_words))
		return;
	r->broken_line = line_number(r) + text_line_at(here(r), mistake.offset) - 1;
	r->broken_why = mistake.cause;
	r->broken_remedy = mistake.remedy;
	r->broken_amid_words = amid_words;
}

/* Past indentation, a Markdown quote, or the "< " of curl -v. */
static const char *line_content(const struct reply_reader *r)
{
	const char *s = here(r) + strspn(here(r), " \t>");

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

static bool starts_next(const struct reply *reply, const cJSON *chunk)
{
	const struct protocol *own = protocol_of_frame(chunk);

	return (own && reply->protocol && own != reply->protocol) ||
	       reply_protocol(reply)->starts_next(reply, chunk);
}

/* Does this line open another completion, in a dump of several that lacks their last events? */
static bool restarts_stream(const struct reply *reply, const char *s, size_t len)
{
	const struct protocol *const *opened = protocols;

	while (*opened && !(*opened)->may_open_stream(s, len))
		opened++;
	if (!*opened)
		return false;

	const char *brace = memchr(s, '{', len);
	cJSON *chunk =
		brace ? json_parse(brace, len - (size_t)(brace - s), JSON_LENIENT, NULL) : NULL;
	bool restarts =
		reply->error || (chunk ? starts_next(reply, chunk) : reply_is_finished(reply, 1));

	cJSON_Delete(chunk);
	return restarts;
}

/* Is a line of a stream cut by a line end, such as a terminal adds at its edge? */
static bool is_wrapped(const struct reply_reader *r, const char *frame, const char *line_end)
{
	const char *next = line_end + 1, *end = r->text + r->len;

	while (next < end && *next != '\n' && !text_starts(next, "data:"))
		next += strcspn(next, "\n") + 1;
	return json_extent(frame, (size_t)(MIN(next, end) - frame)) > 0;
}

static bool starts_with_odd_space(const char *s)
{
	struct paste_error mistake;

	pasted_scan_json(s, 1, &mistake);
	return mistake.cause == pasted_odd_space;
}

/* Finds damage that pasting did to a frame, which must not be blamed on the server. */
static struct paste_error paste_damage(const struct reply_reader *r, const char *s, size_t len)
{
	const char *value = s + strlen("data:") + strspn(s + strlen("data:"), " ");
	struct paste_error mistake = { 0 };

	if (*value == '{' || starts_with_odd_space(value))
		pasted_scan_json(value, len - (size_t)(value - s), &mistake);
	if (mistake.by_pasting)
		return (struct paste_error){ 0, mistake.cause, mistake.remedy, true };
	if (mistake.cause && s[len - 1] == '\n' && !json_extent(value, len - (size_t)(value - s)) &&
	    is_wrapped(r, value, s + len - 1))
		return (struct paste_error){ 0, "its lines are wrapped",
			                     "save it to a file with curl -o", true };
	return (struct paste_error){ .cause = mistake.cause };
}

/* False if the stream has been damaged by pasting, and must not be judged. */
static bool read_stream(struct reply_reader *r, struct reply *reply)
{
	struct assembler assembler = { .reply = reply };
	bool more = true, damaged = false;

	for (; more && r->pos < r->len; skip_line(r)) {
		const char *s = line_content(r);
		size_t len = MIN(line_length(r) + 1, r->len - r->pos) - (size_t)(s - here(r));

		if (status_line(s) || restarts_stream(reply, s, len))
			break;

		size_t gap = MIN((size_t)(r->text + r->len - s) - len, FRAME_GAP_BYTES);
		struct paste_error damage = text_starts(s, "data:") ? paste_damage(r, s, len)
		                                                    : (struct paste_error){ 0 };

		if (damage.by_pasting)
			note_broken(r, damage, false);
		damaged |= damage.by_pasting;
		/* A dump that breaks off in a frame gains a line end, or curl's complaint. */
		if (damage.cause && starts_frame(s) &&
		    !json_extent(strchr(s, '{'), len - strcspn(s, "{")) &&
		    !text_find(s + len, gap, "data:"))
			continue;
		more = assembler_feed(&assembler, s, len);
		/* The rest of a stream that is too large is no second reply. */
		more |= reply->ending == ENDING_TOO_LARGE && !text_starts(s, "data: " DONE_EVENT);
	}
	assembler_finish(&assembler);
	return !damaged;
}

/* A stream that has lost its line ends is read object by object. */
static bool opens_stream(struct reply_reader *r, const char *s)
{
	if (!starts_frame(s))
		return text_starts(s, "data:") && starts_with_odd_space(s + strlen("data:"));

	const char *frame = strchr(s, '{');
	size_t len = line_length(r) - (size_t)(frame - here(r));
	const char *after = frame + json_extent(frame, len);

	return !text_starts(after + strspn(after, " "), "data:");
}

static bool is_request(const cJSON *node)
{
	return protocol_is_request(node) &&
	       (request_view(node).history || !json_get(node, "messages"));
}

/* Queues the requests and replies in a tree; logs wrap them in objects of their own. */
static void collect(struct reply_reader *r, cJSON *parent)
{
	/* A request goes first, whichever order a log has them in. */
	for (int first = 1; first >= 0; first--) {
		json_foreach_safe(child, parent) {
			if (first != (cJSON_IsObject(parent) && is_request(child)))
				continue;
			if (protocol_frame_kind(child) || is_request(child))
				json_push(r->found, cJSON_DetachItemViaPointer(parent, child));
			else
				collect(r, child);
		}
	}
}

/* A line end in a key or a finish reason would hide a field, and so change the finding. */
static bool has_wrapped_name(const cJSON *node, const char *finish_key)
{
	json_foreach(child, node) {
		const char *word =
			text_equal(child->string, finish_key) ? child->valuestring : child->string;

		if ((word && strchr(word, '\n')) || has_wrapped_name(child, finish_key))
			return true;
	}
	return false;
}

static cJSON *parse_object(struct reply_reader *r, size_t extent, struct paste_error *mistake)
{
	struct json_error problem = { 0 };
	cJSON *node =
		extent > DOC_MAX_BYTES ? NULL : json_parse(here(r), extent, JSON_LENIENT, &problem);
	const struct protocol *protocol = protocol_of_frame(node);

	if (node &&
	    (line_length(r) >= extent ||
	     !has_wrapped_name(node, (protocol ? protocol : protocol_default())->finish_key)))
		return node;
	if (node)
		*mistake = (struct paste_error){ 0, "its lines are wrapped",
			                         "save it to a file with curl -o" };
	else if (extent > DOC_MAX_BYTES)
		*mistake =
			(struct paste_error){ 0, "it is over 32 MiB", "give one reply to a line" };
	else
		*mistake = pasted_explain_json(here(r), extent, &problem);
	cJSON_Delete(node);
	return NULL;
}

/* Within the object at the position, as far as its end can be told, and at most len bytes. */
static bool names_choices(const struct reply_reader *r, size_t len)
{
	const char *choices = protocol_find_reply_key(here(r), MIN(len, r->len - r->pos), false);
	size_t before = choices ? (size_t)(choices - here(r)) : 0;

	return choices && !text_find(here(r), before, "\n{") && !json_extent(here(r), before);
}

static bool opens_line(const struct reply_reader *r)
{
	const char *s = here(r);

	while (s > r->text && (s[-1] == ' ' || s[-1] == '\t' || s[-1] == '>'))
		s--;
	return s == r->text || s[-1] == '\n';
}

/* Parses the object at the position and steps over it; or steps over its brace. */
static void read_object(struct reply_reader *r)
{
	struct paste_error mistake;
	size_t extent = pasted_scan_json(here(r), r->len - r->pos, &mistake);
	cJSON *node = extent ? parse_object(r, extent, &mistake) : NULL;
	size_t read = extent ? extent : mistake.offset, step = node ? extent : 1;

	if (node) {
		cJSON *holder = json_new_array();

		json_push(holder, node);
		collect(r, holder);
		cJSON_Delete(holder);
	} else if (extent > LARGE_OBJECT_BYTES || mistake.cause == pasted_too_deep) {
		note_broken(r, mistake, false);
		step = extent ? extent : MAX(read, line_length(r));
	} else if (names_choices(r, read + (extent ? 0 : CHOICES_GAP_BYTES))) {
		/* Where one line breaks off, the scan runs on into the next. */
		if (!extent && text_find(here(r), read + 1, "\n{"))
			mistake = (struct paste_error){ 0, "it ends before its last bracket",
				                        "save all of it" };
		note_broken(r, mistake, !opens_line(r) && !mistake.by_pasting);
	}
	r->wasted += node ? 0 : read;
	r->pos += step;
	if (!may_look_ahead(r)) {
		note_broken(r,
		            (struct paste_error){ 0,
		                                  "too many brackets are never closed to read on",
		                                  "give only the lines with replies" },
		            false);
		r->pos = r->len;
	}
}

/* Takes queued requests and replies until one reply is complete. */
static bool take_found(struct reply_reader *r, struct reply *reply)
{
	for (cJSON *node; (node = json_first(r->found));) {
		enum frame_kind kind = protocol_frame_kind(node);
		bool ends_chunks = kind == FRAME_LAST && reply->streamed &&
		                   reply_protocol(reply)->streams_lines;
		bool chunk = kind == FRAME_CHUNK || ends_chunks, request = !kind;

		/* Chunks that were logged without their framing add up to one reply. */
		if (reply->streamed && (!chunk || starts_next(reply, node)))
			return true;
		cJSON_DetachItemViaPointer(r->found, node);
		if (request) {
			cJSON_Delete(r->request);
			r->request = node;
			continue;
		}
		reply_absorb(reply, node);
		cJSON_Delete(node);
		reply->streamed = chunk;
		reply->done |= kind != FRAME_CHUNK;
		if (reply->done)
			return true;
	}
	return false;
}

static bool at_line_start(const struct reply_reader *r)
{
	return r->pos == 0 || here(r)[-1] == '\n';
}

/* Amid other text, a status counts only after the path of a chat request, and a redirect never. */
static int status_here(const struct reply_reader *r)
{
	if (at_line_start(r))
		return status_line(line_content(r));

	int status = status_line(here(r));
	const char *from = here(r);

	while (status && from > r->text && from[-1] != '\n' && here(r) - from < PATH_GAP_BYTES)
		from--;
	return status / 100 != 3 && protocol_named_in(from, (size_t)(here(r) - from)) ? status : 0;
}

/* Does the line have a completion's choices, or open an object that has? */
static bool opens_completion(struct reply_reader *r)
{
	const char *s = line_content(r);
	size_t len = MIN((size_t)(r->text + r->len - s), CHOICES_GAP_BYTES);
	const char *choices = *s == '{' ? protocol_find_reply_key(s, len, true) : NULL;

	return protocol_find_reply_key(here(r), line_length(r), true) ||
	       (choices && !json_extent(s, (size_t)(choices - s)));
}

/* Does this line of a log belong to a later request? */
static bool is_about_another(struct reply_reader *r)
{
	return opens_completion(r) || status_line(line_content(r)) ||
	       text_find(here(r), line_length(r), " \"HTTP/");
}

/* At a status: skips the headers, and takes an error's body, which may be any text. */
static bool read_response(struct reply_reader *r, struct reply *reply, int status)
{
	/* A client's log has the status in quotes; without them it is prose. */
	bool has_head = at_line_start(r), is_prose = !has_head && here(r)[-1] != '"';

	reply->status = status;
	for (skip_line(r); r->pos < r->len; skip_line(r)) {
		const char *s = line_content(r);
		size_t name = strcspn(s, ": {\n");

		if (!name || s[name] != ':' || starts_frame(s) || is_about_another(r))
			break;
	}
	if (reply->status < 300)
		return false;
	r->pos += (size_t)(text_skip_space(here(r)) - here(r));

	const char *body = here(r);
	struct paste_error mistake = { 0 };
	bool is_own = *body == '{' && (has_head || !opens_completion(r));
	size_t extent = is_own ? pasted_scan_json(body, r->len - r->pos, &mistake) : 0;
	struct assembler assembler = { .reply = reply };

	r->pos += extent ? extent : mistake.offset;
	while (!extent && r->pos < r->len && !is_about_another(r))
		skip_line(r);
	if (is_prose && !extent && opens_completion(r)) {
		reply->status = 0;
		return false;
	}
	/* curl -L shows the redirect, then what it led to. */
	if (reply->status < 400 && status_line(text_skip_space(here(r))))
		return false;
	assembler_feed(&assembler, body, (size_t)(here(r) - body));
	assembler_finish(&assembler);
	return true;
}

/* To the next byte at which something may start. */
static void skip_prose(struct reply_reader *r)
{
	if (*here(r) != '\n')
		r->pos += strcspn(here(r) + 1, "\n{H[");
	r->pos++;
}

bool reply_reader_next(struct reply_reader *r, struct reply *reply)
{
	if (!r->found)
		r->found = json_new_array();
	while (!take_found(r, reply)) {
		if (r->pos >= r->len)
			return reply->streamed;

		int status = status_here(r);
		bool is_stream = at_line_start(r) && opens_stream(r, line_content(r));

		/* A first frame that shares its line with a prompt has come as a chunk. */
		if (reply->streamed && (status || (is_stream && reply_is_finished(reply, 1))))
			return true;
		if (!reply->streamed && !reply->status)
			r->line = line_number(r);
		if (status) {
			if (read_response(r, reply, status))
				return true;
		} else if (is_stream) {
			if (read_stream(r, reply) && (reply->has_choice || reply->error))
				return true;
			reply_release(reply);
		} else if (reply->streamed && text_starts(here(r), DONE_EVENT)) {
			reply->done = true;
			return true;
		} else if (pasted_opens_object(here(r))) {
			read_object(r);
		} else {
			skip_prose(r);
		}
	}
	return true;
}

void reply_reader_release(struct reply_reader *r)
{
	cJSON_Delete(r->request);
	cJSON_Delete(r->found);
	r->request = r->found = NULL;
}
