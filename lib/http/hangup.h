/*
 * Notices that a client has gone while it waits for its response. Private to lib/http.
 *
 * The end of its input does not show that: a client may shut down only its sending side, and
 * read on. The two differ in that a closed socket answers data with a reset. So at that point
 * one byte of the response is sent ahead of time, and the socket is watched for an error.
 */
#ifndef HTTP_HANGUP_H
#define HTTP_HANGUP_H

#include <stdbool.h>

struct bufferevent;
struct event;

struct hangup {
	struct bufferevent *socket;
	void (*gone)(void *arg);
	void *arg;

	char next_byte;  /* may be sent whenever all output has left; 0 if none is certain */
	bool sent_ahead; /* next_byte was sent, and must not be sent again */
	struct event *event;
};

/* Takes over reading from the socket. Pipelined requests are left in its input. */
void hangup_watch(struct hangup *h);
void hangup_release(struct hangup *h);

#endif
