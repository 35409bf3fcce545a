#include "base/secret.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
	SHORTEST_SECRET = 6,
	SHORTEST_KEY = 10,
	SHORTEST_WORDY_KEY = 20,
	MOST_FOREIGN_SECRETS = 256
};

static struct strlist secrets;

static void add_spelling(const char *value)
{
	if (strlist_has(&secrets, value))
		return;
	strlist_add(&secrets, value);

	/* Longest first, or a secret that holds another would be left half readable. */
	char **s = secrets.items;

	for (size_t i = secrets.count - 1; i > 0 && strlen(s[i]) > strlen(s[i - 1]); i--) {
		char *longer = s[i];

		s[i] = s[i - 1];
		s[i - 1] = longer;
	}
}

void secret_add(const char *value)
{
	struct buf escaped = { 0 };

	if (!value || strlen(value) < SHORTEST_SECRET ||
	    text_is_one_of(value, "ollama lm-studio not-needed " REDACTED))
		return;
	add_spelling(value);

	/* A server that echoes it does so inside a JSON string. */
	json_write_string(&escaped, value);
	buf_truncate(&escaped, escaped.len - 1);
	add_spelling(escaped.data + 1);
	if (buf_replace(&escaped, "/", "\\/"))
		add_spelling(escaped.data + 1);
	buf_release(&escaped);
}

void secret_add_foreign(const char *value)
{
	if (value && secrets.count < MOST_FOREIGN_SECRETS &&
	    strlen(value) >= (strpbrk(value, "0123456789") ? SHORTEST_KEY : SHORTEST_WORDY_KEY))
		secret_add(value);
}

bool secret_is_named(const char *name)
{
	if (text_mentions(name, "tokens|tokenizer|token_id|token-id|token_budget"))
		return false;
	return text_mentions(name, "key|token|secret|passw|auth|cookie|credential|signature");
}

const struct strlist *secret_list(void)
{
	return &secrets;
}

void secret_redact(struct buf *text)
{
	for (size_t i = 0; i < secrets.count; i++)
		buf_replace(text, secrets.items[i], REDACTED);
}

void secret_redact_json(cJSON *node)
{
	if (!secrets.count)
		return;
	if (cJSON_IsString(node)) {
		struct buf text = { 0 };

		buf_adds(&text, node->valuestring);
		secret_redact(&text);
		free(node->valuestring);
		node->valuestring = buf_detach(&text);
	}
	json_foreach(child, node)
		secret_redact_json(child);
}
