#include "server/patch.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "input/quantity.h"
#include "protocol/credentials.h"

enum { KEY_MAX_BYTES = 200 };

static const char numeric_fields[] =
	"temperature top_p top_k min_p presence_penalty frequency_penalty "
	"repetition_penalty repeat_penalty repeat_last_n max_tokens max_completion_tokens "
	"min_tokens seed";
static const char other_fields[] =
	"stream stream_options stop tool_choice parallel_tool_calls reasoning_effort "
	"chat_template_kwargs response_format logprobs top_logprobs logit_bias ignore_eos "
	"cache_prompt cache_salt "
	"top_a typical_p max_new_tokens";

/* As a string, Python's False would switch a thing on, and .5 would be ignored or refused. */
static cJSON *parse_value(const char *text)
{
	char *leading_zero = xasprintf("0%s", text);
	const char *json = *text == '.' ? leading_zero : text;

	if (text_is_one_of(text, "True TRUE False FALSE"))
		json = *text == 'T' ? "true" : "false";

	cJSON *value = json_parse(json, strlen(json), JSON_STRICT, NULL);

	free(leading_zero);
	return value || (*text && strchr("{[", *text)) ? value : json_new_string(text);
}

/* As strings, a chat template would read all of these as true. "none" is a real value. */
static const char *literal_meant(const char *text)
{
	return text_is_one_of(text, "yes Yes YES on On ON")   ? "true"
	       : text_is_one_of(text, "no No NO off Off OFF") ? "false"
	       : text_equal(text, "None")                     ? "null"
	                                                      : NULL;
}

static bool is_text(const char *text)
{
	cJSON *value = parse_value(text);
	bool is_plain = !value || text_equal(cJSON_GetStringValue(value), text);

	cJSON_Delete(value);
	return is_plain && !literal_meant(text);
}

/*
 * The value without the single quotes that cmd.exe leaves on, and without blanks
 * that only follow the equals sign. Those of "stop= User:" are part of the text.
 */
static char *unwrap_value(const char *text, bool is_spaced)
{
	const char *start = text + strspn(text, " ");
	size_t len = strlen(start);
	bool quoted = len > 1 && *start == '\'' && strchr(start + 1, '\'') == start + len - 1;

	if (quoted)
		return xstrndup(start + 1, len - 2);
	return xstrdup(*start && (is_spaced || !is_text(start)) ? start : text);
}

void patch_hide_secrets(const cJSON *patch)
{
	json_foreach(member, patch) {
		if (member->string && secret_is_named(member->string))
			secret_add(cJSON_GetStringValue(member));
		patch_hide_secrets(member);
	}
}

/* Ends a message with the word that assigns the text, as a shell needs it. */
static int advise_text(const char *key, size_t len, const char *text, struct error *err)
{
	struct buf assignment = { 0 }, word = { 0 };

	buf_addf(&assignment, "%.*s=", (int)len, key);
	json_write_string(&assignment, text);
	quote_shell(&word, assignment.data);
	error_append(err, "; if text is meant, type %s", word.data);
	buf_release(&assignment);
	buf_release(&word);
	return -1;
}

int patch_assign(cJSON *patch, const char *assignment, struct error *err)
{
	const char *key = assignment, *equals = strchr(assignment, '=');
	size_t len = equals ? (size_t)(equals - assignment) : 0;

	text_trim(&key, &len);
	if (!equals || !len || len > KEY_MAX_BYTES || *key == '.' || key[len - 1] == '.' ||
	    text_find(key, len, ".."))
		return error_input(err, "'%s' is not KEY=VALUE, as in temperature=0.6", assignment);

	bool is_spaced = equals[-1] == ' ';
	char *text = unwrap_value(equals + 1, is_spaced);
	const char *meant = literal_meant(text);
	cJSON *value = meant ? NULL : parse_value(text);

	if (meant)
		error_input(err, "the value in '%s' is ambiguous; write %s", assignment, meant);
	else if (!value)
		error_input(err,
		            "the value in '%s' is not valid JSON; put it in single quotes, "
		            "so that the shell keeps its double ones",
		            assignment);
	if (!value)
		advise_text(key, len, !is_spaced && equals[1] == ' ' ? equals + 1 : text, err);
	free(text);
	if (!value)
		return -1;

	char *path = xstrndup(key, len);

	if (secret_is_named(path))
		secret_add(cJSON_GetStringValue(value));
	patch_hide_secrets(value);
	json_set_path(patch, path, value);
	credentials_note(patch);
	free(path);
	return 0;
}

void patch_turn_thinking_off(cJSON *patch, const struct dialect *dialect)
{
	struct strlist assignments = { 0 };

	strlist_split(&assignments, dialect->thinking_off, ' ');
	for (size_t i = 0; i < assignments.count; i++)
		patch_assign(patch, assignments.items[i], &(struct error){ 0 });
	strlist_release(&assignments);
}

