#include "base/secret.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret_shape.h"
#include "base/text.h"

enum {
	SHORTEST_SECRET = 6,
	SHORTEST_KEY = 10,
	SHORTEST_WORDY_KEY = 20,
	MOST_FOREIGN_SECRETS = 256
};

static struct strlist secrets, doubtful;

static void add_spelling(struct strlist *list, const char *value)
{
	if (strlist_has(list, value))
		return;
	strlist_add(list, value);

	/* Longest first, or a secret that holds another would be left half readable. */
	char **s = list->items;

	for (size_t i = list->count - 1; i > 0 && strlen(s[i]) > strlen(s[i - 1]); i--) {
		char *longer = s[i];

		s[i] = s[i - 1];
		s[i - 1] = longer;
	}
}

static void add_to(struct strlist *list, const char *value)
{
	struct buf escaped = { 0 };

	if (!value || strlen(value) < SHORTEST_SECRET ||
	    text_is_one_of(value, "ollama lm-studio not-needed " REDACTED))
		return;
	add_spelling(list, value);

	/* A server that echoes a secret does so inside a JSON string. */
	json_write_string(&escaped, value);
	buf_truncate(&escaped, escaped.len - 1);
	add_spelling(list, escaped.data + 1);
	if (buf_replace(&escaped, "/", "\\/"))
		add_spelling(list, escaped.data + 1);
	buf_release(&escaped);
}

void secret_add(const char *value)
{
	add_to(&secrets, value);
}

void secret_add_doubtful(const char *value)
{
	add_to(&doubtful, value);
}

void secret_forget_all(void)
{
	strlist_release(&secrets);
	strlist_release(&doubtful);
}

void secret_add_foreign(const char *value)
{
	if (value && secrets.count < MOST_FOREIGN_SECRETS &&
	    strlen(value) >= (strpbrk(value, "0123456789") ? SHORTEST_KEY : SHORTEST_WORDY_KEY))
		secret_add(value);
}

void secret_add_found(const char *settings)
{
	const char *end = settings + strlen(settings);
	size_t len;

	for (const char *p = settings; (p = shape_find(settings, p, end, TEXT_SETTINGS, &len));
	     p += len) {
		char *value = xstrndup(p, len);

		secret_add_doubtful(value);
		secret_add_foreign(value);
		free(value);
	}
}

bool secret_is_named(const char *name)
{
	if (text_mentions(name, "tokens|tokenizer|token_id|token-id|token_budget"))
		return false;
	return text_mentions(name, "key|token|secret|passw|auth|cookie|credential|signature") ||
	       shape_names_secret(name, strlen(name));
}

bool secret_is_likely(const char *name, const char *value)
{
	size_t len = strlen(value);

	return secret_is_named(name) || shape_is_random(value, len) ||
	       shape_find(value, value, value + len, TEXT_CONTENT, &len);
}

static void redact_values(struct buf *text, const struct strlist *values)
{
	for (size_t i = 0; i < values->count; i++)
		buf_replace(text, values->items[i], REDACTED);
}

static void redact_shapes(struct buf *text, enum text_kind kind)
{
	const char *start = buf_str(text), *end = start + text->len, *kept = start;
	struct buf out = { 0 };
	size_t len;

	for (const char *p; (p = shape_find(start, kept, end, kind, &len)); kept = p + len) {
		buf_add(&out, kept, (size_t)(p - kept));
		buf_adds(&out, REDACTED);
	}
	if (!out.len)
		return;
	buf_add(&out, kept, (size_t)(end - kept));
	buf_release(text);
	*text = out;
}

void secret_redact(struct buf *text)
{
	redact_values(text, &secrets);
	redact_shapes(text, TEXT_CONTENT);
}

bool secret_mask(struct buf *text)
{
	char *start = text->data;
	bool any = false;
	size_t len;

	if (!text->len)
		return false;
	for (size_t i = 0; i < secrets.count; i++) {
		len = strlen(secrets.items[i]);
		for (char *found = start; (found = strstr(found, secrets.items[i]));
		     found += len, any = true)
			memset(found, '*', len);
	}
	for (const char *found = start;
	     (found = shape_find(start, found, start + text->len, TEXT_CONTENT, &len));
	     found += len, any = true)
		memset(start + (found - start), '*', len);
	return any;
}

void secret_redact_settings(struct buf *text)
{
	redact_values(text, &secrets);
	redact_values(text, &doubtful);
	redact_shapes(text, TEXT_SETTINGS);
}

bool secret_could_hide(const char *redacted, const char *text)
{
	for (bool is_first = true;; is_first = false) {
		const char *gap = strstr(redacted, REDACTED);

		if (!gap)
			return is_first ? text_equal(text, redacted) : text_ends(text, redacted);

		char *piece = xstrndup(redacted, (size_t)(gap - redacted));
		const char *found = strstr(text, piece);

		free(piece);
		if (!found || (is_first && found != text))
			return false;
		text = found + (gap - redacted);
		redacted = gap + strlen(REDACTED);
	}
}

void secret_redact_json(cJSON *node)
{
	if (cJSON_IsString(node)) {
		struct buf text = { 0 };

		buf_adds(&text, node->valuestring);
		secret_redact(&text);
		xtake(&node->valuestring, buf_detach(&text));
	}
	json_foreach(child, node)
		secret_redact_json(child);
}
