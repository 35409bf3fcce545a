/* Telling the thinking from the answer when no reasoning parser has done so. */
#include <string.h>

#include "base/text.h"
#include "classify/prose.h"
#include "protocol/request.h"

static const struct think_tags {
	const char *open, *close;
} think_tags[] = {
	{ "<think>", "</think>" },
	{ "[THINK]", "[/THINK]" },
	{ "<mm:think>", "</mm:think>" },
	{ "<|channel>thought", "<channel|>" },
};

static void split_at(struct reply_parts *parts, const char *start, const char *close,
                     const struct think_tags *tags)
{
	struct span content = parts->answer;
	const char *end = content.text + content.len;

	if (!parts->thinking.len)
		parts->thinking = (struct span){ start, (size_t)((close ? close : end) - start) };
	parts->answer = span_from(content, close ? close + strlen(tags->close) : end);
	parts->inline_closed = close != NULL;
	parts->inline_open = !close;
}

/* Where the template has opened the block, only its closing tag is generated, ending a line. */
static const char *find_lone_close(struct span content, const struct think_tags *tags)
{
	const char *close = text_find(content.text, content.len, tags->close);

	if (!close || text_find(content.text, (size_t)(close - content.text), tags->open))
		return NULL;

	char next = close[strlen(tags->close)];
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

	for (size_t i = 0; i < ARRAY_LEN(think_tags); i++) {
		const struct think_tags *tags = &think_tags[i];

		if (span_starts(trimmed, tags->open)) {
			split_at(&parts, trimmed.text + strlen(tags->open),
			         text_find(trimmed.text, trimmed.len, tags->close), tags);
			return parts;
		}
	}
	if (reply->reasoning.len || request_thinking_off(request))
		return parts;

	const char *close = find_lone_close(content, &think_tags[0]);

	if (close) {
		split_at(&parts, content.text, close, &think_tags[0]);
		parts.opener_in_prompt = true;
	}
	return parts;
}
