/*
 * The one event loop, with its clock, timers and stop signals.
 *
 * Code that reads top to bottom waits by turning the loop itself:
 *
 *	while (!done && loop_turn(loop))
 *		;
 *
 * Callbacks never do that, and never block. Several such pieces of code can wait at once, as jobs.
 */
#ifndef BASE_LOOP_H
#define BASE_LOOP_H

#include <stdbool.h>

struct event_base;
struct job;
struct loop;
struct timer;

/* Catches SIGINT, SIGTERM and SIGHUP for as long as it lives. */
struct loop *loop_new(void);
void loop_free(struct loop *loop);
struct event_base *loop_base(struct loop *loop);

/* Waits for events and runs their callbacks. False once a stop signal has come. */
bool loop_turn(struct loop *loop);

/* Turns the loop for so long. False if a stop signal cut that short. */
bool loop_sleep(struct loop *loop, double seconds);

/* The same for cleaning up, which a stop signal must not cut short. False if one came meanwhile. */
bool loop_linger(struct loop *loop, double seconds);

/* The stop signal that came, or 0. */
int loop_signal(const struct loop *loop);

/*
 * A job runs while the main code turns the loop. Where it turns the loop itself, it lets the others
 * run instead, and nowhere else.
 */
struct job *job_start(struct loop *loop, void (*run)(void *arg), void *arg);

/* While this is on, it is as if a stop signal had come for that job alone. */
void job_interrupt(struct job *job, bool is_on);

/* If it has returned, frees it. */
bool job_collect(struct job *job);

/* Monotonic. */
double clock_seconds(void);

/* Fires once for each timer_start(). Its callback may free it. */
struct timer *timer_new(struct loop *loop, void (*fire)(void *arg), void *arg);
void timer_start(struct timer *timer, double seconds);
void timer_stop(struct timer *timer);
void timer_free(struct timer *timer);

#endif
