#include "protocol/credentials.h"

#include <string.h>

#include "base/secret.h"
#include "base/secret_shape.h"
#include "base/text.h"

#define ENVELOPES "request extra_body metadata litellm_params"
#define HEADER_MAPS "headers extra_headers default_headers extra_query default_query"

typedef void visitor(cJSON *parent, cJSON *field);

/* Any header may be a gateway's key, and none bears on the reply. Returns how many it visited. */
static int each_credential(cJSON *object, bool is_headers, visitor *visit)
{
	int count = 0;

	json_foreach_safe(field, cJSON_IsObject(object) ? object : NULL) {
		const char *name = field->string;

		if (text_is_one_of(name, ENVELOPES " " HEADER_MAPS) && field->child) {
			count += each_credential(field, text_is_one_of(name, HEADER_MAPS), visit);
		} else if (text_is_one_of(name, "mcp_servers tools")) {
			json_foreach(entry, field)
				if (text_is_one_of(json_string(entry, "type"), "mcp url"))
					count += each_credential(entry, false, visit);
		} else if (cJSON_IsString(field) &&
		           (is_headers || shape_names_secret(name, strlen(name)))) {
			visit(object, field);
			count++;
		}
	}
	return count;
}

static void note(cJSON *parent, cJSON *field)
{
	const char *value = field->valuestring, *after_scheme = strrchr(value, ' ');

	(void)parent;
	if (secret_is_likely(field->string, value))
		secret_add_foreign(after_scheme ? after_scheme + 1 : value);
}

static void hide(cJSON *parent, cJSON *field)
{
	note(parent, field);
	xreplace(&field->valuestring, REDACTED);
}

static void drop_if_hidden(cJSON *parent, cJSON *field)
{
	if (strstr(field->valuestring, REDACTED))
		json_delete(parent, field);
}

void credentials_note(cJSON *request)
{
	each_credential(request, false, note);
}

bool credentials_hide(cJSON *request)
{
	return each_credential(request, false, hide) > 0;
}

void credentials_drop_hidden(cJSON *request)
{
	each_credential(request, false, drop_if_hidden);
}
