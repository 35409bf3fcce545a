/* The probe of tool calls, whole and streamed. */
#include <stdlib.h>

#include "doctor/probe.h"
#include "server/patch.h"

enum { CALL_TOKENS = 384 };

static struct answer ask_call(struct probes *p, bool stream)
{
	cJSON *request = probe_tool_request(p, CALL_TOKENS);

	if (stream) {
		json_set_bool(request, "stream", true);
		request_ask_usage(request, true);
	}
	if (p->calls_without_thinking)
		patch_turn_thinking_off(request, p->route);
	return probe_send(p, stream ? ASK_STREAMED_CALL : ASK_WHOLE_CALL, request);
}

/* Did the model, as far as can be seen, write the same both times? Some streams omit the EOS. */
static bool same_output(const struct answer *a, const struct answer *b)
{
	return a->whole && b->whole && a->mode != MODE_TOKEN_LIMIT && b->mode != MODE_TOKEN_LIMIT &&
	       a->usage.completion && b->usage.completion &&
	       llabs(a->usage.completion - b->usage.completion) <= 1;
}

static bool mismatch_repeats(struct probes *p, const struct answer first[2])
{
	if (first[0].calls_hash == first[1].calls_hash || !same_output(&first[0], &first[1]))
		return false;
	/* Whole and streamed take turns to go first, so an alternating model is no mismatch. */
	for (int i = 2; i < 2 * PROBE_ROUNDS; i++) {
		bool stream = (i + i / 2) % 2;
		struct answer again = ask_call(p, stream);

		if (again.calls_hash != first[stream].calls_hash ||
		    !same_output(&again, &first[stream]))
			return false;
	}
	return true;
}

/* qwendiag chose this cap, so reaching it is a failure only if no thinking used it up. */
static void check_cap(struct probes *p, enum question question, const struct answer *a)
{
	static const struct finding ran_on = {
		MODE_TOKEN_LIMIT,
		.evidence =
			"asked for one short call and not thinking, the model used all its tokens",
	};

	if (a->mode == MODE_TOKEN_LIMIT && !a->thinks && p->can_stop_thinking &&
	    a->usage.completion >= CALL_TOKENS / 2)
		probe_count_failure(p, question, &ran_on);
}

bool probe_calls(struct probes *p)
{
	struct answer pair[2];
	const struct answer *whole = &pair[0], *streamed = &pair[1];

	pair[0] = ask_call(p, false);
	if ((whole->status == 400 || whole->status == 422) &&
	    whole->mode != MODE_CONTEXT_OVERFLOW && whole->mode != MODE_SERVER_PARSE_ERROR) {
		probe_say(p, TOOLS_REFUSED,
		          "The server refuses a request that offers a tool (%s). No agent can work "
		          "until "
		          "it has a tool parser and a chat template with tools.",
		          whole->summary);
		p->lacks_tools = true;
		/* That failure needs no second finding. */
		probe_forget_failure(p, ASK_WHOLE_CALL, whole->mode);
		return true;
	}
	if (whole->mode == MODE_TOKEN_LIMIT && whole->thinks && p->can_stop_thinking) {
		p->calls_without_thinking = true;
		pair[0] = ask_call(p, false);
	}
	pair[1] = ask_call(p, true);
	check_cap(p, ASK_WHOLE_CALL, whole);
	check_cap(p, ASK_STREAMED_CALL, streamed);

	if (whole->mode == MODE_GARBAGE && streamed->mode == MODE_GARBAGE) {
		probe_say(p, GARBAGE,
		          "A short request gave garbage, both whole and streamed. "
		          "`qwendiag why` can tell whether the model's numbers are NaN.");
		p->failures[MODE_GARBAGE].count = 0;
	} else if (whole->whole && streamed->whole && whole->call_count &&
	           whole->calls_hash == streamed->calls_hash) {
		probe_say(p, TOOL_CALLS, "Streamed and whole replies gave the same tool call%s.",
		          p->calls_without_thinking ? ", with thinking off" : "");
	} else if (mismatch_repeats(p, pair)) {
		probe_say(
			p, STREAM_MISMATCH,
			"From output of the same length, %d times of %d, the whole reply gave one "
			"thing (%s) and the stream another (%s). Try another tool parser or server "
			"version.",
			PROBE_ROUNDS, PROBE_ROUNDS, whole->summary, streamed->summary);
	} else {
		probe_say(p, TOOL_CALLS,
		          "Could not tell whether streamed and whole tool calls agree (whole: %s; "
		          "streamed: %s). `qwendiag run` measures how often calls fail.",
		          whole->summary, streamed->summary);
		return false;
	}
	if (p->calls_without_thinking)
		unchecked(p->findings, "tool calls after thinking: the model thought for longer "
		                       "than the probe allows");
	return true;
}
