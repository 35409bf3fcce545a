#include "why/replay.h"

#include <string.h>

#include "base/text.h"
#include "why/raw_call.h"

/* The text need not be whole JSON. Escapes go by runs, since a character may take two. */
static void add_unescaped(struct buf *out, const char *text)
{
	while (*text) {
		size_t len = strcspn(text, "\\");

		buf_add(out, text, len);
		text += len;
		for (len = 0; text[len] == '\\';)
			len += strnlen(text + len, text[len + 1] == 'u' ? strlen("\\uXXXX") : 2);

		struct buf run = { 0 };

		buf_addf(&run, "\"%.*s\"", (int)len, text);

		cJSON *string = json_parse(run.data, run.len, JSON_STRICT, NULL);

		buf_adds(out, string ? string->valuestring : " ");
		cJSON_Delete(string);
		buf_release(&run);
		text += len;
	}
}

static void add_output(struct buf *out, const struct reply *reply)
{
	buf_addf(out, "%s %s", buf_str(&reply->reasoning), buf_str(&reply->content));
	for (size_t i = 0; i < reply->call_count; i++) {
		buf_addf(out, " %s ", buf_str(&reply->calls[i].name));
		add_unescaped(out, buf_str(&reply->calls[i].arguments));
	}
}

/* Moves to the next word, and gives its length: 0 at the end. */
static size_t next_word(const char **at)
{
	size_t len = 0;

	while (**at && !is_alnum(**at) && !(**at & 0x80))
		++*at;
	while (is_alnum((*at)[len]) || ((*at)[len] & 0x80))
		len++;
	return len;
}

static const char *find_word(const char *text, const char *word, size_t len)
{
	for (size_t size; (size = next_word(&text)); text += size)
		if (size == len && memcmp(text, word, len) == 0)
			return text;
	return NULL;
}

static bool has_words_in_order(const char *text, const char *words)
{
	for (size_t len; (len = next_word(&words)); words += len, text += len)
		if (!(text = find_word(text, words, len)))
			return false;
	return true;
}

/* A parser may lose, move and requote words, but a new word was sampled. */
static bool has_new_word(const struct reply *streamed, const char *known)
{
	struct buf words = { 0 };
	const char *last = known;

	add_output(&words, streamed);

	const char *at = buf_str(&words);

	/* Most words come in order, so the search starts at the last one found. */
	for (size_t len; last && (len = next_word(&at)); at += len)
		if (!(last = find_word(last, at, len)))
			last = find_word(known, at, len);
	buf_release(&words);
	return !last;
}

static bool has_name(const struct replay *whole, const struct buf *name)
{
	for (size_t i = 0; i < whole->reply.call_count; i++)
		if (text_equal(buf_str(&whole->reply.calls[i].name), buf_str(name)))
			return true;
	return !name->len || wrote_name(buf_str(&whole->tokens.text), name);
}

/* Known words can make a new call: as another name, or as sound JSON in another order. */
static bool is_new_call(const struct call *call, const struct replay *whole)
{
	const char *arguments = buf_str(&call->arguments), *raw = buf_str(&whole->tokens.text);
	cJSON *json = json_parse(arguments, call->arguments.len, JSON_STRICT, NULL);
	struct buf words = { 0 }, parsed = { 0 };

	add_unescaped(&words, arguments);
	add_output(&parsed, &whole->reply);

	bool reordered = json && !strstr(raw, arguments) &&
	                 !has_words_in_order(raw, buf_str(&words)) &&
	                 !has_words_in_order(buf_str(&parsed), buf_str(&words));

	cJSON_Delete(json);
	buf_release(&words);
	buf_release(&parsed);
	return reordered || !has_name(whole, &call->name);
}

static bool has_new_output(const struct reply *streamed, const struct replay *whole)
{
	struct buf known = { 0 };

	add_output(&known, &whole->reply);
	buf_addf(&known, " %s ", buf_str(&whole->tokens.text));
	add_unescaped(&known, buf_str(&whole->tokens.text));

	bool found = has_new_word(streamed, known.data);

	for (size_t i = 0; i < streamed->call_count && !found; i++)
		found = is_new_call(&streamed->calls[i], whole);
	buf_release(&known);
	return found;
}

/* Equal counts alone could be chance, so the texts must agree as far as both go. */
static bool same_generation(const struct replay *streamed, const struct replay *whole)
{
	const struct reply *a = &streamed->reply, *b = &whole->reply;
	const char *text = buf_str(a->reasoning.len ? &a->reasoning : &a->content);
	const char *other = buf_str(b->reasoning.len ? &b->reasoning : &b->content);
	size_t len = strlen(text), other_len = strlen(other);

	text_trim(&text, &len);
	text_trim(&other, &other_len);
	return a->usage.completion && a->usage.completion == b->usage.completion &&
	       memcmp(text, other, MIN(len, other_len)) == 0 && !has_new_output(a, whole);
}

bool replay_adopt_tokens(struct replay *streamed, struct replay *whole)
{
	if (!same_generation(streamed, whole))
		return false;
	tokens_release(&streamed->tokens);
	streamed->tokens = whole->tokens;
	whole->tokens = (struct tokens){ 0 };
	return true;
}

void replay_release(struct replay *s)
{
	cJSON_Delete(s->request);
	reply_release(&s->reply);
	tokens_release(&s->tokens);
	*s = (struct replay){ 0 };
}
