#include "protocol/protocol.h"

#include <string.h>

#include "base/text.h"
#include "protocol/chat.h"

static const struct protocol *const protocols[] = { &chat_protocol };

const struct protocol *protocol_default(void)
{
	return protocols[0];
}

const struct protocol *protocol_of_request(const cJSON *request)
{
	for (size_t i = 0; i < ARRAY_LEN(protocols); i++)
		if (protocols[i]->is_request(request))
			return protocols[i];
	return protocol_default();
}

const struct protocol *protocol_of_frame(const cJSON *frame)
{
	for (size_t i = 0; i < ARRAY_LEN(protocols); i++)
		if (protocols[i]->frame_kind(frame))
			return protocols[i];
	return protocol_default();
}

const struct protocol *protocol_named_in(const char *text, size_t len)
{
	for (size_t i = 0; i < ARRAY_LEN(protocols); i++)
		if (text_find(text, len, protocols[i]->route))
			return protocols[i];
	return NULL;
}

const struct protocol *protocol_at(const char *path)
{
	size_t len = strlen(path) - text_ends(path, "/");

	for (size_t i = 0; i < ARRAY_LEN(protocols); i++) {
		size_t size = strlen(protocols[i]->route);

		if (len >= size && text_starts(path + len - size, protocols[i]->route))
			return protocols[i];
	}
	return NULL;
}

const char *protocol_find_reply_key(const char *text, size_t len, bool quoted)
{
	const char *found = NULL;

	for (size_t i = 0, quote = !quoted; i < ARRAY_LEN(protocols) && !found; i++) {
		const char *key = protocols[i]->reply_key;

		found = memmem(text, len, key + quote, strlen(key) - 2 * quote);
	}
	return found;
}
