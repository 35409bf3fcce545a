#include "sim/tokenizer.h"

#include <stdlib.h>

#include "protocol/request.h"

enum { TOKEN_BYTES = 4, MESSAGE_MARKUP_TOKENS = 4 };

static size_t token_length(const char *text)
{
	size_t len = 0;

	/* The token that broken logits select stands alone, as in a real vocabulary. */
	if (*text == '!')
		return 1;
	while (text[len] && text[len] != '!' && (len < TOKEN_BYTES || (text[len] & 0xC0) == 0x80))
		len++;
	return len;
}

size_t sim_token_bytes(const char *text, int64_t tokens)
{
	size_t len = 0;

	for (; tokens > 0 && text[len]; tokens--)
		len += token_length(text + len);
	return len;
}

int64_t sim_count_tokens(const char *text)
{
	int64_t tokens = 0;

	for (; *text; text += token_length(text))
		tokens++;
	return tokens;
}

int64_t sim_prompt_tokens(const cJSON *request)
{
	struct request_view view = request_view(request);
	struct buf text = { 0 };
	int64_t tokens = 0;

	json_foreach(tool, json_array(request, "tools"))
		json_write(&text, tool);
	message_foreach(m, &view) {
		buf_adds(&text, json_string_or(m.node, "reasoning",
		                               json_string_or(m.node, "reasoning_content", "")));
		message_add_text(&text, &m);
		json_foreach(call, m.calls)
			json_write(&text, tool_function(call));
		tokens += MESSAGE_MARKUP_TOKENS;
	}
	tokens += sim_count_tokens(buf_str(&text));
	buf_release(&text);
	return tokens;
}

/* A call's name counts as one token. */
int64_t sim_reply_tokens(const struct reply *reply)
{
	int64_t tokens = sim_count_tokens(buf_str(&reply->reasoning)) +
	                 sim_count_tokens(buf_str(&reply->content));

	for (size_t i = 0; i < reply->call_count; i++)
		tokens += 1 + sim_count_tokens(buf_str(&reply->calls[i].arguments));
	return tokens;
}

/* Returns the tokens that are left over. */
static int64_t truncate_field(struct buf *field, int64_t tokens)
{
	buf_truncate(field, sim_token_bytes(buf_str(field), tokens));
	return tokens - sim_count_tokens(buf_str(field));
}

void sim_reply_truncate(struct reply *reply, int64_t tokens)
{
	size_t calls = 0;

	tokens = truncate_field(&reply->reasoning, tokens);
	tokens = truncate_field(&reply->content, tokens);
	while (tokens > 0 && calls < reply->call_count)
		tokens = truncate_field(&reply->calls[calls++].arguments, tokens - 1);
	sim_reply_keep_calls(reply, calls);
}

void sim_reply_keep_calls(struct reply *reply, size_t count)
{
	while (reply->call_count > count) {
		struct call *call = &reply->calls[--reply->call_count];

		free(call->id);
		buf_release(&call->name);
		buf_release(&call->arguments);
	}
}
