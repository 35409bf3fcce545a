/*
 * A scenario, a saved request or a curl command. It is refused by name, or else it can be played,
 * and the copy that a run directory keeps is the same scenario.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/request.h"
#include "scenario/conversation.h"
#include "sim/solution.h"

#define PATH "fuzz.yaml"

enum { MOST_REPLIES = 12 };

static void check_stored_copy(const struct scenario *s)
{
	struct buf text = { 0 };
	struct error err;

	json_write_pretty(&text, s->doc);

	struct scenario *copy = scenario_parse(PATH, text.data, text.len, &err);

	if (!copy)
		fuzz_fail("the stored copy is refused: %s\n%.2000s", err.message, text.data);

	char *before = scenario_fingerprint(s), *after = scenario_fingerprint(copy);
	/* Unlike the original, this has lost the spelling of its numbers. */
	cJSON *stored = json_parse(text.data, text.len, JSON_STRICT, NULL);

	if (s->is_request)
		json_mark_verbatim(stored);
	require_same_json("the stored copy", stored, copy->doc);
	cJSON_Delete(stored);
	require_same_text("the stored copy's fingerprint", before, after);
	free(before);
	free(after);
	scenario_free(copy);
	buf_release(&text);
}

static void check_request(const cJSON *request)
{
	char *sent = json_text(request);
	cJSON *received = json_parse(sent, strlen(sent), JSON_STRICT, NULL);

	REQUIRE(json_first(json_array(received, "messages")));
	cJSON_Delete(received);
	free(sent);
}

/* The reply that the simulated server would give. */
static void answer(struct scenario *s, const cJSON *request, struct reply *reply)
{
	struct solution solution;

	*reply = (struct reply){ .status = 200, .has_choice = true, .done = true };
	solution_find(&solution, &s, 1, request);
	solution_reply_write(&solution.replies[solution.current], true, reply);
	solution_release(&solution);
}

static void check_conversation(struct scenario *s, const struct dialect *dialect)
{
	struct conversation c;
	struct finding finding;
	int replies = 0;

	conversation_init(&c, s, NULL, dialect);
	do {
		cJSON *request = conversation_request(&c);
		struct reply reply;
		struct facts facts = { &reply, request };

		if (!replies)
			check_request(request);
		answer(s, request, &reply);
		conversation_take(&c, &facts);
		classify(&facts, &finding);
		require_sound_finding(&finding);
		reply_release(&reply);
		cJSON_Delete(request);
	} while (++replies < MOST_REPLIES && finding.mode >= MODE_WRONG_ANSWER &&
	         conversation_advance(&c));
	conversation_release(&c);
}

void fuzz_scenario(const struct buf *input)
{
	struct error err = { 0 };
	struct rng rng = fuzz_rng(input);

	fuzz_write(PATH, input->data, input->len);

	struct scenario *s = scenario_load(PATH, &err);

	if (!s) {
		require_refusal(&err);
		REQUIRE(strstr(err.message, PATH));
		return;
	}
	check_stored_copy(s);
	if (!s->is_request)
		check_conversation(s, &dialect_list()[rng_below(&rng, dialect_count())]);
	scenario_free(s);
}
