/* Tells a server that fails its requests from one that has died behind a live gateway. */
#include <stdlib.h>

#include "base/units.h"
#include "bisect/state.h"
#include "stats/streak.h"

enum { PROBE_SECONDS = 60 };

/* The latest trials, none of which got a reply. */
struct silence {
	size_t first;
	int64_t count, in_launch;
	const struct logged_trial *control; /* the last that did get one, or NULL */
};

static bool is_silent(const struct bisect *b, size_t index)
{
	const struct logged_trial *entry = &b->log.entries[index];

	return index >= b->seen_working_at && logged_trial_counts(entry) &&
	       !logged_trial_had_reply(entry);
}

static struct silence find_silence(const struct bisect *b)
{
	const struct trial_log *log = &b->log;
	struct silence s = { log->count };
	int64_t launch = 0;

	for (size_t i = log->count; i-- > 0 && !s.control;) {
		struct logged_trial entry = log->entries[i];

		if (logged_trial_had_reply(&entry)) {
			s.control = &log->entries[i];
		} else if (is_silent(b, i)) {
			launch = s.count++ ? launch : entry.launch;
			s.in_launch += entry.launch == launch;
			s.first = i;
		}
	}

	/* Of trials that ran together, an earlier one may have come too late for a reply. */
	size_t last = s.control ? (size_t)(s.control - log->entries) : 0;

	for (size_t i = last; s.count && s.control && i-- > last - (size_t)s.control->overlap;)
		if (is_silent(b, i))
			s.first = i;
	return s;
}

/* If a launch has never replied, its flags may be the cause, so that is no outage. */
bool bisect_suspects_outage(const struct bisect *b)
{
	return find_silence(b).in_launch >= STREAK_SHORT && bisect_has_replied(b, b->served);
}

/* Sends a tiny request, with the fields of a configuration that has had replies. */
static bool works(struct bisect *b, flag_set control)
{
	const struct trial_context *ctx = &b->runner->ctx;

	return !(b->runner->managed && b->runner->managed->needs_restart) &&
	       server_generates(ctx->server, ctx->pool.endpoint,
	                        bisect_combination(b, control)->config.patch, PROBE_SECONDS);
}

static bool comes_back(struct bisect *b, flag_set control)
{
	const struct trial_context *ctx = &b->runner->ctx;
	double deadline = clock_seconds() + ctx->wait_seconds;

	if (ctx->wait_seconds)
		progress_note(ctx->progress,
		              "the server gives no replies; waiting for it to come back");
	while (clock_seconds() < deadline && !runner_out_of_budget(b->runner) &&
	       loop_sleep(http_loop(ctx->pool.endpoint->http), 1))
		if (works(b, control))
			return true;
	return false;
}

/* Leaves out the trials from `first` on, and what they showed to be unrunnable. */
static void set_aside(struct bisect *b, size_t first)
{
	struct manifest *manifest = b->manifest;

	while (manifest->unrunnable_count) {
		struct unrunnable_record *last =
			&manifest->unrunnable[manifest->unrunnable_count - 1];

		if (last->after <= (int64_t)first)
			break;
		free(last->config);
		free(last->reason);
		manifest->unrunnable_count--;
	}
	trial_log_set_aside(&b->log, first, b->log.count);
	bisect_replay(b);
}

enum stop bisect_check_outage(struct bisect *b, struct error *err)
{
	struct silence s = find_silence(b);
	flag_set control = s.control ? bisect_flags_of(b, s.control->config) : 0;
	struct loop *loop = http_loop(b->runner->ctx.pool.endpoint->http);
	bool is_up = !s.count || works(b, control);

	if (!is_up && b->runner->managed && s.control && !loop_signal(loop)) {
		enum stop stop = bisect_restart(b, control, err);

		if (stop != STOP_DONE && stop != STOP_ERROR)
			return stop;
		is_up = works(b, control);
	}
	if (loop_signal(loop))
		return STOP_INTERRUPTED;
	if (is_up) {
		b->seen_working_at = b->log.count;
		return STOP_DONE;
	}
	set_aside(b, s.first);
	if (comes_back(b, control))
		return STOP_DONE;
	error_setup(err,
	            "the server gave no reply in the last %lld trial%s, nor to a tiny request, so "
	            "they are set aside; see that its backend runs, and carry on with --resume",
	            (long long)s.count, plural(s.count));
	return loop_signal(loop) ? STOP_INTERRUPTED : STOP_SERVER_DOWN;
}
