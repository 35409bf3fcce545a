#include "classify/recovery.h"

#include <stdlib.h>

#include "base/text.h"
#include "classify/announcement.h"
#include "classify/format.h"
#include "classify/schema.h"
#include "classify/written_call.h"
#include "input/data.h"
#include "protocol/markup.h"
#include "protocol/translate.h"

/* Markup that is held is read anew with each piece while it is short, then after each 16th more. */
enum { SHORT_MARKUP = 256, GROWTH_DIVISOR = 16, LEAD_MAX = 300 };

static enum placement placement_at(const struct recovery_monitor *m)
{
	return m->clear <= m->answer ? PLACED_FIRST
	       : m->clear <= m->line ? PLACED_LINE_START
	                             : PLACED_MID_LINE;
}

static struct written_calls read_calls(const struct recovery_monitor *m, const struct buf *text)
{
	return written_calls_read((struct span){ text->data + m->next, text->len - m->next },
	                          placement_at(m));
}

static void pass_character(struct recovery_monitor *m, const char *text)
{
	char c = text[m->next++];

	if (c == '\n') {
		prose_follow_fence(&m->fence, (struct span){ text + m->line, m->next - m->line });
		m->line = m->next;
		m->in_backticks = false;
	} else if (!is_space(c)) {
		m->clear = m->next;
		m->in_backticks ^= c == '`';
	}
	/* Without a reasoning parser, the answer starts in the middle of the content. */
	if (c == '>' && !m->answer && !m->fence.width && !m->in_backticks &&
	    span_ends((struct span){ text, m->next }, markup_think_end())) {
		m->answer = m->line = m->next;
		m->passed_call = false;
	}
}

/* False if the text from here on may yet be calls that end it. */
static bool pass_markup(struct recovery_monitor *m, const struct buf *text)
{
	size_t held = text->len - m->next;

	if (m->held > SHORT_MARKUP && held < m->held + m->held / GROWTH_DIVISOR)
		return false;

	struct written_calls calls = read_calls(m, text);

	m->held = calls.is_open ? held : 0;
	if (!calls.is_open) {
		/* Whatever follows a broken call may be a part of one of its values. */
		m->gave_up = calls.is_broken && text->data[m->next] != '`';
		m->passed_call |= calls.count > 0;
		if (calls.count)
			m->clear = m->next += calls.length;
		else
			pass_character(m, text->data);
	}
	written_calls_release(&calls);
	return !m->held;
}

size_t recovery_clear_length(struct recovery_monitor *m, const struct buf *text)
{
	while (m->next < text->len && !m->gave_up) {
		if (m->fence.width || m->in_backticks ||
		    !is_among(text->data[m->next], WRITTEN_CALL_STARTS))
			pass_character(m, text->data);
		else if (!pass_markup(m, text))
			break;
	}
	return m->gave_up ? text->len : m->clear;
}

static bool mentions(struct span text, const char *list)
{
	struct buf words = { 0 };

	buf_add(&words, text.text, text.len);
	buf_replace(&words, "’", "'");

	bool found = data_mentions(markup_list(list), words.data);

	buf_release(&words);
	return found;
}

/*
 * Do the last words of the text say that what comes next is only shown? Thinking changes its mind,
 * so only its last line counts.
 */
static bool presents_example(struct span text, bool in_answer)
{
	text = span_trim(text);

	const char *start = text.text + text.len;

	while (start > text.text && (in_answer || start[-1] != '\n') &&
	       text.text + text.len - start < LEAD_MAX)
		start--;
	text = span_from(text, start);
	return mentions(text, "example_words") ||
	       mentions(prose_last_sentence(text), "example_leads");
}

static bool ends_in_colon(struct span text)
{
	return span_ends(text, ":") || span_ends(text, "：");
}

/*
 * A call stands by itself, or after the model's word that it will act. A quotation is led up to.
 * Thinking is shown to nobody, and may be sloppier.
 */
static bool stands_as_call(const struct recovery_monitor *m, const char *text, bool in_answer)
{
	struct span lead = { text + m->answer, m->clear - m->answer }, sentence;
	struct span gap = { text + m->clear, m->next - m->clear };

	if (span_ends(gap, "    ") || span_ends(gap, "\t"))
		return false;
	if (!lead.len)
		return true;
	if (presents_example(lead, in_answer) || (in_answer && announcement_hands_over(lead)))
		return false;
	if (markup_ending("full_stops", lead.text, lead.len))
		return true;

	bool announced = announcement_find(lead, &sentence) >=
	                 (in_answer ? ANNOUNCES_ACTION : ANNOUNCES_MORE);

	if (ends_in_colon(lead))
		return announced;
	if (placement_at(m) == PLACED_MID_LINE || span_ends(lead, "？") ||
	    is_among(lead.text[lead.len - 1], "?,<>[]{}(\"'"))
		return false;
	return announced || (!in_answer && text_find(gap.text, gap.len, "\n\n"));
}

static void add_without_space(struct buf *out, struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!is_space(text.text[i]))
			buf_addc(out, text.text[i]);
}

