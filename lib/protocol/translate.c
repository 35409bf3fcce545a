#include "protocol/translate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const struct spelling *spelling_of(const struct protocol *protocol, const char *chat_name)
{
	for (const struct spelling *s = protocol->spellings; s && s->chat; s++)
		if (text_equal(s->chat, chat_name))
			return s;
	return NULL;
}

const char *protocol_field(const struct protocol *protocol, const char *chat_name)
{
	const struct spelling *s = spelling_of(protocol, chat_name);

	return s ? s->own : chat_name;
}

const cJSON *request_field(const cJSON *request, const char *chat_name)
{
	const char *path = protocol_field(protocol_of_request(request), chat_name);

	return path ? json_at(request, path) : NULL;
}

static cJSON *convert(cJSON *(*to_other)(const cJSON *), const cJSON *value)
{
	return to_other && json_present(value) ? to_other(value) : value ? json_copy(value) : NULL;
}

cJSON *request_field_as_chat(const cJSON *request, const char *chat_name)
{
	const struct spelling *s = spelling_of(protocol_of_request(request), chat_name);

	return convert(s ? s->to_chat : NULL, request_field(request, chat_name));
}

double request_number(const cJSON *request, const char *chat_name, double absent)
{
	const cJSON *value = request_field(request, chat_name);

	return cJSON_IsNumber(value) ? value->valuedouble : absent;
}

int64_t request_seed(const cJSON *request, int64_t absent)
{
	return (int64_t)fmax(fmin(request_number(request, "seed", (double)absent), 0x1p53),
	                     -0x1p53);
}

cJSON *protocol_respell(const struct protocol *protocol, const cJSON *fields)
{
	cJSON *own = json_new_object();

	json_foreach(field, fields) {
		const struct spelling *s = spelling_of(protocol, field->string);
		cJSON *value = s && !s->own ? NULL : convert(s ? s->to_own : NULL, field);
		cJSON *one = json_new_object();

		if (value && s)
			json_set_path(one, s->own, value);
		else if (value)
			json_set(one, field->string, value);
		json_merge(own, one);
		cJSON_Delete(one);
	}
	return own;
}

static void remove_holder(cJSON *request, const char *path)
{
	char *key = xstrndup(path, strcspn(path, "."));

	json_remove(request, key);
	free(key);
}

void request_patch(cJSON *request, const cJSON *patch)
{
	const struct protocol *protocol = protocol_of_request(request);
	cJSON *own = protocol->spellings ? protocol_respell(protocol, patch) : NULL;

	/* A new field must not make the request look like another protocol's. */
	protocol_mark(protocol, request);
	for (const struct spelling *s = protocol->spellings; s && s->chat; s++)
		if (s->stands_alone && json_at(own, s->own) &&
		    !json_equal(json_at(own, s->own), json_at(request, s->own)))
			remove_holder(request, s->own);
	json_patch(request, own ? own : patch);
	cJSON_Delete(own);
}

/* Takes the value. */
static void set_field(cJSON *request, const char *chat_name, cJSON *value)
{
	cJSON *patch = json_new_object();

	json_set(patch, chat_name, value);
	request_patch(request, patch);
	cJSON_Delete(patch);
}

void request_remove(cJSON *request, const char *chat_name)
{
	if (request_field(request, chat_name))
		set_field(request, chat_name, cJSON_CreateNull());
}

void request_set_integer(cJSON *request, const char *chat_name, int64_t value)
{
	set_field(request, chat_name, cJSON_CreateNumber((double)value));
}

/* Is it, or does it hold, a field that has another name in chat completions? */
static bool is_respelled(const struct protocol *protocol, const char *key)
{
	for (const struct spelling *s = protocol->spellings; s && s->chat; s++)
		if (text_starts(s->own, key) && strcspn(s->own, ".") == strlen(key))
			return true;
	return false;
}

bool protocol_defines(const struct protocol *protocol, const char *field)
{
	return text_is_one_of(field, "model stream tools temperature top_p") ||
	       text_is_one_of(field, protocol->own_fields) || spelling_of(protocol, field) ||
	       is_respelled(protocol, field);
}

static cJSON *to_chat(const cJSON *request, const struct protocol *from)
{
	cJSON *chat = json_new_object();

	json_foreach(field, request)
		if (!text_is_one_of(field->string, from->own_fields) &&
		    !is_respelled(from, field->string))
			json_set(chat, field->string, json_copy(field));
	json_foreach(message, json_set(chat, "messages", from->history_to_chat(request))) {
		message_join(message, "content");
		message_join(message, "reasoning_content");
	}
	for (const struct spelling *s = from->spellings; s->chat; s++) {
		/* Of several names for one field, the first is the usual one. */
		bool is_alias = s > from->spellings && text_equal(s->own, s[-1].own);
		cJSON *value =
			s->own && !is_alias ? convert(s->to_chat, json_at(request, s->own)) : NULL;

		if (value)
			json_set(chat, s->chat, value);
	}
	if (!json_first(json_get(chat, "tools")))
		request_drop_tools(chat);
	if (from->streams_by_default && !json_get(chat, "stream"))
		json_set_bool(chat, "stream", true);
	protocol_mark(protocol_default(), chat);
	return chat;
}

const cJSON *request_as_chat(const cJSON *request, cJSON **copy)
{
	const struct protocol *from = protocol_of_request(request);

	*copy = from->history_to_chat ? to_chat(request, from) : NULL;
	return *copy ? *copy : request;
}

static cJSON *from_chat(const cJSON *chat, const struct protocol *to, const char *reasoning_in)
{
	cJSON *settings = json_new_object();

	json_foreach(field, chat)
		if (!text_equal(field->string, "messages"))
			json_set(settings, field->string, json_copy(field));

	cJSON *request = protocol_respell(to, settings);

	to->history_from_chat(request, json_array(chat, "messages"), reasoning_in);
	if (to->streams_by_default && !json_get(request, "stream"))
		json_set_bool(request, "stream", false);
	if (to->needs_cap && !json_get(request, "max_tokens"))
		json_set_integer(request, "max_tokens", DEFAULT_MAX_TOKENS);
	cJSON_Delete(settings);
	return request;
}

cJSON *request_translate(const cJSON *request, const struct protocol *to, const char *reasoning_in)
{
	cJSON *result;

	if (protocol_of_request(request) == to) {
		result = json_copy(request);
	} else if (to->history_from_chat) {
		cJSON *copy;

		result = from_chat(request_as_chat(request, &copy), to, reasoning_in);
		cJSON_Delete(copy);
	} else {
		result = to_chat(request, protocol_of_request(request));
		json_foreach(message, json_array(result, "messages"))
			message_place_reasoning(message, reasoning_in);
		request_ask_usage(result, json_true(result, "stream"));
	}
	if (json_is_verbatim(request))
		json_mark_verbatim(result);
	protocol_mark(to, result);
	return result;
}
