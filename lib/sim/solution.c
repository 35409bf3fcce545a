#include "sim/solution.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/request.h"
#include "trial/nudge.h"

#define GENERIC_THOUGHT "No scenario that I know has a reply for this, so a short one will do."
#define GENERIC_ANSWER "This is a simulated server, and it has no script for this conversation."

static bool is_nudge(const struct message *m)
{
	const char *text = m->text ? m->text : part_text(json_first(m->parts));

	return m->role == ROLE_USER && text_starts(text, NUDGE_NOTICE);
}

static struct message last_user_message(const struct request_view *view)
{
	struct message last = message_last(view);

	while (last.node && (last.role != ROLE_USER || is_nudge(&last)))
		last = message_before(view, &last);
	return last;
}

struct message solution_turn_so_far(const struct request_view *view)
{
	struct message user = last_user_message(view);

	return user.node ? message_after(view, &user) : user;
}

/* A nudge's note or a trial's marker may follow the turn's text. */
static bool is_turn(const cJSON *turn, const char *user)
{
	const char *own = json_string(turn, "user");

	return own && text_starts(user, own) &&
	       (!user[strlen(own)] || text_starts(user + strlen(own), NUDGE_NOTE_OPENER));
}

static const cJSON *find_turn(const struct scenario *s, const char *user)
{
	json_foreach(turn, s->is_request ? NULL : json_array(s->doc, "turns"))
		if (is_turn(turn, user))
			return turn;
	return NULL;
}

static const cJSON *find_step(const cJSON *turn, const cJSON *request)
{
	const cJSON *step = json_first(json_array(turn, "solution"));
	struct request_view view = request_view(request);

	for (struct message m = solution_turn_so_far(&view); m.node && step;
	     m = message_after(&view, &m)) {
		struct message next = message_after(&view, &m);

		if (m.role == ROLE_ASSISTANT && !is_nudge(&next))
			step = step->next;
	}
	return json_at(step, "calls.0") && !view.offers_tools ? NULL : step;
}

static void list_replies(struct solution *solution, const struct scenario *s, const cJSON *current)
{
	json_foreach(turn, json_array(s->doc, "turns")) {
		bool has_tools = json_first(s->tools) && !cJSON_IsFalse(json_get(turn, "tools"));

		json_foreach(step, json_array(turn, "solution")) {
			struct solution_reply *planned = PUSH(solution->replies, solution->count);

			*planned = (struct solution_reply){ turn, step, has_tools };
			if (step == current)
				solution->current = solution->count - 1;
		}
	}
}

void solution_find(struct solution *solution, struct scenario *const *scenarios, size_t count,
                   const cJSON *request)
{
	struct request_view view = request_view(request);
	struct message last = last_user_message(&view);
	struct buf user = { 0 };
	const cJSON *turn = NULL;

	*solution = (struct solution){ 0 };
	message_add_text(&user, &last);
	for (size_t i = 0; i < count && !turn; i++) {
		turn = find_turn(scenarios[i], buf_str(&user));

		const cJSON *step = find_step(turn, request);

		if (step)
			list_replies(solution, scenarios[i], step);
	}
	if (!solution->count) {
		solution->replies = xcalloc(1, sizeof(*solution->replies));
		solution->count = 1;
	}
	solution->replies[solution->current].has_tools = view.offers_tools;
	buf_release(&user);
}

void solution_release(struct solution *solution)
{
	free(solution->replies);
	*solution = (struct solution){ 0 };
}

struct call *sim_add_call(struct reply *reply, const char *name, const char *arguments)
{
	struct call *call = PUSH(reply->calls, reply->call_count);

	call->index = (int64_t)reply->call_count - 1;
	buf_adds(&call->name, name);
	buf_adds(&call->arguments, arguments);
	return call;
}

void solution_reply_write(const struct solution_reply *planned, bool thinking, struct reply *reply)
{
	const cJSON *step = planned->step;

	if (thinking)
		buf_adds(&reply->reasoning,
		         step ? json_string_or(step, "think", "") : GENERIC_THOUGHT);
	buf_adds(&reply->content, step ? json_string_or(step, "say", "") : GENERIC_ANSWER);
	json_foreach(call, json_array(step, "calls")) {
		const cJSON *given = json_get(call, "arguments");
		char *arguments = given ? json_text(given) : xstrdup("{}");

		sim_add_call(reply, json_string(call, "name"), arguments);
		free(arguments);
	}
	xreplace(&reply->finish_reason, reply->call_count ? "tool_calls" : "stop");
}
