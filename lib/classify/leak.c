/* Template markup in the answer. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "classify/detector.h"
#include "classify/prose.h"
#include "protocol/markup.h"

enum { TOKEN_MAX_BYTES = 48, TOKENS_EXAMINED = 256 };

/* The length of a special token such as <|im_end|>, with DeepSeek's wide bars or plain ones. */
static size_t barred_token(struct span s, const char *open, const char *close)
{
	const char *end =
		span_starts(s, open) ? text_find(s.text, MIN(s.len, TOKEN_MAX_BYTES), close) : NULL;
	const char *name = s.text + strlen(open);

	if (!end || end - name < 3 || !is_alpha(*name) || memchr(name, ' ', (size_t)(end - name)))
		return 0;
	return (size_t)(end - s.text) + strlen(close);
}

static size_t token_length(struct span s)
{
	if (*s.text != '<' && *s.text != '[')
		return 0;

	size_t listed = markup_starting("leaks", s.text, s.len);

	return listed ? listed : MAX(barred_token(s, "<|", "|>"), barred_token(s, "<｜", "｜>"));
}

bool was_asked_about(const struct request_view *request, struct span token)
{
	size_t skip = span_starts(token, "</") ? 2 : 1;
	char *stem = xstrndup(token.text + skip, token.len - skip);
	struct buf text = { 0 };

	message_foreach(m, request)
		if (m.role != ROLE_ASSISTANT)
			message_add_text(&text, &m);

	bool asked = text_find(buf_str(&text), text.len, stem) != NULL;

	buf_release(&text);
	free(stem);
	return asked;
}

/* Is the token being talked about, rather than used? */
static bool is_mention(const struct subject *s, struct span token)
{
	struct span answer = s->parts.answer;
	struct span before = { answer.text, (size_t)(token.text - answer.text) };
	struct span after = span_from(answer, token.text + token.len);
	static const char *const quotes[] = { "\"", "'",      "“",      "‘",    "「", "**",
		                              "(",  "<code>", "\n    ", "\n> ", "| " };
	static const char *const nouns[] = { " tag",    " token", " block",
		                             " marker", " and <", " or <" };

	for (size_t i = 0; i < ARRAY_LEN(quotes); i++)
		if (span_ends(before, quotes[i]) && after.len)
			return true;
	for (size_t i = 0; i < ARRAY_LEN(nouns); i++)
		if (span_starts(after, nouns[i]))
			return true;

	/* A leaked token is glued to its neighbours or has a line to itself; a word is not. */
	if (span_ends(before, " ") && after.len && strchr(".,;:", *after.text))
		return true;
	if (before.len > 1 && span_ends(before, " ") && is_alpha(before.text[before.len - 2]) &&
	    after.len > 1 && *after.text == ' ' && after.text[1] >= 'a' && after.text[1] <= 'z')
		return true;

	bool in_sentence = span_ends(before, " ") || span_starts(after, " ");
	bool call_markup = text_find(token.text, token.len, "tool_") != NULL;

	return (in_sentence || call_markup) && was_asked_about(&s->conversation, token);
}

bool detect_markup_leak(const struct subject *s, struct finding *f)
{
	struct prose_reader reader = { .rest = s->parts.answer };
	struct span plain;
	int left = TOKENS_EXAMINED;

	while (left && prose_next(&reader, &plain)) {
		for (size_t i = 0; i < plain.len && left; i++) {
			struct span token = { plain.text + i,
				              token_length(span_from(plain, plain.text + i)) };

			if (token.len && !is_mention(s, token))
				return found(f, FIELD_ANSWER,
				             "'%.*s' stands unquoted in the answer", (int)token.len,
				             token.text);
			left -= token.len > 0;
		}
	}
	return false;
}
