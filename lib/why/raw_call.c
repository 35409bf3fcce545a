#include "why/raw_call.h"

#include <string.h>

#include "base/text.h"
#include "classify/classify.h"
#include "protocol/markup.h"
#include "why/tagged_call.h"

#define OPENER "<tool_call>"
#define CLOSER "</tool_call>"

const char *call_markup_start(const char *text)
{
	return markup_find("raw_call_starts", text);
}

bool stands_outside_calls(const char *text, const char *tag)
{
	const char *first = strstr(text, tag), *call = call_markup_start(text);

	if (!first || !call || first < call)
		return first != NULL;

	const char *end = text_find_last(call, strlen(call), CLOSER);

	return end && strstr(end, tag);
}

bool ends_in_call(const char *text, const cJSON *request)
{
	struct reply reply = { .has_choice = true, .done = true };
	struct finding f;

	tagged_calls_strip(&reply.content, text);
	classify(&(struct facts){ &reply, request }, &f);
	reply_release(&reply);
	return (MODE_BIT(f.mode) | f.also) & modes_with(TRAIT_CALL_AS_TEXT);
}

bool call_is_closed(const char *text)
{
	const char *think_end = markup_think_end();
	size_t len = strlen(text);

	/* A call in the thinking may be the last thing before its end. */
	text_trim(&text, &len);
	if (len > strlen(think_end) && text_starts(text + len - strlen(think_end), think_end))
		len -= strlen(think_end);
	text_trim(&text, &len);

	size_t closer = markup_ending("raw_call_ends", text, len);

	if (closer && closer < len)
		return text[len - closer - 1] != '<';
	if (text_mentions(text, "<parameter|<arg_key>"))
		return false;

	/* A call in bare JSON. */
	const char *name = text_find_last(text, len, "\"name\"");

	while (name && name > text && *name != '{')
		name--;
	return name && *name == '{' && json_extent(name, len - (size_t)(name - text));
}

bool breaks_off_in_call(const char *text)
{
	const char *opener = text_find_last(text, strlen(text), OPENER);

	if (opener && !*text_skip_space(opener + strlen(OPENER)))
		return true;
	return ends_in_call(text, NULL) && !call_is_closed(text) &&
	       text_mentions(text, OPENER "|<function=|invoke name");
}

static bool starts_with_json(const char *text)
{
	size_t len = *text == '{' || *text == '[' ? json_extent(text, strlen(text)) : 0;
	cJSON *json = len ? json_parse(text, len, JSON_STRICT, NULL) : NULL;
	bool parsed = json != NULL;

	cJSON_Delete(json);
	return parsed;
}

static int occurrences(const char *text, const char *tag)
{
	int count = 0;

	for (; (text = strstr(text, tag)); text++)
		count++;
	return count;
}

/* One that a call's JSON quotes does not count. */
static const char *last_opener(const char *text)
{
	const char *last = NULL;

	while ((text = strstr(text, OPENER))) {
		last = text;
		text = text_skip_space(text + strlen(OPENER));
		if (starts_with_json(text))
			text += json_extent(text, strlen(text));
	}
	return last;
}

static const char *markup_flaw(const char *text)
{
	const char *call = last_opener(text);

	if (!call)
		return strstr(text, CLOSER) ? "it lacks the opening tag" : NULL;
	call = text_skip_space(call + strlen(OPENER));
	if (*call == '{')
		return starts_with_json(call) ? NULL : "its JSON is not valid";
	if (occurrences(call, "<parameter=") > occurrences(call, "</parameter>") ||
	    occurrences(call, "<function=") > occurrences(call, "</function>"))
		return "a tag in it is never closed";
	return NULL;
}

const char *call_flaw(const char *text)
{
	const char *call = last_opener(text);

	if (call && starts_with_json(text_skip_space(call + strlen(OPENER))))
		return NULL;

	struct buf markup = { 0 };

	tagged_calls_strip(&markup, text);

	const char *flaw = markup_flaw(buf_str(&markup));

	buf_release(&markup);
	return flaw;
}

static bool is_key(const char *text, const char *at, size_t len)
{
	size_t tag = strlen("<parameter=");

	return text_starts(at + len, "\":") ||
	       ((size_t)(at - text) >= tag && text_starts(at - tag, "<parameter="));
}

bool wrote_name(const char *text, const struct buf *name)
{
	const char *call = call_markup_start(text), *at = call ? call : text;

	for (; name->len && (at = strstr(at, buf_str(name))); at++)
		if (at > text && strchr("=\">", at[-1]) && strchr("\"<>\n", at[name->len]) &&
		    !is_key(text, at, name->len))
			return true;
	return false;
}

bool cut_arguments(const char *text, const struct reply *reply)
{
	const char *arguments = reply->call_count == 1 ? buf_str(&reply->calls[0].arguments) : "";
	const char *at = *arguments ? text_find_last(text, strlen(text), arguments) : NULL;

	return at && starts_with_json(at);
}
