/* A recovered call is one that the request allows, and no stream has passed on any part of it. */
#include "fuzz.h"

#include <string.h>

#include "classify/announcement.h"
#include "classify/recovery.h"

static const char offers_read[] =
	"{\"messages\": [], \"tools\": [{\"name\": \"read\", \"parameters\": {\"required\": "
	"[\"path\"], \"properties\": {\"path\": {\"type\": \"string\"}, \"limit\": {\"type\": "
	"\"integer\"}}}}]}";

static size_t stream(const struct buf *text, size_t most, struct rng *rng)
{
	struct recovery_monitor monitor = { 0 };
	struct buf seen = { 0 };
	size_t clear = 0;

	while (seen.len < text->len) {
		size_t piece = 1 + rng_below(rng, most), before = clear;

		buf_add(&seen, text->data + seen.len, MIN(piece, text->len - seen.len));
		clear = recovery_clear_length(&monitor, &seen);
		REQUIRE(before <= clear && clear <= seen.len);
	}
	buf_release(&seen);
	return clear;
}

static void require_allowed(const struct call *call)
{
	cJSON *arguments = json_parse(call->arguments.data, call->arguments.len, JSON_STRICT, NULL);

	require_same_text("the tool", call->name.data, "read");
	REQUIRE(json_string(arguments, "path"));
	REQUIRE(!json_get(arguments, "limit") || cJSON_IsNumber(json_get(arguments, "limit")));
	cJSON_Delete(arguments);
}

static void require_judged(const struct reply *reply, const cJSON *request)
{
	struct finding finding;

	classify(&(struct facts){ reply, request }, &finding);
	require_sound_finding(&finding);
}

static void try_as(enum field field, const struct buf *input, const cJSON *request)
{
	struct reply reply = { .has_choice = true, .done = true, .finish_reason = xstrdup("stop") };
	struct buf *text = field == FIELD_ANSWER ? &reply.content : &reply.reasoning;
	struct rng rng = fuzz_rng(input);
	struct recovery recovery;

	buf_adds(text, input->data);

	require_judged(&reply, request);
	require_judged(&reply, NULL);

	bool found = recovery_find(&reply, request, &recovery);

	for (size_t most = 1; most < 100; most *= 8) {
		size_t clear = stream(text, most, &rng);

		REQUIRE(!found || clear <= recovery.start);
	}
	REQUIRE(!found ||
	        (recovery.where == field && recovery.count && recovery.start < text->len));
	for (size_t i = 0; i < recovery.count; i++)
		require_allowed(&recovery.calls[i]);
	recovery_release(&recovery);
	if (found) {
		buf_adds(text, "\nNo, not that.");
		REQUIRE(!recovery_find(&reply, request, &recovery));
	}
	reply_release(&reply);
}

void fuzz_recovery(const struct buf *input)
{
	cJSON *request = json_parse(offers_read, strlen(offers_read), JSON_STRICT, NULL);
	struct span text = { input->data, strlen(input->data) }, sentence;

	try_as(FIELD_ANSWER, input, request);
	try_as(FIELD_THINKING, input, request);
	if (announcement_find(text, &sentence))
		REQUIRE(sentence.len && sentence.text + sentence.len <= text.text + text.len);
	cJSON_Delete(request);
}
