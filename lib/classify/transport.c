/* Errors that the server reports, and replies that never arrive whole. */
#include <string.h>

#include "base/text.h"
#include "classify/detector.h"
#include "input/data.h"

/* An error inside a stream, or pasted without its headers, has its status only in its body. */
static int status_of(const struct reply *reply)
{
	return reply->status >= 300 ? reply->status : reply->error_code;
}

static const char *message_of(const struct reply *reply)
{
	return reply->error ? reply->error : reply->unreadable ? reply->unreadable : "";
}

static bool says(const struct reply *reply, const char *phrases)
{
	return text_mentions(message_of(reply), phrases) ||
	       text_mentions(reply->error_type, phrases);
}

/* The kinds are those of data/server-errors.yaml. */
static bool is_error_of(const struct reply *reply, const char *kind)
{
	const cJSON *phrases = json_get(json_get(data_file("server-errors"), kind), "phrases");

	return data_mentions(phrases, message_of(reply)) ||
	       data_mentions(phrases, reply->error_type);
}

/* Is the complaint about a setting in the request, rather than about the conversation? */
static bool blames_a_setting(const struct reply *reply, const cJSON *request)
{
	if (says(reply,
	         "messages[|messages.|'body', 'messages'|assistant message|input[|'body', 'input'"))
		return false;
	json_foreach(field, cJSON_IsObject(request) ? request : NULL)
		if (strlen(field->string) > 3 &&
		    !text_is_one_of(field->string, "messages tools model stream user stop input "
		                                   "system text thinking think reasoning format") &&
		    strstr(message_of(reply), field->string))
			return true;
	return is_error_of(reply, "field") && !says(reply, "messages");
}

/* Without a time to come back, a 503 is as likely a gateway's word for a crash. */
static bool asks_for_time(const struct reply *reply)
{
	return status_of(reply) == 429 || (reply->status == 503 && reply->retry_after_seconds > 0);
}

static bool is_setup_error(const struct reply *reply, const cJSON *request)
{
	int status = status_of(reply);

	if (status / 100 == 3 || (status >= 401 && status <= 407) || asks_for_time(reply))
		return true;
	if (is_error_of(reply, "setup") ||
	    (says(reply, "model") && says(reply, "not found|does not exist") && status < 500))
		return true;
	return status < 500 && !is_error_of(reply, "request") && blames_a_setting(reply, request);
}

static enum refusal read_error(const struct reply *reply, const cJSON *request)
{
	int status = status_of(reply);
	bool before_any_token = !reply->text_bytes;

	/* This one quotes the model's output, in which any of the other phrases may stand. */
	if (is_error_of(reply, "parse") && !says(reply, "tool call arguments as json"))
		return REFUSAL_PARSE;
	if (is_error_of(reply, "overflow"))
		return REFUSAL_OVERFLOW;
	if (before_any_token && is_setup_error(reply, request))
		return REFUSAL_SETUP;
	if (before_any_token &&
	    (is_error_of(reply, "request") || (status / 100 == 4 && status != 408) ||
	     (!status && says(reply, "invalid_request|badrequest"))))
		return REFUSAL_REQUEST;
	return REFUSAL_OTHER;
}

static bool is_web_page(const struct reply *reply)
{
	return !reply->streamed && reply->status < 300 &&
	       text_mentions(reply->unreadable, "<!doctype html|<html");
}

enum refusal refusal_of(const struct reply *reply, const cJSON *request)
{
	if (reply->ending == ENDING_UNREACHABLE || is_web_page(reply))
		return REFUSAL_SETUP;
	if (reply->error || reply->status >= 300)
		return read_error(reply, request);
	if (reply->unreadable || reply_finish(reply) == FINISH_ERROR ||
	    (reply->ending == ENDING_TOO_LARGE && reply->call_count < REPLY_MAX_CALLS) ||
	    (reply->done && !reply->has_choice))
		return REFUSAL_OTHER;
	return REFUSAL_NONE;
}

bool reply_says_wait(const struct reply *reply)
{
	return refusal_of(reply, NULL) == REFUSAL_SETUP &&
	       !says(reply, "quota|credit|error loading") &&
	       (asks_for_time(reply) || says(reply, "loading|rate limit|rate_limit"));
}

static bool quote_error(const struct subject *s, struct finding *f)
{
	const char *message = message_of(s->reply);
	/* A template error is a page of context with the cause at its end. */
	const char *cause = strstr(message, "Jinja Exception");

	if (s->reply->status < 300)
		return found(f, last_field(s), "the server says: %s", cause ? cause : message);
	return found(f, last_field(s), "HTTP %d%s%s", s->reply->status, *message ? ": " : "",
	             cause ? cause : message);
}

bool detect_context_overflow(const struct subject *s, struct finding *f)
{
	return s->refusal == REFUSAL_OVERFLOW && quote_error(s, f);
}

bool detect_request_rejected(const struct subject *s, struct finding *f)
{
	return s->refusal == REFUSAL_REQUEST && quote_error(s, f);
}

bool detect_server_parse_error(const struct subject *s, struct finding *f)
{
	return s->refusal == REFUSAL_PARSE && quote_error(s, f);
}

bool detect_server_error(const struct subject *s, struct finding *f)
{
	const struct reply *reply = s->reply;

	if (s->refusal != REFUSAL_OTHER)
		return false;
	if (reply->error || reply->status >= 300)
		return quote_error(s, f);
	if (reply->ending == ENDING_TOO_LARGE)
		return found(f, last_field(s),
		             "the reply passed 64 MiB, or 16 MiB of text, without ending");
	if (reply->unreadable)
		return found(f, last_field(s), "the server sent what is no chat completion: %s",
		             reply->unreadable);
	if (!reply->has_choice)
		return found(f, FIELD_NONE, "the stream ended without a single choice");
	return found(f, last_field(s), "the server ended it with %s '%s'", finish_key(s),
	             reply->finish_reason);
}

static const char *detail_of(const struct reply *reply)
{
	return reply->ending_detail ? reply->ending_detail : "";
}

bool detect_hang(const struct subject *s, struct finding *f)
{
	return s->reply->ending == ENDING_TIMEOUT && !s->finished && !s->refusal &&
	       found(f, last_field(s), "no %stext for %s", s->reply->text_bytes ? "new " : "",
	             detail_of(s->reply));
}

bool detect_stream_cut(const struct subject *s, struct finding *f)
{
	const struct reply *reply = s->reply;

	if (s->finished || s->refusal)
		return false;
	if (reply->ending == ENDING_BROKEN)
		return found(f, last_field(s), "the connection broke: %s", detail_of(reply));
	if (reply->ending != ENDING_COMPLETE)
		return false;
	if (reply->streamed)
		return found(f, last_field(s),
		             "the stream ends with neither a finish reason nor %s",
		             reply_protocol(reply)->last_event);
	return found(f, last_field(s), "the body ends before its JSON does");
}

bool detect_setup_error(const struct subject *s, struct finding *f)
{
	if (s->refusal != REFUSAL_SETUP)
		return false;
	if (s->reply->ending == ENDING_UNREACHABLE)
		return found(f, FIELD_NONE, "%s", detail_of(s->reply));
	if (is_web_page(s->reply))
		return found(f, FIELD_NONE, "the reply is a web page, not a chat completion");
	return quote_error(s, f);
}
