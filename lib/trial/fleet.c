#include "trial/fleet.h"

#include <math.h>
#include <stdio.h>

#define WATCH_SECONDS 0.01
#define LIMIT_STALL_SECONDS 0.3

enum { SHORTEST_STALL_SECONDS = 2 };

void fleet_follow(struct fleet *f, struct runner *first)
{
	f->servers->runner = first;
	for (struct fleet_server *s = f->servers + 1; s < f->servers + f->count; s++) {
		struct runner *runner = s->runner = &s->own_runner;

		runner->first = first;
		runner->ctx.first = &first->ctx;
		runner->ctx.pool.endpoint = &s->endpoint;
		runner->ctx.pool.timeouts = first->ctx.pool.timeouts;
		runner->ctx.server = &s->server;
		runner->ctx.settings = first->ctx.settings;
		runner->ctx.progress = first->ctx.progress;
		runner->dir = first->dir;
		runner->managed = &s->managed;
		s->managed.dir = first->managed->dir;
		/* The first server has shown what its launch comes to, which edits go by. */
		if (s->managed.launcher) {
			launch_config_release(&s->managed.launcher->base);
			launch_config_copy(&s->managed.launcher->base,
			                   &first->managed->launcher->base);
		}
		if (!strlist_equal(&s->managed.widening, &first->managed->widening)) {
			fleet_interrupt(s);
			strlist_release(&s->managed.widening);
			strlist_extend(&s->managed.widening, &first->managed->widening);
			s->managed.needs_restart = true;
		}
	}
}

static void do_work(void *arg)
{
	struct fleet_server *s = arg;

	s->stop = s->work(s->arg, s, &s->err);
}

static void begin(struct fleet *f, struct fleet_server *s, fleet_work *work, void *arg)
{
	s->work = work;
	s->arg = arg;
	s->stop = STOP_DONE;
	s->job = job_start(f->loop, do_work, s);
}

static bool is_at_work(struct fleet_server *s)
{
	if (s->job && job_collect(s->job))
		s->job = NULL;
	return s->job != NULL;
}

/* One that fails is tried again when it is needed, by work that can say what that means. */
static enum stop preload(void *arg, struct fleet_server *s, struct error *err)
{
	(void)arg;
	return configuration_switch(&s->runner->ctx.plain, s->runner, false, err);
}

void fleet_preload(struct fleet *f, uint32_t slots)
{
	for (struct fleet_server *s = f->servers; s < f->servers + f->count; s++)
		if (slots >> s->slot & 1 && !is_at_work(s) &&
		    !configuration_is_served(&s->runner->ctx.plain, s->runner))
			begin(f, s, preload, NULL);
}

enum stop fleet_await_first(struct fleet *f, struct error *err)
{
	struct fleet_server *failed = NULL;

	for (bool is_loading = true; is_loading;) {
		loop_linger(f->loop, WATCH_SECONDS);
		is_loading = false;
		failed = NULL;
		for (struct fleet_server *s = f->servers; s < f->servers + f->count; s++) {
			if (s->work != preload)
				continue;
			if (is_at_work(s)) {
				is_loading = true;
			} else if (s->stop == STOP_DONE) {
				s->work = NULL; /* It is the caller's now, and so not idle. */
				return STOP_DONE;
			} else if (!failed) {
				failed = s;
			}
		}
	}
	if (failed)
		*err = failed->err;
	return failed ? failed->stop : STOP_DONE;
}

void fleet_interrupt(struct fleet_server *server)
{
	if (server->job)
		job_interrupt(server->job, true);
}

bool fleet_may_go_on(const struct fleet *f, struct fleet_server *server)
{
	if (!f->is_ending)
		job_interrupt(server->job, false);
	return !loop_signal(f->loop);
}

bool fleet_wait(const struct fleet *f, struct fleet_server *server)
{
	server->is_waiting = true;

	bool goes_on = loop_turn(f->loop);

	server->is_waiting = false;
	return goes_on;
}

static struct managed_server *managed_of(struct fleet_server *s)
{
	return s->slot ? &s->managed : s->runner ? s->runner->managed : NULL;
}