static bool needs_no_quotes(const cJSON *value)
{
	char *text = cJSON_IsString(value) ? unwrap_value(value->valuestring, false) : NULL;
	cJSON *reread = text && !literal_meant(text) ? parse_value(text) : NULL;
	bool same = json_equal(reread, value);

	cJSON_Delete(reread);
	free(text);
	return same;
}

static void add_assignments(const cJSON *patch, const char *prefix, struct strlist *out)
{
	json_foreach(member, patch) {
		char *path = xasprintf("%s%s%s", prefix, *prefix ? "." : "", member->string);
		char *text =
			needs_no_quotes(member) ? xstrdup(member->valuestring) : json_text(member);

		if (cJSON_IsObject(member) && member->child)
			add_assignments(member, path, out);
		else
			strlist_addf(out, "%s=%s", path, text);
		free(text);
		free(path);
	}
}

void patch_assignments(const cJSON *patch, struct strlist *out)
{
	add_assignments(patch, "", out);
}

static void doubt_number(const cJSON *field, struct buf *doubt)
{
	int64_t count;

	if (cJSON_IsString(field) && parse_count(field->valuestring, &count))
		buf_addf(doubt, "is not a number; write %lld, without quotes", (long long)count);
	else
		buf_adds(doubt, "is not a number; write one like 1000 or 0.6, without quotes");
}

static void doubt_field(const cJSON *field, const struct dialect *dialect, struct buf *doubt)
{
	const char *name = field->string, *own = dialect_field(dialect, name);
	struct strlist known = { 0 };

	strlist_split(&known, numeric_fields, ' ');
	strlist_split(&known, other_fields, ' ');
	if (dialect_ignores(dialect, name) && !dialect_ignores(dialect, own))
		buf_addf(doubt, "is ignored by %s, which calls it %s", dialect->title, own);
	else if (dialect_ignores(dialect, name))
		buf_addf(doubt, "is ignored by %s", dialect_route_title(dialect));
	else if (text_is_one_of(name, numeric_fields) && !cJSON_IsNumber(field))
		doubt_number(field, doubt);
	else if (text_is_one_of(name, "enable_thinking preserve_thinking") && !dialect->is_generic)
		buf_addf(doubt, "is read only as chat_template_kwargs.%s", name);
	else if (!strlist_has(&known, name) && !protocol_defines(dialect->api, name) &&
	         strlen(name) > 4 && text_suggest(doubt, name, &known))
		buf_replace(doubt, "; did", "is not a usual one; did");
	strlist_release(&known);
}

void patch_doubts(const cJSON *patch, const struct dialect *dialect, struct strlist *warnings)
{
	json_foreach(field, patch) {
		struct buf doubt = { 0 };

		if (!cJSON_IsNull(field))
			doubt_field(field, dialect, &doubt);
		if (doubt.len)
			strlist_addf(warnings, "the request field '%s' %s", field->string,
			             doubt.data);
		buf_release(&doubt);
	}
}

static void add_missing(struct strlist *names, const cJSON *field, const cJSON *returned)
{
	if (cJSON_IsArray(field) && cJSON_GetArraySize(field) > cJSON_GetArraySize(returned))
		strlist_addf(names, "some of '%s'", field->string);
	else if (!cJSON_IsObject(field) && json_present(field) && !returned)
		strlist_addf(names, "'%s'", field->string);
	json_foreach(member, cJSON_IsObject(field) ? field : NULL)
		if (json_present(member) && !json_get(returned, member->string))
			strlist_addf(names, "'%s.%s'", field->string, member->string);
}

void patch_translation_doubts(const cJSON *request, const struct dialect *server,
                              const struct protocol *to, struct strlist *warnings)
{
	const struct protocol *from = protocol_of_request(request);

	if (from == to)
		return;

	cJSON *there = request_translate(request, to, NULL), *copy;
	cJSON *back = request_translate(there, from, NULL);
	struct strlist lost = { 0 };

	json_foreach(field, request)
		if (!text_is_one_of(field->string, from->own_fields) &&
		    !text_is_one_of(field->string, "messages stream_options"))
			add_missing(&lost, field, json_get(back, field->string));
	json_foreach(field, request_as_chat(there, &copy))
		if (dialect_ignores(dialect_on(server, to), field->string) &&
		    !dialect_ignores(dialect_on(server, from), field->string))
			strlist_addf(&lost, "'%s'", field->string);

	char *names = strlist_join(&lost, ", ");

	if (lost.count)
		strlist_addf(warnings, "over %s the request loses %.300s", to->title, names);
	free(names);
	strlist_release(&lost);
	cJSON_Delete(copy);
	cJSON_Delete(back);
	cJSON_Delete(there);
}
