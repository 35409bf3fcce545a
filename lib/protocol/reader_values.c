/* The reply reader: JSON, and values as Python and Node print them. */
#include "input/data.h"
#include "input/doc.h"
#include "input/literal.h"
#include "input/source_code.h"
#include "protocol/protocol.h"
#include "protocol/reader_parts.h"
#include "protocol/reply_part.h"

/* Unbalanced braces make every later one look ahead; this keeps the total linear. */
enum { LOOKAHEAD_PASSES = 16, LOOKAHEAD_SLACK = 1 << 20 };

/* A broken object over this size is skipped whole, and not searched for replies. */
enum { LARGE_OBJECT_BYTES = 1 << 20 };

/* A call's bracket is looked for within this many bytes before an argument. */
enum { ARGUMENTS_BYTES = 128 };

/* The state of a LangGraph has messages too, and those hold its replies. */
static bool is_request(const cJSON *node)
{
	return protocol_is_request(node) &&
	       (request_view(node).history || !json_get(node, "messages")) &&
	       !is_langchain_message(json_at(node, "messages.0"));
}

/* Forms and options have choices too. */
static bool is_frame(const cJSON *node)
{
	const cJSON *choice = json_at(node, "choices.0");

	return protocol_frame_kind(node) &&
	       (!choice || json_get(choice, "message") || json_get(choice, "delta") ||
	        json_get(choice, "finish_reason") || json_get(choice, "index") ||
	        json_get(node, "object") || json_get(node, "usage"));
}

/* The frame for a choice or a message of LangChain's, unless it may be a broken reply's; or NULL.
 */
static cJSON *complete_part(struct reply_reader *r, const cJSON *node)
{
	if (r->pos < r->broken_end || (r->broken_line && !r->broken_amid_words))
		return NULL;

	cJSON *frame = reply_from_langchain(node, r->within_chunks);

	if (!frame)
		return reply_from_choice(node);
	r->within_chunks = !json_present(json_at(frame, "choices.0.finish_reason"));
	return frame;
}

/* Queues the requests and replies in a tree; logs wrap them in objects of their own. */
static void collect(struct reply_reader *r, cJSON *parent)
{
	/* A request goes first, whichever order a log has them in. */
	for (int first = 1; first >= 0; first--) {
		json_foreach_safe(child, parent) {
			cJSON *frame;

			/* OpenAI's stream helpers repeat all of the reply so far with each chunk.
			 */
			if (first != (cJSON_IsObject(parent) && is_request(child)) ||
			    text_equal(child->string, "snapshot"))
				continue;
			if (is_frame(child) || is_request(child))
				json_push(r->found, cJSON_DetachItemViaPointer(parent, child));
			else if ((frame = complete_part(r, child)))
				json_push(r->found, frame);
			else
				collect(r, child);
		}
	}
}

/* Does the text before the position end in this, but for white space? */
static bool follows(const struct reply_reader *r, const char *end)
{
	size_t pos = r->pos, len = strlen(end);

	while (pos && is_space(r->text[pos - 1]))
		pos--;
	return pos >= len && text_starts(r->text + pos - len, end);
}

static bool stands_as_code(const struct reply_reader *r)
{
	return follows(r, "(") || follows(r, " =") || follows(r, "return");
}

/* Back from s, over any of these bytes. */
static const char *back_over(const struct reply_reader *r, const char *s, const char *bytes)
{
	while (s > r->text && is_among(s[-1], bytes))
		s--;
	return s;
}

static bool is_later_argument(const struct reply_reader *r)
{
	const char *s = here(r);

	if (!follows(r, ","))
		return false;
	while (s > r->text && here(r) - s < ARGUMENTS_BYTES && !is_among(s[-1], "()\n"))
		s--;
	return s > r->text && s[-1] == '(';
}

/* Is the value, or a list that holds it, assigned or passed? A log's "reply=" follows words. */
static bool is_in_statement(const struct reply_reader *r)
{
	const char *s = back_over(r, here(r), " \t\r\n[,");

	if (s == r->text)
		return false;
	if (s == r->text + r->code_end)
		return memchr(s, ',', (size_t)(here(r) - s)) != NULL;
	if (s[-1] != '=')
		return s[-1] == '(' || follows(r, "yield") || is_later_argument(r);
	for (s--; s > r->text && (is_alnum(s[-1]) || s[-1] == '_');)
		s--;
	s = back_over(r, s, " \t");
	return s == r->text || is_among(s[-1], "\n(,") || follows(r, "[");
}

