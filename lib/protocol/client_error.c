#include "protocol/client_error.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/data.h"
#include "input/literal.h"
#include "protocol/error_frame.h"

#define STATUS_AFTER " (status code: " /* as Ollama's SDK ends its line */

enum { MESSAGE_MAX_BYTES = 4096 };

static const cJSON *known(const char *key)
{
	return json_get(json_get(data_file("pasted"), "errors"), key);
}

/* The length of the list's first phrase that starts s, or 0. */
static size_t phrase_at(const char *s, const cJSON *list)
{
	json_foreach(phrase, list)
		if (text_starts(s, phrase->valuestring))
			return strlen(phrase->valuestring);
	return 0;
}

static int status_at(const char *s)
{
	bool is_status = is_among(*s, "345") && is_digit(s[1]) && is_digit(s[2]) && !is_alnum(s[3]);

	return is_status ? (int)strtol(s, NULL, 10) : 0;
}

static size_t line_length(const char *s)
{
	size_t len = strnlen(s, MESSAGE_MAX_BYTES);
	const char *end = memchr(s, '\n', len);

	return end ? (size_t)(end - s) : len;
}

static int status_after(const char *s)
{
	const char *mark = text_find(s, line_length(s), STATUS_AFTER);

	return mark ? status_at(mark + strlen(STATUS_AFTER)) : 0;
}

/* The entry of the exception that is named at s, before a colon; or NULL. */
static const cJSON *exception_at(const char *s, size_t len)
{
	const char *name = s + len;

	if (!text_starts(name, ": "))
		return NULL;
	while (name > s && name[-1] != '.')
		name--;
	json_foreach(entry, known("exceptions"))
		if (strlen(entry->string) == (size_t)(s + len - name) &&
		    text_starts(name, entry->string))
			return entry;
	return NULL;
}

/* The length of words such as "Error code: ", if a status follows them; or 0. */
static size_t status_lead(const char *s)
{
	size_t len = to_lower(*s) == 'e' ? phrase_at(s, known("statuses")) : 0;

	return len && status_at(s + len) ? len : 0;
}

bool client_error_at(const char *s)
{
	size_t lead = status_lead(s), len = literal_name_length(s);

	/* Any program may say "Error code: 404". */
	if (lead)
		return text_starts(s + lead + 3, " - {") || text_starts(s + lead + 3, ", ");
	if (!exception_at(s, len))
		return false;

	const char *message = s + len + strlen(": ");

	/* As in a script's "except openai.APIError: pass". */
	if (is_among(*message, "# \n") || text_starts(message, "pass\n") || !*message)
		return false;
	/* Node prints no package. Other packages of Python's have such names and statuses too. */
	return phrase_at(s, known("prefixes")) || (status_at(message) && !memchr(s, '.', len)) ||
	       status_lead(message) || status_after(message) || text_starts(message, "litellm.");
}

struct heading {
	const cJSON *exception; /* the first that says something, or NULL */
	int status;
	bool by_litellm;
	bool is_unplaced;    /* it has an APIConnectionError, which may stand for anything */
	bool names_provider; /* as "OllamaException - " does */
};

/* Each layer has put its name or a status before the message. Returns the message. */
static const char *read_heading(const char *s, struct heading *h)
{
	for (;;) {
		size_t lead = status_lead(s), len = literal_name_length(s);
		const cJSON *exception = exception_at(s, len);

		h->by_litellm |= text_starts(s, "litellm.");
		h->is_unplaced |= exception && text_equal(exception->string, "APIConnectionError");
		if (!json_first(h->exception) || json_get(exception, "type"))
			h->exception = exception;
		if (status_at(s + lead)) {
			h->status = status_at(s + lead);
			s += lead + 3;
		} else if (exception || (text_find(s, len, "Exception") && is_among(s[len], ": ") &&
		                         is_among(s[len + 1], " -"))) {
			h->names_provider |= !exception;
			s += len;
		} else {
			return s;
		}
		s += strspn(s, " :,");
		s += text_starts(s, "- ") ? strlen("- ") : 0;
	}
}

