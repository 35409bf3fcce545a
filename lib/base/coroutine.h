/*
 * A function with a stack of its own, which runs only between coroutine_resume() and its own next
 * coroutine_yield(). So no two run at once, and nothing needs a lock.
 *
 * Each is a thread that waits for its turn, since ucontext is missing from musl, deprecated on
 * macOS and opaque to the sanitizers.
 */
#ifndef BASE_COROUTINE_H
#define BASE_COROUTINE_H

#include <stdbool.h>

struct coroutine;

struct coroutine *coroutine_new(void (*run)(void *arg), void *arg);

/* Not from a coroutine. False once it has returned, which frees it. */
bool coroutine_resume(struct coroutine *c);

void coroutine_yield(struct coroutine *self);

#endif
