/* Calls that go round in circles. The earlier ones, and their results, are in the request. */
#include <string.h>

#include "base/text.h"
#include "classify/detector.h"
#include "protocol/protocol.h"

enum {
	FLOOD_CALLS = 32,
	FLOOD_OF_ONE_CALL = 5,
	REMEMBERED = 4, /* this reply and the three before it: enough for A-B-A-B */
};

/* One reply's calls, as [name, arguments] pairs, and what came back. */
struct step {
	cJSON *calls;
	struct buf results;
};

static void add_call(struct step *step, const char *name, const cJSON *given, const char *text,
                     size_t len)
{
	cJSON *pair = json_push(step->calls, json_new_array());
	cJSON *parsed = given ? json_copy(given) : json_parse(text, len, JSON_LENIENT, NULL);

	json_push(pair, json_new_string(name));
	json_push(pair, parsed ? parsed : json_new_string(text));
}

static void add_past_call(struct step *step, struct past_call call)
{
	const char *text = cJSON_IsString(call.arguments) ? call.arguments->valuestring : "";

	add_call(step, call.name, cJSON_IsObject(call.arguments) ? call.arguments : NULL, text,
	         strlen(text));
}

/* Fills steps, newest first, from this turn of the conversation. Returns how many there are. */
static size_t recall(const struct subject *s, struct step *steps)
{
	size_t count = 1;

	for (size_t i = 0; i < s->reply->call_count; i++) {
		const struct call *call = &s->reply->calls[i];

		add_call(&steps[0], buf_str(&call->name), NULL, buf_str(&call->arguments),
		         call->arguments.len);
	}
	for (struct message m = message_last(&s->conversation); m.node && count < REMEMBERED;
	     m = message_before(&s->conversation, &m)) {
		if (m.role == ROLE_TOOL) {
			message_add_text(&steps[count].results, &m);
			continue;
		}
		if (!json_first(m.calls))
			break;
		json_foreach(call, m.calls)
			add_past_call(&steps[count], s->conversation.protocol->call(call));
		count++;
	}
	return count;
}

static bool same_calls(const struct step *a, const struct step *b)
{
	return json_equal(a->calls, b->calls);
}

static bool same_outcome(const struct step *a, const struct step *b)
{
	return same_calls(a, b) && text_equal(buf_str(&a->results), buf_str(&b->results));
}

static bool repeats_one_call(const cJSON *calls)
{
	int run = 0;

	json_foreach(call, calls) {
		run = call->next && json_equal(call, call->next) ? run + 1 : 0;
		if (run + 1 >= FLOOD_OF_ONE_CALL)
			return true;
	}
	return false;
}

static bool goes_in_circles(const struct subject *s, const struct step *steps, size_t count,
                            struct finding *f)
{
	const char *name = buf_str(&s->reply->calls[0].name);

	if (repeats_one_call(steps[0].calls))
		return found(f, FIELD_CALL, "one reply makes the same call over and over");
	if (count >= 3 && same_calls(&steps[0], &steps[1]) && same_outcome(&steps[1], &steps[2]))
		return found(f, FIELD_CALL,
		             "the same call to '%s' a third time running, after the "
		             "same result twice",
		             name);
	return count >= 4 && !same_calls(&steps[0], &steps[1]) &&
	       same_calls(&steps[0], &steps[2]) && same_outcome(&steps[1], &steps[3]) &&
	       found(f, FIELD_CALL,
	             "two calls take turns with the same results; the last is to '%s'", name);
}

bool detect_tool_loop(const struct subject *s, struct finding *f)
{
	struct step steps[REMEMBERED] = { 0 };

	if (s->reply->call_count >= FLOOD_CALLS)
		return found(f, FIELD_CALL, "%zu calls in one reply", s->reply->call_count);
	if (!s->finished || !s->called)
		return false;
	for (size_t i = 0; i < REMEMBERED; i++)
		steps[i].calls = json_new_array();

	bool loops = goes_in_circles(s, steps, recall(s, steps), f);

	for (size_t i = 0; i < REMEMBERED; i++) {
		cJSON_Delete(steps[i].calls);
		buf_release(&steps[i].results);
	}
	return loops || (s->facts->out_of_steps &&
	                 found(f, FIELD_CALL, "still calling tools at the scenario's max_steps"));
}