/* NULL if some server is at work, or none is up. The main code may drive one that has had no work.
 */
static struct managed_server *find_idle(struct fleet *f, const struct fleet_server *queued)
{
	struct managed_server *idle = NULL;

	for (struct fleet_server *s = f->servers; s < f->servers + f->count; s++) {
		struct managed_server *m = managed_of(s);

		if (!m || !m->launcher || !m->launcher->running || m->launcher->is_queued)
			continue;

		bool is_done = !is_at_work(s) && (s->work || !queued->job);

		if (m->launcher->stopping || !(s->is_waiting || is_done))
			return NULL;
		idle = m;
	}
	return idle;
}

/* A limit on the user's jobs will not pass. Anything else gets as long as a new load would take. */
static double stall_allowed(const struct managed_server *idle, const char *reason)
{
	bool is_limit = text_mentions(reason, "QOS|Assoc|Licenses");
	double load = idle->launch ? idle->dir->manifest.launches[idle->launch - 1].seconds : 0;

	return is_limit ? LIMIT_STALL_SECONDS : fmax(load, SHORTEST_STALL_SECONDS);
}

void fleet_make_room(struct fleet *f, struct fleet_server *queued)
{
	struct managed_server *idle = managed_of(queued) ? find_idle(f, queued) : NULL;

	if (!idle || !queued->stalled_at)
		queued->stalled_at = idle ? clock_seconds() : 0;
	if (!idle || clock_seconds() - queued->stalled_at <
	                     stall_allowed(idle, managed_of(queued)->launcher->queue_reason))
		return;
	launcher_tell(idle->launcher, "its job is idle, and makes room for that of server %d",
	              queued->slot);
	idle->needs_restart = idle->gave_way = true;
	launcher_stop(idle->launcher);
	queued->stalled_at = 0;
}

void fleet_end(struct fleet *f)
{
	f->is_ending = true;
	for (int slot = 0; slot < f->count; slot++)
		fleet_interrupt(&f->servers[slot]);
}

/* Begins the work where it can. Returns whether any server has some, or will have. */
static bool hand_out(struct fleet *f, fleet_work *work, void *arg)
{
	bool is_busy = false;

	for (struct fleet_server *s = f->servers; s < f->servers + f->count; s++) {
		if (!is_at_work(s) && s->work != work && !s->is_retired && !f->is_ending)
			begin(f, s, work, arg);
		is_busy |= s->job != NULL;
	}
	return is_busy;
}

static void forget_work(struct fleet *f)
{
	f->is_ending = false;
	for (int slot = 0; slot < f->count; slot++)
		f->servers[slot].work = NULL;
}

enum stop fleet_run(struct fleet *f, fleet_work *work, void (*watch)(void *arg), void *arg,
                    struct error *err)
{
	enum stop stop = STOP_DONE;

	while (hand_out(f, work, arg)) {
		loop_linger(f->loop, WATCH_SECONDS);
		for (struct fleet_server *s = f->servers; s < f->servers + f->count; s++) {
			if (f->is_ending || s->work != work || s->stop == STOP_DONE)
				continue;
			stop = s->stop;
			*err = s->err;
			fleet_end(f);
		}
		if (watch && !f->is_ending)
			watch(arg);
	}
	forget_work(f);
	return stop == STOP_DONE && loop_signal(f->loop) ? STOP_INTERRUPTED : stop;
}

void fleet_clean_up(struct fleet *f, fleet_work *work, void *arg)
{
	for (int slot = 0; slot < f->count; slot++) {
		f->servers[slot].is_retired = false;
		fleet_interrupt(&f->servers[slot]);
	}
	while (hand_out(f, work, arg))
		loop_linger(f->loop, WATCH_SECONDS);
	forget_work(f);
}

struct slot_prefix fleet_prefix(const struct fleet *f, const struct fleet_server *server)
{
	struct slot_prefix prefix = { "" };

	if (f->count > 1)
		snprintf(prefix.s, sizeof(prefix.s), "server %d: ", server->slot);
	return prefix;
}
