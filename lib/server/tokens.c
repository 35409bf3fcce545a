#include "server/tokens.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/secret.h"
#include "base/text.h"
#include "protocol/markup.h"

enum { SPELL_SECONDS = 30, JSON_VALUES_PER_CHOICE = 14 };

/* vLLM writes this for minus infinity, and for a token that it did not measure. */
#define LOGPROB_FLOOR (-9999.0)
/* Rounding stays below this; what is higher is a logit. */
#define LOGPROB_CEILING 0.01

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

void tokens_ask(cJSON *patch, const struct dialect *dialect, int64_t most)
{
	/* A long reply gets fewer choices, or it would be more JSON than the parser takes. */
	int64_t choices = JSON_MAX_VALUES / JSON_VALUES_PER_CHOICE / MAX(most, 1) - 1;

	json_set_bool(patch, "stream", false);
	json_set_bool(patch, "logprobs", true);
	json_set_integer(patch, "top_logprobs", MIN(MAX(choices, 1), TOKEN_CHOICES_MAX));
	json_foreach(field, dialect_get(dialect, "tokens.ask"))
		json_set_bool(patch, field->string, cJSON_IsTrue(field));
}

bool tokens_ask_cold(cJSON *request, const struct dialect *dialect)
{
	const char *switch_field = dialect_text(dialect, "cache.switch_field");
	const char *salt_field = dialect_text(dialect, "cache.salt_field");

	if (switch_field)
		json_set_bool(request, switch_field, false);
	if (!salt_field)
		return switch_field != NULL;

	char *salt = xasprintf("qwendiag-%llx-%lx-%.6f", (long long)time(NULL), (long)getpid(),
	                       clock_seconds());

	json_set_string(request, salt_field, salt);
	free(salt);
	return true;
}

static bool spells_eos(const char *text)
{
	return data_has(markup_list("end_of_turn"), text);
}

/* llama.cpp and Ollama give a control token no text. Part of a character at least has bytes. */
static bool is_unspelled(const cJSON *entry)
{
	return text_equal(json_string(entry, "token"), "") &&
	       !json_first(json_array(entry, "bytes"));
}

/* llama.cpp also empties a token that may begin a stop string, but spells it in the choices. */
static bool is_final_eos(const cJSON *entry)
{
	int64_t id = json_integer(entry, "id", -1);

	json_foreach(choice, json_array(entry, "top_logprobs"))
		if (id >= 0 && json_integer(choice, "id", -1) == id && !is_unspelled(choice))
			return false;
	return spells_eos(json_string(entry, "token")) || is_unspelled(entry);
}

static double probability_of(const cJSON *entry)
{
	double logprob = json_number(entry, "logprob", NAN);

	return logprob > 0 ? 1 : exp(logprob);
}

static int likelier_first(const void *a, const void *b)
{
	double first = ((const struct token_choice *)a)->probability,
	       second = ((const struct token_choice *)b)->probability;

	return (first < second) - (first > second);
}

static void read_choices(struct tokens *t, struct raw_token *token, const cJSON *entry)
{
	json_foreach(choice, json_array(entry, "top_logprobs")) {
		const char *text = json_string_or(choice, "token", "");
		int64_t id = json_integer(choice, "id", -1);

		/* Only a sampler's cuts, or a grammar, leave a likeliest token no chance at all. */
		t->tempered |= json_number(choice, "logprob", 0) == LOGPROB_FLOOR;
		if (token->choice_count < TOKEN_CHOICES_MAX && !isnan(probability_of(choice)))
			*PUSH(token->choices, token->choice_count) = (struct token_choice){
				xstrdup(text), id, probability_of(choice),
				spells_eos(text) || (is_unspelled(choice) && id == t->eos_id)
			};
	}
	if (token->choice_count)
		qsort(token->choices, token->choice_count, sizeof(*token->choices), likelier_first);
}

static void read_entries(struct tokens *t, const cJSON *entries, const struct dialect *dialect)
{
	json_foreach(entry, entries) {
		struct raw_token *token = PUSH(t->items, t->count);

		token->offset = t->text.len;
		token->probability = probability_of(entry);
		read_choices(t, token, entry);
		/* A token accepted from a draft may look certain without having been measured. */
		if (!token->choice_count && (dialect_has(dialect, "tokens.drafts_lack_choices") ||
		                             json_number(entry, "logprob", 0) == LOGPROB_FLOOR))
			token->probability = NAN;
		if (entry->next || t->eos != EOS_SHOWN)
			buf_adds(&t->text, json_string_or(entry, "token", ""));
	}
}

/* vLLM gives logits under --logprobs-mode raw_logits. */
static bool gives_logits(const cJSON *entries)
{
	json_foreach(entry, entries)
		if (json_number(entry, "logprob", 0) > LOGPROB_CEILING)
			return true;
	return false;
}

char *tokens_spell(cJSON *ids, const struct server *server, const struct endpoint *endpoint)
{
	const char *path = dialect_text(server->dialect, "tokens.detokenize.path");
	const char *key = dialect_text(server->dialect, "tokens.detokenize.key");
	cJSON *body = json_new_object();

	json_set_string(body, "model", server->model);
	json_set(body, "tokens", ids);
	json_set_bool(body, "skip_special_tokens", false);

	cJSON *answer = key ? endpoint_fetch(endpoint, server_url(server, endpoint, path), body,
	                                     SPELL_SECONDS, NULL)
	                    : NULL;
	char *text = answer ? xstrdup(json_string(answer, key)) : NULL;

	cJSON_Delete(answer);
	cJSON_Delete(body);
	return text;
}

