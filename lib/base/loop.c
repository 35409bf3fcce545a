#include "base/loop.h"

#include <event2/event.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"
#include "base/coroutine.h"

#define LONGEST_TIMER_SECONDS 1e8

/* Jobs take their turns this often, and not after each of a stream's many events. */
#define JOB_SECONDS 0.004

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

/* The main code, or a job. */
struct job {
	struct coroutine *coroutine; /* NULL for the main code, and once it has returned */
	struct job *next;
	int signals_ignored; /* the first so many, while it lingers */
	bool is_interrupted, lingers;
};

struct loop {
	struct event_base *base;
	struct event *handlers[ARRAY_LEN(stop_signals)];
	int signal, signal_count;

	struct job main, *running; /* the jobs follow main */
	struct timer *job_timer;
	bool are_jobs_due;
};

struct timer {
	struct event *event;
	void (*fire)(void *arg);
	void *arg;
};

static void on_signal(evutil_socket_t number, short what, void *arg)
{
	struct loop *loop = arg;

	(void)what;
	loop->signal = loop->signal_count++ ? loop->signal : number;
}

/* Under nohup, a lost terminal must not end the run. */
static bool is_ignored_hangup(int number)
{
	struct sigaction current;

	return number == SIGHUP && sigaction(number, NULL, &current) == 0 &&
	       current.sa_handler == SIG_IGN;
}

static void set_true(void *arg)
{
	*(bool *)arg = true;
}

struct loop *loop_new(void)
{
	struct loop *loop = xcalloc(1, sizeof(*loop));
	struct event_config *config = xcheck(event_config_new());

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	loop->base = xcheck(event_base_new_with_config(config));
	event_config_free(config);
	loop->running = &loop->main;
	loop->job_timer = timer_new(loop, set_true, &loop->are_jobs_due);
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
		loop->handlers[i] =
			xcheck(evsignal_new(loop->base, stop_signals[i], on_signal, loop));
		if (!is_ignored_hangup(stop_signals[i]))
			event_add(loop->handlers[i], NULL);
	}
	return loop;
}

void loop_free(struct loop *loop)
{
	if (!loop)
		return;
	for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++)
		event_free(loop->handlers[i]);
	timer_free(loop->job_timer);
	event_base_free(loop->base);
	free(loop);
}

struct event_base *loop_base(struct loop *loop)
{
	return loop->base;
}

struct job *job_start(struct loop *loop, void (*run)(void *arg), void *arg)
{
	struct job *last = &loop->main;

	while (last->next)
		last = last->next;
	last->next = xcalloc(1, sizeof(*last));
	last->next->coroutine = coroutine_new(run, arg);
	timer_start(loop->job_timer, 0);
	return last->next;
}

void job_interrupt(struct job *job, bool is_on)
{
	job->is_interrupted = is_on;
}

bool job_collect(struct job *job)
{
	if (job->coroutine)
		return false;
	free(job);
	return true;
}

static void run_jobs(struct loop *loop)
{
	loop->are_jobs_due = false;
	for (struct job **link = &loop->main.next; *link;) {
		struct job *job = loop->running = *link;

		if (coroutine_resume(job->coroutine)) {
			link = &job->next;
		} else {
			job->coroutine = NULL;
			*link = job->next;
		}
	}
	loop->running = &loop->main;
	if (loop->main.next)
		timer_start(loop->job_timer, JOB_SECONDS);
}

bool loop_turn(struct loop *loop)
{
	if (loop_signal(loop))
		return false;
	if (loop->running->coroutine) {
		coroutine_yield(loop->running->coroutine);
	} else {
		event_base_loop(loop->base, EVLOOP_ONCE);
		if (loop->are_jobs_due)
			run_jobs(loop);
	}
	return !loop_signal(loop);
}

bool loop_sleep(struct loop *loop, double seconds)
{
	bool done = false;
	struct timer *timer = timer_new(loop, set_true, &done);

	timer_start(timer, seconds);
	while (loop_turn(loop) && !done)
		;
	timer_free(timer);
	return !loop_signal(loop);
}

bool loop_linger(struct loop *loop, double seconds)
{
	struct job *self = loop->running;

	self->signals_ignored = loop->signal_count;
	self->lingers = true;

	bool quiet = loop_sleep(loop, seconds);

	self->signals_ignored = 0;
	self->lingers = false;
	return quiet;
}

int loop_signal(const struct loop *loop)
{
	const struct job *self = loop->running;

	if (loop->signal_count > self->signals_ignored)
		return loop->signal;
	return self->is_interrupted && !self->lingers ? SIGINT : 0;
}

double clock_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
	struct timer *timer = arg;

	(void)fd;
	(void)what;
	timer->fire(timer->arg);
}

struct timer *timer_new(struct loop *loop, void (*fire)(void *arg), void *arg)
{
	struct timer *timer = xmalloc(sizeof(*timer));

	*timer = (struct timer){ xcheck(evtimer_new(loop->base, on_timer, timer)), fire, arg };
	return timer;
}

void timer_start(struct timer *timer, double seconds)
{
	double whole, fraction = modf(fmin(fmax(seconds, 0), LONGEST_TIMER_SECONDS), &whole);
	struct timeval delay = { (time_t)whole, (suseconds_t)(fraction * 1e6) };

	evtimer_add(timer->event, &delay);
}

void timer_stop(struct timer *timer)
{
	evtimer_del(timer->event);
}

void timer_free(struct timer *timer)
{
	if (!timer)
		return;
	event_free(timer->event);
	free(timer);
}
