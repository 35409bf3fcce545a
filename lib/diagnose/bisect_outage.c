/* Tells a server that fails its requests from one that is gone, behind a gateway that is not. */
#include "base/text.h"
#include "base/units.h"
#include "diagnose/bisect.h"
#include "stats/streak.h"

enum { PROBE_SECONDS = 60 };

/* The latest trials, none of which got a reply. */
struct silence {
	size_t first;
	int64_t count, in_launch;
	const struct take *witness; /* the last that did get one, or NULL */
};

static bool is_silent(const struct bisect *b, size_t index)
{
	const struct take *take = &b->tape->takes[index];

	return index >= b->vouched && take_counts(take) && !take_had_reply(take);
}

static struct silence find_silence(const struct bisect *b)
{
	const struct tape *tape = b->tape;
	struct silence s = { tape->count };
	int64_t launch = 0;

	for (size_t i = tape->count; i-- > 0 && !s.witness;) {
		struct take take = tape->takes[i];

		if (take_had_reply(&take)) {
			s.witness = &tape->takes[i];
		} else if (is_silent(b, i)) {
			launch = s.count++ ? launch : take.launch;
			s.in_launch += take.launch == launch;
			s.first = i;
		}
	}

	/* Of trials that ran together, an earlier one may have come too late for a reply. */
	size_t last = s.witness ? (size_t)(s.witness - tape->takes) : 0;

	for (size_t i = last; s.count && s.witness && i-- > last - (size_t)s.witness->overlap;)
		if (is_silent(b, i))
			s.first = i;
	return s;
}

/* A launch that has never replied may be the flip's own doing, which the search is there to see. */
bool bisect_suspects_outage(const struct bisect *b)
{
	return find_silence(b).in_launch >= STREAK_SHORT && bisect_has_replied(b, b->served);
}

/* With the request fields of a configuration that has worked, in case no other does. */
static bool works(struct bisect *b, flag_set witness)
{
	const struct stage *stage = &b->lab->stage;

	return !b->is_down &&
	       server_generates(stage->server, stage->chat.endpoint,
	                        bisect_arm(b, witness)->variant.patch, PROBE_SECONDS);
}

static bool comes_back(struct bisect *b, flag_set witness)
{
	const struct stage *stage = &b->lab->stage;
	double deadline = clock_seconds() + stage->wait_seconds;

	if (stage->wait_seconds)
		stage_notice(stage, "the server gives no replies; waiting for it to come back");
	while (clock_seconds() < deadline && !lab_out_of_budget(b->lab) &&
	       loop_sleep(http_loop(stage->chat.endpoint->http), 1))
		if (works(b, witness))
			return true;
	return false;
}

/* What was concluded from those trials goes with them. */
static void set_aside(struct bisect *b, size_t first)
{
	cJSON *unrunnable = json_array(b->lab->dir->manifest, UNRUNNABLE);

	while (json_integer(json_last(unrunnable), "after", 0) > (int64_t)first)
		cJSON_Delete(cJSON_DetachItemViaPointer(unrunnable, json_last(unrunnable)));
	tape_set_aside(b->tape, first);
	bisect_replay(b);
}

enum stop bisect_check_outage(struct bisect *b, struct error *err)
{
	struct silence s = find_silence(b);
	flag_set witness = s.witness ? bisect_config(b, s.witness->config) : 0;
	struct loop *loop = http_loop(b->lab->stage.chat.endpoint->http);
	bool is_up = !s.count || works(b, witness);

	if (!is_up && b->lab->host && s.witness && !loop_signal(loop)) {
		enum stop stop = bisect_restart(b, witness, err);

		if (stop != STOP_DONE && stop != STOP_ERROR)
			return stop;
		is_up = works(b, witness);
	}
	if (loop_signal(loop))
		return STOP_INTERRUPTED;
	if (is_up) {
		b->vouched = b->tape->count;
		return STOP_DONE;
	}
	set_aside(b, s.first);
	if (comes_back(b, witness))
		return STOP_DONE;
	error_setup(err,
	            "the server gave no reply in the last %lld trial%s, nor to a tiny request, so "
	            "they are set aside; see that its backend runs, and carry on with --resume",
	            (long long)s.count, plural(s.count));
	return loop_signal(loop) ? STOP_INTERRUPTED : STOP_SERVER_DOWN;
}
