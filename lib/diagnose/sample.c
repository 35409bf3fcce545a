#include "diagnose/sample.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void add_output(struct buf *out, const struct reply *reply)
{
	buf_addf(out, "%s %s", buf_str(&reply->reasoning), buf_str(&reply->content));
	for (size_t i = 0; i < reply->call_count; i++)
		buf_addf(out, " %s %s", buf_str(&reply->calls[i].name),
		         buf_str(&reply->calls[i].arguments));
}

/* A parser may lose, move and requote words, but a new word was sampled. */
static bool has_new_word(const struct sample *streamed, const struct sample *whole)
{
	struct buf words = { 0 }, known = { 0 };
	bool found = false;

	add_output(&words, &streamed->reply);
	add_output(&known, &whole->reply);
	buf_adds(&known, buf_str(&whole->tokens.text));
	for (const char *at = words.data; *at && !found;) {
		size_t len = 0;

		/* In a call's arguments the server has escaped what the model wrote. */
		if (*at == '\\' && at[1]) {
			at += at[1] == 'u' ? strnlen(at, strlen("\\uXXXX")) : 2;
			continue;
		}
		while (isalnum((unsigned char)at[len]))
			len++;

		char *word = xstrndup(at, len);

		found = !strstr(known.data, word);
		free(word);
		at += MAX(len, 1);
	}
	buf_release(&words);
	buf_release(&known);
	return found;
}

/* Equal counts alone could be chance, so the texts must agree as far as both go. */
static bool same_generation(const struct sample *streamed, const struct sample *whole)
{
	const struct reply *a = &streamed->reply, *b = &whole->reply;
	const char *text = buf_str(a->reasoning.len ? &a->reasoning : &a->content);
	const char *other = buf_str(b->reasoning.len ? &b->reasoning : &b->content);
	size_t len = strlen(text), other_len = strlen(other);

	text_trim(&text, &len);
	text_trim(&other, &other_len);
	return a->usage.completion && a->usage.completion == b->usage.completion &&
	       memcmp(text, other, MIN(len, other_len)) == 0 && !has_new_word(streamed, whole);
}

bool sample_adopt_tokens(struct sample *streamed, struct sample *whole)
{
	if (!same_generation(streamed, whole))
		return false;
	tokens_release(&streamed->tokens);
	streamed->tokens = whole->tokens;
	whole->tokens = (struct tokens){ 0 };
	return true;
}

void sample_release(struct sample *s)
{
	cJSON_Delete(s->request);
	reply_release(&s->reply);
	tokens_release(&s->tokens);
	*s = (struct sample){ 0 };
}
