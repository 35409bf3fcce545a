#include "classify/bare_text.h"

#include "base/text.h"
#include "classify/prose.h"
#include "input/data.h"

enum { SEARCHED_BYTES = 8 << 10, TAIL_BYTES = 1024 };

void bare_text_reply(struct reply *reply, const char *text, size_t len)
{
	/* An editor or a shell has added the last line end. */
	buf_add(&reply->content, text, len - (len && text[len - 1] == '\n'));
	reply->text_bytes = reply->content.len;
	reply->has_choice = reply->done = reply->is_excerpt = true;
}

static bool has_other_author(struct span text)
{
	const cJSON *signs = json_get(data_file("pasted"), "not_a_models");
	size_t len = MIN(text.len, SEARCHED_BYTES);

	return data_first_match(signs, text.text, len) ||
	       (len < text.len && data_first_match(signs, text.text + text.len - len, len));
}

static struct span last_line(struct span text)
{
	const char *end = text_find_last(text.text, text.len, "\n");

	return end ? span_from(text, end + 1) : text;
}

/* What a call holds may be anything, so only the text before its markup can speak against it. */
static bool is_plain_call(struct span text)
{
	const char *tag = strpbrk(text.text, "<[{");
	struct span before = { text.text, tag ? (size_t)(tag - text.text) : text.len };

	/* A tool's definition, or any settings, may have a name and parameters. */
	if (!tag || (*tag == '{' && !strchr(tag, '<') && !strstr(tag, "\"arguments\"")))
		return false;
	if (*tag == '{' && strstr(tag, "\"jsonrpc\"")) /* a client's call to an MCP server */
		return false;
	if (before.len > 1 && tag[-1] == ' ' && (is_alpha(tag[-2]) || tag[-2] == ':'))
		return false;
	return !has_other_author(before);
}

/* As a rule does, or a row of dots that shows progress. */
static bool ends_in_drawing(struct span text)
{
	enum { WIDTH = 8 };

	return text.len >= WIDTH && strspn(text.text + text.len - WIDTH, ".-=#*_~ ") >= WIDTH;
}

static bool is_degenerate(struct span text)
{
	struct reply reply = { 0 };
	struct finding f;

	bare_text_reply(&reply, text.text, text.len);
	classify(&(struct facts){ &reply }, &f);
	reply_release(&reply);
	return mode_has(f.mode, TRAIT_DEGENERATE);
}

/* Programs repeat lines too, but they neither write paragraphs nor talk to themselves. */
static bool is_plain_degeneration(struct span text, enum mode mode)
{
	const char *tail = text.text + text.len - MIN(text.len, TAIL_BYTES);

	if (ends_in_drawing(text))
		return false;
	return is_degenerate(last_line(text)) ||
	       (mode == MODE_LOOP &&
	        text_mentions(tail, ".\n\n|?\n\n|。\n\n|\nI |\nI'|let me |wait, "));
}

bool bare_text_plainly_fails(const struct reply *reply)
{
	struct span text = span_trim((struct span){ buf_str(&reply->content), reply->content.len });
	struct finding f;

	if (data_first_match(json_get(data_file("pasted"), "token_lists"), text.text, text.len))
		return false;
	classify(&(struct facts){ reply }, &f);
	if (mode_has(f.mode, TRAIT_CALL_AS_TEXT))
		return is_plain_call(text);
	if (f.mode == MODE_OK || has_other_author(text))
		return false;
	if (mode_has(f.mode, TRAIT_DEGENERATE))
		return is_plain_degeneration(text, f.mode);
	if (f.mode == MODE_MARKUP_LEAK)
		return span_starts(text, "<|") ||
		       (span_ends(text, "|>") && !text_find(text.text, text.len, " <|"));
	return f.where == FIELD_THINKING;
}
