#include "protocol/reply_reader.h"

#include "input/literal.h"
#include "protocol/assembler.h"
#include "protocol/client_error.h"
#include "protocol/protocol.h"
#include "protocol/reader_parts.h"

/* A log line has a request's status within this many bytes of its path. */
enum { PATH_GAP_BYTES = 256 };

/* Takes queued requests and replies until one reply is complete. */
static bool take_found(struct reply_reader *r, struct reply *reply)
{
	for (cJSON *node; (node = json_first(r->found));) {
		enum frame_kind kind = protocol_frame_kind(node);
		bool ends_chunks = kind == FRAME_LAST && reply->streamed &&
		                   reply_protocol(reply)->streams_lines;
		/* A last chunk with the counts need not say that it is one. */
		bool adds_usage = reply->streamed && json_array(node, "choices") &&
		                  !json_at(node, "choices.0");
		bool chunk = kind == FRAME_CHUNK || ends_chunks || adds_usage, request = !kind;

		/* Chunks that were logged without their framing add up to one reply. */
		if (reply->streamed && (!chunk || reader_starts_next(reply, node)))
			return true;
		cJSON_DetachItemViaPointer(r->found, node);
		if (request) {
			cJSON_Delete(r->request);
			r->request = node;
			continue;
		}
		r->is_first_frame = !reply->streamed;
		reply_absorb(reply, node);
		cJSON_Delete(node);
		reply->streamed = chunk;
		reply->is_excerpt = r->found_excerpt;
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

/* To the next byte at which something may start: a line, a word or a bracket. */
static void skip_prose(struct reply_reader *r)
{
	const char *s = here(r);

	r->pos += MAX(literal_name_length(s), 1);
	while (*s != '\n' && r->pos < r->len && !is_alpha(*here(r)) && !is_among(*here(r), "\n{["))
		r->pos++;
}

/* False if it only restates the last one, in a chain of Python's exceptions. */
static bool read_client_error(struct reply_reader *r, struct reply *reply)
{
	bool restates = r->error_end &&
	                text_find(r->text + r->error_end, r->pos - r->error_end, "above exception");
	size_t len = client_error_read(here(r), reply);

	r->pos += len;
	r->error_end = r->pos;
	if (restates)
		reply_release(reply);
	return !restates;
}

/* Moves to the SDK's account of a status that it has logged, if that comes before the next. */
static bool find_client_error(struct reply_reader *r)
{
	struct reply_reader ahead = *r;

	for (skip_line(&ahead); ahead.pos < ahead.len; skip_prose(&ahead)) {
		if (at_line_start(&ahead) && is_about_another(&ahead))
			break;
		if (!at_line_start(&ahead) && status_here(&ahead))
			break;
		if (client_error_at(here(&ahead))) {
			r->pos = ahead.pos;
			r->error_end = 0;
			return true;
		}
	}
	return false;
}

/* At a status: skips the headers, and takes an error's body, which may be any text. */
static bool read_response(struct reply_reader *r, struct reply *reply, int status)
{
	/* A client's log has the status in quotes; without them it is prose. */
	bool has_head = at_line_start(r), is_prose = !has_head && here(r)[-1] != '"';

	reply->status = status;
	if (!has_head && status >= 300 && find_client_error(r))
		return read_client_error(r, reply);
	for (skip_line(r); r->pos < r->len; skip_line(r)) {
		const char *s = line_content(r);
		size_t name = strcspn(s, ": {\n");

		if (!name || s[name] != ':' || reader_starts_frame(s) || is_about_another(r))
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

/* At the end of the text. A script that prints one chunk shows nothing of how its stream went. */
static bool end_printed(struct reply_reader *r, struct reply *reply)
{
	bool has_output = reply->text_bytes || reply->call_count;

	if (!reply->streamed || !r->is_first_frame || (has_output && reply_is_finished(reply, 1)))
		return reply->streamed;
	r->broken_line = r->line;
	r->broken_why = "it is only one chunk of a stream";
	r->broken_remedy = "give all of the chunks";
	r->broken_amid_words = false;
	reply_release(reply);
	return false;
}

bool reply_reader_next(struct reply_reader *r, struct reply *reply)
{
	bool is_printed = false;

	if (!r->found)
		r->found = json_new_array();
	while (!take_found(r, reply)) {
		if (r->pos >= r->len)
			return is_printed ? end_printed(r, reply) : reply->streamed;

		int status = status_here(r);
		bool is_stream = at_line_start(r) && reader_opens_stream(r, line_content(r));
		bool is_error = client_error_at(here(r));

		/* A first frame that shares its line with a prompt has come as a chunk. */
		if (reply->streamed &&
		    (status || ((is_stream || is_error) && reply_is_finished(reply, 1))))
			return true;
		if (!reply->streamed && !reply->status)
			r->line = line_number(r);
		if (status) {
			if (read_response(r, reply, status))
				return true;
		} else if (is_stream) {
			if (reader_read_stream(r, reply) && (reply->has_choice || reply->error))
				return true;
			reply_release(reply);
		} else if (reply->streamed && text_starts(here(r), DONE_EVENT)) {
			reply->done = true;
			return true;
		} else if (is_error) {
			if (read_client_error(r, reply))
				return true;
		} else if (reader_opens_printed(here(r))) {
			reader_read_printed(r);
			is_printed |= json_first(r->found) != NULL;
		} else if (pasted_opens_object(here(r))) {
			reader_read_object(r);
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
