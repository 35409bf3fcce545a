#include "serve/sim_play.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "chat/request.h"
#include "trial/nudge.h"

#define GENERIC_THOUGHT "No scenario that I know has a reply for this, so a short one will do."
#define GENERIC_ANSWER "This is a simulated server, and it has no script for this conversation."

static const cJSON *last_user_message(const cJSON *request)
{
	const cJSON *last = NULL;

	json_foreach(message, json_array(request, "messages"))
		if (message_is(message, "user"))
			last = message;
	return last;
}

const cJSON *play_turn_so_far(const cJSON *request)
{
	const cJSON *user = last_user_message(request);

	return user ? user->next : NULL;
}

/* A nudge's note or a trial's marker may follow it. */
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

	for (const cJSON *m = play_turn_so_far(request); m && step; m = m->next)
		if (message_is(m, "assistant"))
			step = step->next;
	return json_at(step, "calls.0") && !request_tools(request) ? NULL : step;
}

static void list_cues(struct play *play, const struct scenario *s, const cJSON *due)
{
	json_foreach(turn, json_array(s->doc, "turns")) {
		bool has_tools = json_first(s->tools) && !cJSON_IsFalse(json_get(turn, "tools"));

		json_foreach(step, json_array(turn, "solution")) {
			struct cue *cue = PUSH(play->cues, play->count);

			*cue = (struct cue){ turn, step, has_tools };
			if (step == due)
				play->due = play->count - 1;
		}
	}
}

void play_find(struct play *play, struct scenario *const *scenarios, size_t count,
               const cJSON *request)
{
	struct buf user = { 0 };
	const cJSON *turn = NULL;

	*play = (struct play){ 0 };
	message_text(&user, last_user_message(request));
	for (size_t i = 0; i < count && !turn; i++) {
		turn = find_turn(scenarios[i], buf_str(&user));

		const cJSON *step = find_step(turn, request);

		if (step)
			list_cues(play, scenarios[i], step);
	}
	if (!play->count) {
		play->cues = xcalloc(1, sizeof(*play->cues));
		play->count = 1;
	}
	play->cues[play->due].has_tools = request_tools(request) != NULL;
	buf_release(&user);
}

void play_release(struct play *play)
{
	free(play->cues);
	*play = (struct play){ 0 };
}

struct call *sim_add_call(struct reply *reply, const char *name, const char *arguments)
{
	struct call *call = PUSH(reply->calls, reply->call_count);

	call->index = (int64_t)reply->call_count - 1;
	buf_adds(&call->name, name);
	buf_adds(&call->arguments, arguments);
	return call;
}

void cue_write(const struct cue *cue, bool thinking, struct reply *reply)
{
	const cJSON *step = cue->step;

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
