/* Garbage, loops and word salad: which text of a reply goes to degeneration.h, and when. */
#include "base/text.h"
#include "classify/detector.h"

/* A file may well repeat itself, so a call that still grows has this many bytes to end in. */
enum { CALL_PATIENCE = 24576 };

typedef bool degeneration_finder(const char *text, size_t len, enum text_end end,
                                 struct degeneration *out);

static enum text_end how_it_ends(const struct subject *s, enum field field)
{
	/* A field that another follows did end, so it needs as much evidence as a stream. */
	if (field < last_field(s))
		return TEXT_STREAMING;
	if (s->at_cap)
		return TEXT_CUT;
	return s->reply->finish_reason || s->reply->is_excerpt ||
	                       s->reply->ending == ENDING_CUT_SHORT
	               ? TEXT_FINISHED
	               : TEXT_DROPPED;
}

static bool is_closed(const struct buf *arguments)
{
	return json_extent(buf_str(arguments), arguments->len);
}

static bool has_closed_call(const struct subject *s)
{
	return s->called && s->stopped &&
	       is_closed(&s->reply->calls[s->reply->call_count - 1].arguments);
}

/* Arguments that the model closed by itself may repeat at will, so they go to `find_closed`. */
static bool search(const struct subject *s, struct finding *f, degeneration_finder *find,
                   degeneration_finder *find_closed)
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
	bool closed = has_closed_call(s);

	find = closed ? find_closed : find;
	return find &&
	       find(buf_str(arguments), arguments->len,
	            closed ? TEXT_STREAMING : how_it_ends(s, FIELD_CALL), &hit) &&
	       found(f, FIELD_CALL, "%s", hit.evidence);
}

/* The rules name a failure more surely, so they have their say on whatever the texture shows. */
struct finding junk_of(const struct subject *s)
{
	enum field field = last_field(s);
	struct span text = field_text(s, field);
	struct finding f = { .mode = MODE_OK };
	struct degeneration hit;

	/* A parser that gives up on junk quotes it, and without a stream that is all there is. */
	bool is_quoted = s->refusal == REFUSAL_PARSE && !field && s->reply->error;

	if (is_quoted)
		text = (struct span){ s->reply->error, strlen(s->reply->error) };
	if (has_closed_call(s) || junk_find(text.text, text.len, &hit) == MODE_OK)
		return f;
	f.mode = degeneration_find(text.text, text.len, how_it_ends(s, field), &hit);
	found(&f, field, "%s%s", is_quoted ? "in what the server's error quotes, " : "",
	      hit.evidence);
	return f;
}

static bool is_junk(const struct subject *s, struct finding *f)
{
	return s->junk.mode == f->mode && found(f, s->junk.where, "%s", s->junk.evidence);
}

bool detect_garbage(const struct subject *s, struct finding *f)
{
	if (search(s, f, garbage_find, soup_find) || is_junk(s, f))
		return true;
	if (text_equal(s->reply->stop_string, "NaN happened"))
		return found(f, last_field(s), "the server reports 'NaN happened'");
	return s->reply->null_logprob &&
	       found(f, last_field(s), "a token's log-probability is not a number");
}

bool detect_loop(const struct subject *s, struct finding *f)
{
	return search(s, f, loop_find, NULL) || is_junk(s, f) ||
	       (s->finish == FINISH_REPETITION &&
	        found(f, last_field(s), "the server's own repetition detector ended it"));
}

bool detect_word_salad(const struct subject *s, struct finding *f)
{
	return search(s, f, salad_find, salad_find) || is_junk(s, f);
}

static bool is_hopeless(const struct buf *field, bool in_call)
{
	struct degeneration hit;
	bool failed = garbage_find(field->data, field->len, TEXT_STREAMING, &hit) ||
	              salad_find(field->data, field->len, TEXT_STREAMING, &hit) ||
	              (loop_find(field->data, field->len, TEXT_STREAMING, &hit) &&
	               (!in_call || field->len - hit.start >= CALL_PATIENCE));

	return failed && !(in_call && is_closed(field));
}

/* A piece can bring both the end of a loop and its way out, so look again at the whole. */
static bool has_degenerated(struct degeneration_monitor *monitor, const struct buf *field,
                            bool in_call)
{
	if (!field->len || !degeneration_monitor_feed(monitor, field->data, field->len))
		return false;
	monitor->degenerated = is_hopeless(field, in_call);
	return monitor->degenerated;
}

bool stream_monitor_sees_degeneration(struct stream_monitor *monitor, const struct reply *reply)
{
	if (monitor->call_count != reply->call_count)
		monitor->arguments = (struct degeneration_monitor){ 0 };
	monitor->call_count = reply->call_count;
	return has_degenerated(&monitor->reasoning, &reply->reasoning, false) ||
	       has_degenerated(&monitor->content, &reply->content, false) ||
	       (reply->call_count &&
	        has_degenerated(&monitor->arguments, &reply->calls[reply->call_count - 1].arguments,
	                        true));
}