/* Absorbs the server's own body, if the message is that. Returns its length, or 0. */
static size_t read_body(const char *s, struct reply *reply)
{
	struct literal body =
		*s == '{' || text_starts(s, "b'{") ? literal_parse(s) : (struct literal){ 0 };
	const char *bytes = cJSON_GetStringValue(body.value);
	cJSON *inner = bytes ? json_parse(bytes, strlen(bytes), JSON_LENIENT, NULL) : NULL;

	error_frame_absorb(reply, error_frame_find(inner ? inner : body.value));
	cJSON_Delete(inner);
	cJSON_Delete(body.value);
	return reply->error ? body.len : 0;
}

/* A template's error opens with a line end, and lasts to a blank line. */
static size_t read_message(const char *s, const cJSON *exception, struct reply *reply)
{
	size_t len = line_length(s), kept;

	while (*s == '\n' && s[len] == '\n' && len < MESSAGE_MAX_BYTES && line_length(s + len + 1))
		len += 1 + line_length(s + len + 1);
	kept = len;
	json_foreach(trailer, known("trailers")) {
		const char *at = text_find(s, kept, trailer->valuestring);

		kept = at ? (size_t)(at - s) : kept;
	}
	text_trim(&s, &kept);
	reply->error = xstrndup(s, kept);
	xreplace(&reply->error_type, json_string_or(exception, "type", ""));
	return len;
}

/* How the transfer ended, if the words are a client's own; otherwise ENDING_COMPLETE. */
static enum ending ending_of(const struct heading *h, const char *words)
{
	bool is_unreached = json_true(h->exception, "unreached");

	if (data_mentions(known("quotes"), words))
		return ENDING_COMPLETE;
	if (json_true(h->exception, "broken") ||
	    ((is_unreached || h->by_litellm) && data_mentions(known("broken"), words)))
		return ENDING_BROKEN;
	if (is_unreached || data_mentions(known("unreached"), words))
		return ENDING_UNREACHABLE;
	if (h->is_unplaced && !h->status && !json_first(h->exception) &&
	    (!h->names_provider ||
	     data_first_match(known("python_faults"), words, line_length(words))))
		return ENDING_UNREACHABLE;
	return ENDING_COMPLETE;
}

/* Turns the error into an ending, if it is a client's account of one. */
static void read_ending(struct heading h, bool has_body, struct reply *reply)
{
	const char *words = reply->error;

	/* With a status or a body the words are the server's, unless a gateway has made them. */
	if (text_starts(words, "litellm.")) {
		h = (struct heading){ 0 };
		words = read_heading(words, &h);
	} else if (has_body || (h.status && !h.by_litellm)) {
		return;
	}

	enum ending ending = ending_of(&h, words);

	if (ending == ENDING_COMPLETE)
		return;
	reply->ending = ending;
	free(reply->ending_detail);
	reply->ending_detail = xasprintf(
		"%s%s", ending == ENDING_BROKEN ? "" : "the client got no reply: ", reply->error);
	if (ending == ENDING_BROKEN) {
		xreplace(&reply->error, NULL);
		reply->status = 0;
	}
}

size_t client_error_read(const char *s, struct reply *reply)
{
	struct heading h = { 0 };
	const char *message = read_heading(s, &h), *finish = json_string(h.exception, "finish");

	if (finish) {
		xreplace(&reply->finish_reason, finish);
		reply->has_choice = reply->done = true;
		return (size_t)(message - s) + line_length(message);
	}
	xreplace(&reply->error, NULL);

	size_t len = read_body(message, reply);
	bool has_body = len > 0;

	if (!has_body) {
		len = read_message(message, h.exception, reply);
		h.status = h.status ? h.status : status_after(message);
	}
	if (h.status)
		reply->status = h.status;
	if (!reply->error_code)
		reply->error_code = (int)json_integer(h.exception, "code", 0);
	read_ending(h, has_body, reply);
	return (size_t)(message - s) + len;
}
