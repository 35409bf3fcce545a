#include "protocol/protocol.h"

#include <string.h>

#include "base/text.h"
#include "http/url.h"
#include "protocol/anthropic.h"
#include "protocol/chat.h"
#include "protocol/error_frame.h"
#include "protocol/ollama.h"
#include "protocol/responses.h"

const struct protocol *const protocols[] = { &chat_protocol, &ollama_protocol, &anthropic_protocol,
	                                     &responses_protocol, NULL };

const struct protocol *protocol_default(void)
{
	return protocols[0];
}

const struct protocol *protocol_named(const char *name)
{
	const struct protocol *const *p = protocols;

	while (*p && !text_equal_nocase((*p)->name, name))
		p++;
	return *p;
}

const struct protocol *protocol_parse(const char *name, struct error *err)
{
	const struct protocol *found = protocol_named(name);

	if (!found)
		error_input(err,
		            "there is no API '%.60s'; choose chat, responses, messages or ollama",
		            name);
	return found;
}

void protocol_mark(const struct protocol *protocol, cJSON *request)
{
	if (!cJSON_IsObject(request))
		return;
	for (int i = 0; protocols[i]; i++)
		if (protocols[i] == protocol)
			json_set_tag(request, i + 1);
	if (protocol == &responses_protocol)
		responses_expand_input(request);
}

/* The default comes last, since the others' requests may have its shape too. */
static const struct protocol *by_shape(const cJSON *json)
{
	for (size_t i = ARRAY_LEN(protocols) - 1; i > 0; i--)
		if (protocols[i - 1]->is_request(json))
			return protocols[i - 1];
	return NULL;
}

const struct protocol *protocol_of_request(const cJSON *request)
{
	const struct protocol *found =
		json_tag(request) ? protocols[json_tag(request) - 1] : by_shape(request);

	return found ? found : protocol_default();
}

cJSON *protocol_labelled(const cJSON *request)
{
	const struct protocol *own = protocol_of_request(request), *apparent = by_shape(request);
	cJSON *copy = json_copy(request);

	if (apparent && apparent != own)
		json_set_string(copy, PROTOCOL_LABEL, own->name);
	return copy;
}

bool protocol_is_request(const cJSON *json)
{
	return by_shape(json) != NULL;
}

const struct protocol *protocol_of_frame(const cJSON *frame)
{
	const struct protocol *const *p = protocols;

	while (*p && !(*p)->frame_kind(frame))
		p++;
	return *p;
}

enum frame_kind protocol_frame_kind(const cJSON *frame)
{
	const struct protocol *protocol = protocol_of_frame(frame);

	return protocol                ? protocol->frame_kind(frame)
	       : error_frame_is(frame) ? FRAME_LAST
	                               : FRAME_NONE;
}

char *protocol_url(const struct protocol *protocol, const struct url *base)
{
	return (protocol->at_root ? url_root : url_api)(base, protocol->route);
}

const struct protocol *protocol_named_in(const char *text, size_t len)
{
	for (const struct protocol *const *p = protocols; *p; p++) {
		const char *at = text_find(text, len, (*p)->route);
		const char *after = at ? at + strlen((*p)->route) : NULL;

		/* As in /messages/count_tokens, which generates nothing. */
		if (at && !(after + 1 < text + len && *after == '/' && is_alnum(after[1])))
			return *p;
	}
	return NULL;
}

const struct protocol *protocol_at(const char *path)
{
	size_t len = strcspn(path, "?");

	len -= len && path[len - 1] == '/';
	for (const struct protocol *const *p = protocols; *p; p++) {
		size_t size = strlen((*p)->route);

		if (len >= size && text_starts(path + len - size, (*p)->route))
			return *p;
	}
	return NULL;
}

const char *protocol_find_reply_key(const char *text, size_t len, bool quoted)
{
	const char *found = NULL;

	for (const struct protocol *const *p = protocols; *p && !found; p++) {
		const char *key = (*p)->reply_key;
		size_t quote = !quoted && *p == protocol_default();

		found = memmem(text, len, key + quote, strlen(key) - 2 * quote);
	}
	return found;
}
