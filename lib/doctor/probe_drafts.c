/* The probe of speculative decoding: does the model accept its drafts? */
#include "base/text.h"
#include "doctor/probe.h"
#include "server/patch.h"

enum { COPY_TOKENS = 96, ENOUGH_DRAFTED = 32, NEAR_ZERO_PERCENT = 5 };

/* Any drafter foresees a copy, even one that only looks up n-grams in the prompt. */
#define PASSAGE                                                                                    \
	"The ferry leaves the north pier at seven, calls at both islands, and is back before "     \
	"noon. In winter it runs only on weekdays, and not at all when the wind is from the "      \
	"east. Tickets are sold on board, and bicycles travel free."

bool probe_drafts(struct probes *p)
{
	const struct endpoint *e = p->pool.endpoint;
	struct drafts before = p->drafts, after;
	cJSON *request = probe_request(p, "Repeat this exactly, and say nothing else: " PASSAGE,
	                               COPY_TOKENS);

	if (p->can_stop_thinking)
		patch_turn_thinking_off(request, p->route);
	drafts_ask(&before, p->server, e);

	struct answer a = probe_send(p, ASK_COPY, request);

	after = p->drafts;
	drafts_ask(&after, p->server, e);

	bool looks_up = drafts_may_be_ngrams(p->server, e);
	/* A drafting model should do well on any text, so all that is known of it counts. */
	double drafted = after.drafted - (looks_up ? before.drafted : 0);
	double accepted = after.accepted - (looks_up ? before.accepted : 0);
	bool is_mean = after.mean_length > 0;

	if (!is_mean && drafted < ENOUGH_DRAFTED) {
		probe_say(p, DRAFTS, "Could not tell whether drafts are accepted (%s).",
		          a.whole ? "the server reported too few" : a.summary);
		return false;
	}

	double percent = 100 * (is_mean ? after.mean_length - 1 : accepted / drafted);
	bool is_low = percent < NEAR_ZERO_PERCENT;
	bool is_excused = looks_up && (is_mean || !strstr(a.text, PASSAGE));
	struct buf figure = { 0 };

	if (is_mean)
		buf_addf(&figure, "The model accepts %.2f drafted tokens a step",
		         after.mean_length - 1);
	else
		buf_addf(&figure, "The model accepted %.0f of %.0f drafted tokens", accepted,
		         drafted);
	if (!is_low)
		probe_say(p, DRAFTS, "%s.", buf_str(&figure));
	else if (is_excused)
		probe_say(p, DRAFTS,
		          "%s. Could not tell whether that is a fault: drafts from n-grams "
		          "are rightly rejected on fresh text.",
		          buf_str(&figure));
	else
		probe_say(p, DRAFTS_REJECTED,
		          "%s, so speculation only slows it down. The draft model or MTP weights "
		          "may be "
		          "missing, damaged or made for another model. Mend them, or turn "
		          "speculation off.",
		          buf_str(&figure));
	buf_release(&figure);
	return !is_low || !is_excused;
}