/* Has the user asked to see a call, or does the model repeat one from a user's or a tool's text? */
static bool is_quotation(const struct written_calls *calls, const cJSON *chat_request)
{
	struct request_view view = request_view(chat_request);
	struct buf given = { 0 }, text = { 0 };
	bool quotes = false;

	message_foreach(m, &view) {
		if (m.role != ROLE_USER && m.role != ROLE_TOOL)
			continue;
		buf_truncate(&text, 0);
		message_add_text(&text, &m);

		struct span words = { buf_str(&text), text.len };

		add_without_space(&given, words);
		quotes = m.role == ROLE_USER && mentions(words, "example_requests");
	}
	for (size_t i = 0; i < calls->count && !quotes; i++) {
		buf_truncate(&text, 0);
		add_without_space(&text, written_call_text(calls, i));
		quotes = strstr(buf_str(&given), buf_str(&text));
	}
	buf_release(&given);
	buf_release(&text);
	return quotes;
}

/* JSON that the request's format asks for is the answer, whatever it looks like. */
static bool wants_json(const cJSON *chat_request)
{
	return format_asked(chat_request).is_json;
}

static bool is_meant(const struct written_calls *calls, const cJSON *request)
{
	cJSON *copy;
	const cJSON *chat = request_as_chat(request, &copy);
	bool meant = !wants_json(chat) && !is_quotation(calls, chat);

	cJSON_Delete(copy);
	return meant;
}

static bool add_call(struct recovery *recovery, const struct written_calls *calls,
                     const cJSON *request)
{
	size_t number = recovery->count;
	struct span name = written_call_name(calls, number);
	struct call *call = PUSH(recovery->calls, recovery->count);

	*call = (struct call){ .index = (int64_t)number };
	buf_add(&call->name, name.text, name.len);

	const cJSON *tool = request_callable_tool(request, call->name.data);
	const cJSON *schema = tool_schema(tool);
	cJSON *arguments = tool ? written_call_arguments(calls, number, schema) : NULL;
	bool fits = arguments && (json_present(schema) ? schema_is_met(schema, arguments)
	                                               : !json_first(arguments));

	if (fits) {
		json_mark_verbatim(arguments);
		json_write(&call->arguments, arguments);
	}
	cJSON_Delete(arguments);
	return fits;
}

/* Did the model end the reply itself, with nothing wrong but a call that was not parsed? */
static bool only_lost_a_call(const struct reply *reply, const cJSON *request)
{
	enum finish finish = reply_finish(reply);
	const char *stop = reply->stop_string;
	struct finding finding;

	if (reply->ending != ENDING_COMPLETE || reply->other_count ||
	    request_view(request).choices > 1 ||
	    (finish != FINISH_STOP && finish != FINISH_CALLS) ||
	    (stop && !markup_starting("end_of_turn", stop, strlen(stop))))
		return false;
	classify(&(struct facts){ reply, request }, &finding);
	return mode_has(finding.mode, TRAIT_CALL_AS_TEXT);
}

/* Are the calls at which the monitor has stopped the reply's last word, and its own? */
static bool end_the_reply(const struct written_calls *calls, const struct recovery_monitor *m,
                          const struct buf *text, const struct reply_parts *parts)
{
	bool in_answer = !text_is_blank(parts->answer.text, parts->answer.len);

	if (*text_skip_space(text->data + m->next + calls->length))
		return false;
	/* In thinking an earlier call is a draft. In an answer, this one may depend on it. */
	if (in_answer && m->passed_call)
		return false;
	if (in_answer && placement_at(m) == PLACED_FIRST &&
	    presents_example(parts->thinking, false))
		return false;
	return stands_as_call(m, text->data, in_answer);
}

bool recovery_find(const struct reply *reply, const cJSON *request, struct recovery *recovery)
{
	bool has_content = !text_is_blank(buf_str(&reply->content), reply->content.len);
	const struct buf *text = has_content ? &reply->content : &reply->reasoning;
	struct recovery_monitor m = { 0 };

	/* The calls are sought where the monitor stops, so that it can never have passed them. */
	*recovery = (struct recovery){ has_content ? FIELD_ANSWER : FIELD_THINKING,
		                       recovery_clear_length(&m, text) };

	struct written_calls calls = m.held ? read_calls(&m, text) : (struct written_calls){ 0 };
	struct reply_parts parts = reply_split(reply, request);
	bool found = calls.count && end_the_reply(&calls, &m, text, &parts) &&
	             (calls.count == 1 || !request_view(request).one_call_only) &&
	             only_lost_a_call(reply, request) && is_meant(&calls, request);

	while (found && recovery->count < calls.count)
		found = add_call(recovery, &calls, request);
	written_calls_release(&calls);
	if (!found)
		recovery_release(recovery);
	return found;
}

/* The words before the first line that opens with markup, or else all of them. */
static struct span words_before_markup(struct span answer)
{
	size_t len = 0;

	answer = span_trim(answer);
	while (len < answer.len && !is_among(answer.text[len], "<{[`")) {
		const char *end = memchr(answer.text + len, '\n', answer.len - len);

		len = end ? (size_t)(end - answer.text) + 1 : answer.len;
	}
	return span_trim((struct span){ answer.text, len });
}

bool recovery_is_only_shown(const struct reply *reply, const cJSON *request)
{
	struct span lead = words_before_markup(reply_split(reply, request).answer), sentence;

	return presents_example(lead, true) || announcement_hands_over(lead) ||
	       (ends_in_colon(lead) && !announcement_find(lead, &sentence)) ||
	       !is_meant(&(struct written_calls){ 0 }, request);
}

void recovery_release(struct recovery *recovery)
{
	for (size_t i = 0; i < recovery->count; i++) {
		buf_release(&recovery->calls[i].name);
		buf_release(&recovery->calls[i].arguments);
	}
	free(recovery->calls);
	*recovery = (struct recovery){ 0 };
}
