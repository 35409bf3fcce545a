#include "classify/format.h"

#include "base/text.h"
#include "classify/detector.h"
#include "classify/prose.h"
#include "classify/schema.h"

/* vLLM's, old and new, and llama.cpp's. vLLM also takes the schema as text, which is not read. */
static const char *const schema_fields[] = { "guided_json", "structured_outputs.json",
	                                     "json_schema" };

struct format format_asked(const cJSON *chat_request)
{
	const cJSON *asked = json_get(chat_request, "response_format");
	const cJSON *named = json_get(asked, "json_schema");

	for (size_t i = 0; i < ARRAY_LEN(schema_fields); i++) {
		const cJSON *schema = json_at(chat_request, schema_fields[i]);

		if (cJSON_IsObject(schema) || cJSON_IsString(schema))
			return (struct format){ true, cJSON_IsObject(schema) ? schema : NULL };
	}
	if (!text_is_one_of(json_string(asked, "type"), "json_object json_schema"))
		return (struct format){ cJSON_IsTrue(
			json_at(chat_request, "structured_outputs.json_object")) };
	/* Open servers enforce a schema that does not say "strict", so only a plain no waives it.
	 */
	if (cJSON_IsFalse(json_get(named, "strict")))
		return (struct format){ true };
	/* llama.cpp takes a schema beside the type, too. */
	return (struct format){ true, json_get(named ? named : asked, "schema") };
}

bool format_allows(struct format format, struct span answer, struct buf *why)
{
	if (!format.is_json)
		return true;

	struct json_error problem;
	cJSON *value = json_parse(answer.text, answer.len, JSON_STRICT, &problem);
	bool allowed = value ? schema_allows_answer(format.schema, value, why) : problem.is_limit;

	if (!value && span_starts(span_trim(answer), "```"))
		buf_adds(why, "the answer is in a code fence");
	else if (!value)
		buf_addf(why, "the answer is not JSON: %s", problem.why);
	cJSON_Delete(value);
	return allowed;
}

bool detect_bad_format(const struct subject *s, struct finding *f)
{
	struct format format = format_asked(s->request);
	struct buf why = { 0 };

	/* After a last message of the assistant's, the reply holds only the rest of the answer. */
	if (!format.is_json || !s->stopped || !s->answered || s->called || s->reply->refused ||
	    message_last(&s->conversation).role == ROLE_ASSISTANT)
		return false;

	struct span answer = span_trim(s->parts.answer);
	bool bad = !format_allows(format, answer, &why);
	bool breaks_off = (span_starts(answer, "{") || span_starts(answer, "[")) &&
	                  !json_extent(answer.text, answer.len);

	if (bad)
		found(f, FIELD_ANSWER, "JSON was demanded, and %s%s", buf_str(&why),
		      breaks_off && may_hide_cap(s)
		              ? "; on this route, a cap of the server's own looks the same"
		              : "");
	buf_release(&why);
	return bad;
}
