#include "http/hangup.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/alloc.h"

#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE TCP_KEEPALIVE /* macOS */
#endif

enum { MAX_PIPELINED_BYTES = 64 << 10, POLL_MICROSECONDS = 50000, KEEPALIVE_SECONDS = 10 };

static void on_poll(evutil_socket_t unused, short what, void *arg)
{
	struct hangup *h = arg;
	int error = 0;
	socklen_t len = sizeof(error);

	(void)unused;
	(void)what;
	getsockopt(bufferevent_getfd(h->socket), SOL_SOCKET, SO_ERROR, &error, &len);
	if (error)
		h->gone(h->arg);
}

/* At the end of its input a socket is always readable, so no event would announce a reset. */
static void probe(struct hangup *h, int fd)
{
	int on = 1, idle = KEEPALIVE_SECONDS;

	if (h->next_byte && !evbuffer_get_length(bufferevent_get_output(h->socket)))
		h->sent_ahead = send(fd, &h->next_byte, 1, 0) == 1;
	/* A client that closes later, having read all, sends nothing more. */
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof(idle));
	event_free(h->event);
	h->event = xcheck(event_new(bufferevent_get_base(h->socket), -1, EV_PERSIST, on_poll, h));
	event_add(h->event, &(struct timeval){ .tv_usec = POLL_MICROSECONDS });
	on_poll(fd, 0, h);
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct hangup *h = arg;
	struct evbuffer *input = bufferevent_get_input(h->socket);

	(void)what;
	evbuffer_unfreeze(input, 0);

	int got = evbuffer_read(input, fd, -1), cause = errno;

	evbuffer_freeze(input, 0);
	if (got < 0 && cause != EAGAIN && cause != EINTR)
		h->gone(h->arg);
	else if (!got || evbuffer_get_length(input) > MAX_PIPELINED_BYTES)
		probe(h, fd);
}

void hangup_watch(struct hangup *h)
{
	/* libevent would take the end of input for a disconnect, and abort on pipelined bytes. */
	bufferevent_disable(h->socket, EV_READ);
	h->event = xcheck(event_new(bufferevent_get_base(h->socket), bufferevent_getfd(h->socket),
	                            EV_READ | EV_PERSIST, on_readable, h));
	event_add(h->event, NULL);
}

void hangup_release(struct hangup *h)
{
	if (h->event)
		event_free(h->event);
	h->event = NULL;
}
