#include "base/loop.h"

#include <event2/event.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/alloc.h"

#define LONGEST_TIMER_SECONDS 1e8

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };

struct loop {
	struct event_base *base;
	struct event *handlers[ARRAY_LEN(stop_signals)];
	int signal;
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
	loop->signal = number;
}

/* Under nohup, a lost terminal must not end the run. */
static bool is_ignored_hangup(int number)
{
	struct sigaction current;

	return number == SIGHUP && sigaction(number, NULL, &current) == 0 &&
	       current.sa_handler == SIG_IGN;
}

struct loop *loop_new(void)
{
	struct loop *loop = xcalloc(1, sizeof(*loop));
	struct event_config *config = xcheck(event_config_new());

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	loop->base = xcheck(event_base_new_with_config(config));
	event_config_free(config);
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
	event_base_free(loop->base);
	free(loop);
}

struct event_base *loop_base(struct loop *loop)
{
	return loop->base;
}

bool loop_turn(struct loop *loop)
{
	if (!loop->signal)
		event_base_loop(loop->base, EVLOOP_ONCE);
	return !loop->signal;
}

static void set_true(void *arg)
{
	*(bool *)arg = true;
}

bool loop_sleep(struct loop *loop, double seconds)
{
	bool done = false;
	struct timer *timer = timer_new(loop, set_true, &done);

	timer_start(timer, seconds);
	while (loop_turn(loop) && !done)
		;
	timer_free(timer);
	return !loop->signal;
}

bool loop_linger(struct loop *loop, double seconds)
{
	int earlier = loop->signal;

	loop->signal = 0;

	bool quiet = loop_sleep(loop, seconds);

	if (earlier)
		loop->signal = earlier;
	return quiet;
}

int loop_signal(const struct loop *loop)
{
	return loop->signal;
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
