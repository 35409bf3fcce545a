/* Garbage, loops and word salad: which text of a reply goes to degeneration.h, and when. */
#include "base/text.h"
#include "classify/detector.h"

typedef bool degeneration_finder(const char *text, size_t len, enum text_end end,
                                 struct degeneration *out);

static enum text_end how_it_ends(const struct subject *s, enum field field)
{
	/* A field that another follows did end, so it needs as much evidence as a stream. */
	if (field < last_field(s))
		return TEXT_STREAMING;
	return s->reply->finish_reason || s->reply->is_excerpt ||
	                       s->reply->ending == ENDING_CUT_SHORT
	               ? TEXT_FINISHED
	               : TEXT_DROPPED;
}

static bool search(const struct subject *s, struct finding *f, degeneration_finder *find)
{
	const struct reply *reply = s->reply;
	enum field content = s->parts.inline_open ? FIELD_THINKING : FIELD_ANSWER;
	struct degeneration hit;

	if (find(buf_str(&reply->reasoning), reply->reasoning.len, how_it_ends(s, FIELD_THINKING),
	         &hit))
		return found(f, FIELD_THINKING, "%s", hit.evidence);
	if (find(buf_str(&reply->content), reply->content.len, how_it_ends(s, content), &hit))
		return found(f, content, "%s", hit.evidence);
	if (!s->called)
		return false;

	const struct buf *arguments = &reply->calls[reply->call_count - 1].arguments;
	/* Arguments that the model closed by itself have ended properly. */
	bool closed = s->stopped && json_extent(buf_str(arguments), arguments->len);

	return find(buf_str(arguments), arguments->len,
	            closed ? TEXT_STREAMING : how_it_ends(s, FIELD_CALL), &hit) &&
	       found(f, FIELD_CALL, "%s", hit.evidence);
}

bool detect_garbage(const struct subject *s, struct finding *f)
{
	if (search(s, f, garbage_find))
		return true;
	if (text_equal(s->reply->stop_string, "NaN happened"))
		return found(f, last_field(s), "the server reports 'NaN happened'");
	return s->reply->null_logprob &&
	       found(f, last_field(s), "a token's log-probability is not a number");
}

bool detect_loop(const struct subject *s, struct finding *f)
{
	return search(s, f, loop_find) ||
	       (s->finish == FINISH_REPETITION &&
	        found(f, last_field(s), "the server's own repetition detector ended it"));
}

bool detect_word_salad(const struct subject *s, struct finding *f)
{
	return search(s, f, salad_find);
}

/* A piece can bring both the end of a loop and its way out, so look again at the whole. */
static bool has_degenerated(struct degeneration_monitor *monitor, const struct buf *field)
{
	static degeneration_finder *const finders[] = { garbage_find, loop_find, salad_find };
	struct degeneration hit;

	if (!field->len || !degeneration_monitor_feed(monitor, field->data, field->len))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(finders); i++)
		if (finders[i](field->data, field->len, TEXT_STREAMING, &hit))
			return true;
	monitor->degenerated = false;
	return false;
}

bool stream_monitor_sees_degeneration(struct stream_monitor *monitor, const struct reply *reply)
{
	if (monitor->call_count != reply->call_count)
		monitor->arguments = (struct degeneration_monitor){ 0 };
	monitor->call_count = reply->call_count;
	return has_degenerated(&monitor->reasoning, &reply->reasoning) ||
	       has_degenerated(&monitor->content, &reply->content) ||
	       (reply->call_count &&
	        has_degenerated(&monitor->arguments,
	                        &reply->calls[reply->call_count - 1].arguments));
}
