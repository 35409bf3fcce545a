/* Telling the thinking from the answer when no reasoning parser has done so. */
#include <string.h>

#include "base/text.h"
#include "classify/prose.h"
#include "protocol/markup.h"
#include "protocol/request.h"

static void split_at(struct reply_parts *parts, const char *start, const char *close,
                     const cJSON *tags)
{
	struct span content = parts->answer;
	const char *end = content.text + content.len;

	if (!parts->thinking.len)
		parts->thinking = (struct span){ start, (size_t)((close ? close : end) - start) };
	parts->answer =
		span_from(content, close ? close + strlen(json_string(tags, "close")) : end);
	parts->inline_closed = close != NULL;
	parts->inline_open = !close;
}

/* Where the template has opened the block, only its closing tag is generated, ending a line. */
static const char *find_lone_close(struct span content, const cJSON *tags)
{
	const char *close = text_find(content.text, content.len, json_string(tags, "close"));

	if (!close ||
	    text_find(content.text, (size_t)(close - content.text), json_string(tags, "open")))
		return NULL;

	char next = close[strlen(json_string(tags, "close"))];
	bool ends_line = next == '\n' || !next;

	return ends_line && (close == content.text || close[-1] != ' ') &&
	                       !prose_is_code(content, close)
	               ? close
	               : NULL;
}

struct reply_parts reply_split(const struct reply *reply, const cJSON *request)
{
	struct span content = { buf_str(&reply->content), reply->content.len };
	struct span trimmed = span_trim(content);
	struct reply_parts parts = {
		.thinking = { buf_str(&reply->reasoning), reply->reasoning.len },
		.answer = content,
	};

	json_foreach(tags, markup_list("thinking")) {
		if (span_starts(trimmed, json_string(tags, "open"))) {
			split_at(&parts, trimmed.text + strlen(json_string(tags, "open")),
			         text_find(trimmed.text, trimmed.len, json_string(tags, "close")),
			         tags);
			return parts;
		}
	}
	if (reply->reasoning.len || request_view(request).thinking_off)
		return parts;

	const cJSON *tags = json_first(markup_list("thinking"));
	const char *close = find_lone_close(content, tags);

	if (close) {
		split_at(&parts, content.text, close, tags);
		parts.opener_in_prompt = true;
	}
	return parts;
}
