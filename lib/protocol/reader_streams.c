/* The reply reader: event streams. */
#include "protocol/assembler.h"
#include "protocol/protocol.h"
#include "protocol/reader_parts.h"

/* A stream that goes on has its next frame within this many bytes. */
enum { FRAME_GAP_BYTES = 512 };

bool reader_starts_frame(const char *s)
{
	if (!text_starts(s, "data:") && !text_starts(s, "error:"))
		return false;
	s = strchr(s, ':') + 1;
	s += strspn(s, " ");
	return text_starts(s, "{\"") || text_starts(s, "{ \"") || text_starts(s, "{\n");
}

bool reader_starts_next(const struct reply *reply, const cJSON *chunk)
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
	bool restarts = reply->error ||
	                (chunk ? reader_starts_next(reply, chunk) : reply_is_finished(reply, 1));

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

bool reader_read_stream(struct reply_reader *r, struct reply *reply)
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
		if (damage.cause && reader_starts_frame(s) &&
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

bool reader_opens_stream(struct reply_reader *r, const char *s)
{
	if (!reader_starts_frame(s))
		return text_starts(s, "data:") && starts_with_odd_space(s + strlen("data:"));

	const char *frame = strchr(s, '{');
	size_t len = line_length(r) - (size_t)(frame - here(r));
	const char *after = frame + json_extent(frame, len);

	return !text_starts(after + strspn(after, " "), "data:");
}