/* Takes the text of all the ids, in place of log-probabilities that are missing or have gaps. */
static void adopt_spelling(struct tokens *t, char *text, bool stopped)
{
	if (!text)
		return;
	tokens_release(t);
	t->complete = true;
	t->eos_id = -1;
	buf_adds(&t->text, text);

	size_t eos = stopped ? markup_ending("end_of_turn", text, t->text.len) : 0;

	if (eos) {
		buf_truncate(&t->text, t->text.len - eos);
		t->eos = EOS_SHOWN;
		t->eos_text = xstrdup(text + t->text.len);
	}
	free(text);
}

/* SGLang spells each token by itself, which breaks a character that spans two. Takes the text. */
static void repair_spelling(struct tokens *t, char *text)
{
	size_t len = text ? strlen(text) : 0, offset = 0;

	if (!text)
		return;
	if (t->eos_text && text_ends(text, t->eos_text))
		len -= strlen(t->eos_text);
	for (size_t i = 0; i < t->count; i++) {
		char *piece = xstrndup(t->text.data + t->items[i].offset, token_length_at(t, i));
		bool whole = *piece && !strstr(piece, REPLACEMENT_CHARACTER);
		const char *found = whole ? text_find(text + offset, len - offset, piece) : NULL;

		t->items[i].offset = found ? (size_t)(found - text) : offset;
		offset = t->items[i].offset + (found ? strlen(piece) : 0);
		free(piece);
	}
	if (t->eos == EOS_SHOWN)
		t->items[t->count - 1].offset = len;
	buf_truncate(&t->text, 0);
	buf_add(&t->text, text, len);
	free(text);
}

void tokens_read(struct tokens *t, const struct buf *body, const struct reply *reply,
                 const struct server *server, const struct endpoint *endpoint)
{
	const struct dialect *dialect = server->dialect;
	const char *ids_key = dialect_text(dialect, "tokens.ids_key");
	cJSON *json = json_parse(buf_str(body), body->len, JSON_LENIENT, NULL);
	const cJSON *choice = json_at(json, "choices.0");
	const cJSON *entries = json_array(json_get(choice, "logprobs"), "content");

	if (gives_logits(entries))
		entries = NULL;

	const cJSON *last = json_last(entries), *ids = json_array(choice, ids_key);
	bool stopped =
		(reply_finish(reply) == FINISH_STOP || reply_finish(reply) == FINISH_CALLS) &&
		(!reply->stop_string || spells_eos(reply->stop_string));

	*t = (struct tokens){ .tempered = dialect_has(dialect, "tokens.after_temperature"),
		              .eos_id = -1 };
	if (stopped && last && is_final_eos(last)) {
		t->eos = EOS_SHOWN;
		t->eos_id = json_integer(last, "id", -1);
		t->eos_text = is_unspelled(last) ? NULL : xstrdup(json_string(last, "token"));
	}
	read_entries(t, entries, dialect);

	int64_t unseen = reply->usage.completion - (int64_t)t->count;

	t->complete =
		t->count && reply->usage.completion &&
		(unseen <= (t->eos ? 0 : 1) || dialect_has(dialect, "tokens.joins_characters"));
	/* A draft can run past the stop, and what follows that was never part of the reply. */
	if (unseen < 0 && ids_key && !t->eos)
		t->complete = false;
	if (stopped && !t->eos && unseen == 1 && dialect_has(dialect, "tokens.counts_unseen_eos")) {
		t->eos = EOS_COUNTED;
		t->complete = true;
	}
	if (!t->complete && json_first(ids)) {
		adopt_spelling(t, tokens_spell(json_copy(ids), server, endpoint), stopped);
	} else if (json_first(ids) && strstr(buf_str(&t->text), REPLACEMENT_CHARACTER)) {
		repair_spelling(t, tokens_spell(json_copy(ids), server, endpoint));
	} else if (t->eos_id >= 0 && !t->eos_text) {
		cJSON *one = json_new_array();

		json_push(one, json_copy(json_get(last, "id")));
		t->eos_text = tokens_spell(one, server, endpoint);
	}
	secret_mask(&t->text);
	cJSON_Delete(json);
}

bool tokens_mostly_measured(const struct tokens *t)
{
	size_t measured = 0;

	for (size_t i = 0; i < t->count; i++)
		measured += t->items[i].choice_count > 0;
	return 2 * measured > t->count;
}

size_t token_length_at(const struct tokens *t, size_t index)
{
	return (index + 1 < t->count ? t->items[index + 1].offset : t->text.len) -
	       t->items[index].offset;
}

const char *tokens_after_thinking(const struct tokens *t)
{
	json_foreach(item, markup_list("thinking_ends")) {
		const char *text = buf_str(&t->text), *closer = item->valuestring;

		/* One in backticks is only being talked about. */
		for (const char *tag = text; (tag = strstr(tag, closer)); tag++)
			if (tag == text || tag[-1] != '`' || tag[strlen(closer)] != '`')
				return tag + strlen(closer);
	}
	return NULL;
}

void tokens_release(struct tokens *t)
{
	for (size_t i = 0; i < t->count; i++) {
		for (size_t j = 0; j < t->items[i].choice_count; j++)
			free(t->items[i].choices[j].text);
		free(t->items[i].choices);
	}
	free(t->items);
	free(t->eos_text);
	buf_release(&t->text);
	*t = (struct tokens){ 0 };
}