static bool is_scripts_own(struct reply_reader *r)
{
	if (!stands_as_code(r) && !is_in_statement(r))
		return false;
	if (!r->is_script)
		r->is_script = source_language(r->text, r->len) ? 1 : -1;
	return r->is_script > 0;
}

/* A script may build a reply, and any program an error. Notes where such a value ends. */
static bool is_code(struct reply_reader *r, const cJSON *value, size_t len)
{
	if (is_request(value))
		return false;
	if (!is_scripts_own(r))
		return json_get(value, "error") && stands_as_code(r) && !follows(r, " =");
	r->code_end = r->pos + len;
	return true;
}

/* One in a list or in code is part of a conversation. After a reply, it only repeats that. */
static bool may_be_bare_message(const struct reply_reader *r)
{
	return !r->has_frames && !r->broken_line && r->pos >= r->broken_end && !follows(r, ",") &&
	       !follows(r, "[") && !stands_as_code(r) &&
	       !text_find(here(r), literal_name_length(here(r)), "Delta");
}

/* Takes ownership of the value at the position, and says whether it held anything. */
static bool take_value(struct reply_reader *r, cJSON *value)
{
	cJSON *holder = json_new_array();
	cJSON *message = may_be_bare_message(r) ? reply_from_message(value) : NULL;

	json_push(holder, value);
	collect(r, holder);
	r->has_frames |= protocol_frame_kind(json_last(r->found)) != FRAME_NONE;
	r->found_excerpt = message && !json_first(r->found);
	if (r->found_excerpt)
		json_push(r->found, message);
	else
		cJSON_Delete(message);
	cJSON_Delete(holder);
	return json_first(r->found);
}

/* Moves on, having read some bytes to no purpose. */
static void advance(struct reply_reader *r, size_t step, size_t wasted)
{
	r->pos += step;
	r->wasted += wasted;
	if (r->wasted < LOOKAHEAD_PASSES * r->len + LOOKAHEAD_SLACK)
		return;
	note_broken(r,
	            (struct paste_error){ 0, "too many brackets are never closed to read on",
	                                  "give only the lines with replies" },
	            false);
	r->pos = r->len;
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

void reader_read_object(struct reply_reader *r)
{
	struct paste_error mistake;
	size_t extent = pasted_scan_json(here(r), r->len - r->pos, &mistake);
	cJSON *node = extent ? parse_object(r, extent, &mistake) : NULL;
	size_t read = extent ? extent : mistake.offset, step = node ? extent : 1;

	/* Python's None and True are not JSON. */
	if (!node && is_scripts_own(r)) {
		reader_read_printed(r);
		return;
	}
	if (node && is_code(r, node, extent)) {
		cJSON_Delete(node);
	} else if (node) {
		take_value(r, node);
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
	if (!node)
		r->broken_end = MAX(r->broken_end, r->pos + read);
	advance(r, step, node ? 0 : read);
}

bool reader_opens_printed(const char *s)
{
	/* The fields that pydantic prints first for a reply, a choice or a message. */
	static const char *const rows[] = { "id=", "model=", "content=", "role=",
		                            "finish_reason=" };

	if (*s == '{') {
		s = text_skip_space(s + 1);
		return *s == '\'' || text_starts(s, "│") ||
		       (literal_name_length(s) && s[literal_name_length(s)] == ':');
	}
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (*s == *rows[i] && text_starts(s, rows[i]))
			return is_among(s[strlen(rows[i])], "'\"[N");
	return *s >= 'A' && *s <= 'Z' && s[literal_name_length(s)] == '(';
}

static bool names_reply(const char *s, size_t len)
{
	json_foreach(sign, json_get(data_file("pasted"), "printed_replies"))
		if (text_find(s, len, sign->valuestring))
			return true;
	return false;
}

void reader_read_printed(struct reply_reader *r)
{
	struct literal printed = literal_parse(here(r));
	size_t word = MAX(literal_name_length(here(r)), 1), step = printed.len;

	if (is_code(r, printed.value, printed.len)) {
		cJSON_Delete(printed.value);
	} else if (!printed.value) {
		if (names_reply(here(r), printed.len))
			note_broken(r, printed.mistake, !opens_line(r));
		r->broken_end = MAX(r->broken_end, r->pos + printed.len);
		step = word;
	} else if (!take_value(r, printed.value) && *here(r) != '{') {
		step = word; /* an exception's arguments may hold its error line */
	}
	advance(r, MAX(step, word), step < printed.len ? printed.len : 0);
}
