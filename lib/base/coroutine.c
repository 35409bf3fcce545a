#include "base/coroutine.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/alloc.h"

enum { STACK_BYTES = 8 << 20 }; /* as the main one usually has */

struct coroutine {
	void (*run)(void *arg);
	void *arg;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum turn { CALLERS_TURN, ITS_TURN, RETURNED } turn;
};

static void give_turn(struct coroutine *c, enum turn turn)
{
	pthread_mutex_lock(&c->lock);
	c->turn = turn;
	pthread_mutex_unlock(&c->lock);
	pthread_cond_signal(&c->changed);
}

static enum turn wait_during(struct coroutine *c, enum turn turn)
{
	pthread_mutex_lock(&c->lock);
	while (c->turn == turn)
		pthread_cond_wait(&c->changed, &c->lock);
	turn = c->turn;
	pthread_mutex_unlock(&c->lock);
	return turn;
}

static void *enter(void *arg)
{
	struct coroutine *c = arg;

	wait_during(c, CALLERS_TURN);
	c->run(c->arg);
	give_turn(c, RETURNED);
	return NULL;
}

struct coroutine *coroutine_new(void (*run)(void *arg), void *arg)
{
	struct coroutine *c = xcalloc(1, sizeof(*c));
	pthread_attr_t attributes;

	c->run = run;
	c->arg = arg;
	pthread_mutex_init(&c->lock, NULL);
	pthread_cond_init(&c->changed, NULL);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	xcheck(pthread_create(&c->thread, &attributes, enter, c) == 0 ? c : NULL);
	pthread_attr_destroy(&attributes);
	return c;
}

bool coroutine_resume(struct coroutine *c)
{
	give_turn(c, ITS_TURN);
	if (wait_during(c, ITS_TURN) != RETURNED)
		return true;
	pthread_join(c->thread, NULL);
	pthread_cond_destroy(&c->changed);
	pthread_mutex_destroy(&c->lock);
	free(c);
	return false;
}

void coroutine_yield(struct coroutine *self)
{
	give_turn(self, CALLERS_TURN);
	wait_during(self, CALLERS_TURN);
}
