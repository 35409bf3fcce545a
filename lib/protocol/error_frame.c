#include "protocol/error_frame.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { ERROR_MAX_BYTES = 4096 };

bool error_frame_is(const cJSON *json)
{
	const cJSON *error = json_get(json, "error");

	return json_string(error, "message") ||
	       (cJSON_IsString(error) && cJSON_GetArraySize(json) <= 3) ||
	       text_equal(json_string(json, "object"), "error");
}

const cJSON *error_frame_find(const cJSON *frame)
{
	const cJSON *error = json_get(frame, "error");

	if (json_first(error) || *json_string_or(frame, "error", ""))
		return error;
	if (json_get(frame, "choices"))
		return NULL;
	if (text_equal(json_string(frame, "object"), "error") || json_string(frame, "message"))
		return frame;
	return json_get(frame, "detail");
}

void error_frame_absorb(struct reply *reply, const cJSON *error)
{
	if (!json_present(error) || reply->error)
		return;

	const char *message =
		cJSON_IsString(error) ? cJSON_GetStringValue(error) : json_string(error, "message");
	/* OpenRouter says "Provider returned error", and has the provider's own words here. */
	const char *raw = json_string(json_get(error, "metadata"), "raw");
	char *text = !message ? json_text(error)
	             : raw    ? xasprintf("%s: %s", message, raw)
	                      : xstrdup(message);
	int64_t code = json_integer(error, "code", 0);

	reply->error = xstrndup(text, MIN(strlen(text), ERROR_MAX_BYTES));
	reply->error_type = xasprintf("%.100s %.100s", json_string_or(error, "type", ""),
	                              json_string_or(error, "code", ""));
	reply->error_code = code >= 100 && code < 600 ? (int)code : 0;
	free(text);
}
