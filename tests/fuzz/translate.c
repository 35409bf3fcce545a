/*
 * A request of any protocol. It translates into each of the others, and a second translation
 * changes nothing. What shrink cuts from it leaves no result without its call.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/translate.h"
#include "shrink/reduce.h"

static void check_translation(const cJSON *request, const struct protocol *to)
{
	cJSON *once = request_translate(request, to, NULL),
	      *twice = request_translate(once, to, NULL);
	struct request_view before = request_view(request), after = request_view(once);

	REQUIRE(after.protocol == to && after.history);
	REQUIRE(after.streams == before.streams || json_get(request, "stream"));
	require_same_json("a request that is translated twice", once, twice);
	require_json_round_trip(once);
	to->add_system_text(once, "Be brief.");
	to->add_message(once, ROLE_ASSISTANT, "Done.");
	after = request_view(once);
	REQUIRE(message_last(&after).role == ROLE_ASSISTANT);
	cJSON_Delete(once);
	cJSON_Delete(twice);
}

/* Counts the results that answer no call of the turn before them, or one already answered. */
static int count_orphans(const cJSON *request)
{
	cJSON *copy;
	struct request_view view = request_view(request_as_chat(request, &copy));
	cJSON *unanswered = NULL;
	int orphans = 0;

	message_foreach(m, &view) {
		cJSON *call = unanswered ? unanswered->child : NULL;

		if (m.role != ROLE_TOOL) {
			cJSON_Delete(unanswered);
			unanswered = cJSON_Duplicate(m.calls, true);
			continue;
		}
		while (call &&
		       !text_equal(json_string(call, "id"), view.protocol->result_id(m.node)))
			call = call->next;
		orphans += !call;
		cJSON_Delete(cJSON_DetachItemViaPointer(unanswered, call));
	}
	cJSON_Delete(unanswered);
	cJSON_Delete(copy);
	return orphans;
}

static void check_cuts(const cJSON *request, struct rng *rng)
{
	bool is_sound = !count_orphans(request);

	for (const struct reducer *reducer = reducers; reducer->doing; reducer++) {
		size_t count = reducer->count(request);
		bool *keep = xcalloc(count + 1, sizeof(*keep));

		for (size_t i = 0; i < count; i++)
			keep[i] = rng_below(rng, 2);

		cJSON *smaller = reducer->cut(request, keep);

		REQUIRE(protocol_of_request(smaller) == protocol_of_request(request));
		REQUIRE(!is_sound || !count_orphans(smaller));
		cJSON_Delete(smaller);
		free(keep);
	}
}

void fuzz_translate(const struct buf *input)
{
	cJSON *request = json_parse(input->data, input->len, JSON_STRICT, NULL);
	struct rng rng = fuzz_rng(input);

	protocol_mark(protocol_of_request(request), request);
	if (cJSON_IsObject(json_first(request_view(request).history))) {
		for (const struct protocol *const *to = protocols; *to; to++)
			check_translation(request, *to);
		check_cuts(request, &rng);
	}
	cJSON_Delete(request);
}
