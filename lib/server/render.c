#include "server/render.h"

#include "server/tokens.h"

enum { RENDER_SECONDS = 10 };

char *server_render(const struct server *server, const struct endpoint *endpoint, const cJSON *chat)
{
	const cJSON *keys = dialect_get(server->dialect, "render");

	if (!keys)
		return NULL;

	cJSON *body = json_copy(chat);

	json_foreach(field, json_get(keys, "ask"))
		json_set(body, field->string, json_copy(field));

	cJSON *answer =
		endpoint_fetch(endpoint, server_url(server, endpoint, json_string(keys, "path")),
	                       body, RENDER_SECONDS, NULL);
	const cJSON *shown = json_at(answer, json_string(keys, "key"));
	char *prompt = cJSON_IsArray(shown) ? tokens_spell(json_copy(shown), server, endpoint)
	                                    : xstrdup(cJSON_GetStringValue(shown));

	cJSON_Delete(answer);
	cJSON_Delete(body);
	return prompt;
}
