/*
 * A wire protocol, as a table of functions. Only a protocol's own files spell its keys: other code
 * reads a request through request.h, a reply through reply.h, and edits through this table.
 */
#ifndef PROTOCOL_PROTOCOL_H
#define PROTOCOL_PROTOCOL_H

#include "protocol/reply.h"
#include "protocol/request.h"

struct stream_join;

enum frame_kind { FRAME_NONE, FRAME_WHOLE, FRAME_CHUNK };

struct protocol {
	const char *route; /* under the API's base URL */

	/* Reading a request. */
	bool (*is_request)(const cJSON *json);
	void (*view)(const cJSON *request, struct request_view *view);
	struct message (*message)(cJSON *node);
	struct past_call (*call)(const cJSON *node);
	const char *prose_keys;    /* those whose strings may be cut, separated by spaces */
	const char *arguments_key; /* of a call */

	/* Makes a request, and takes over two lists in the form of message.h. tools may be NULL. */
	cJSON *(*build)(cJSON *messages, cJSON *tools);

	/* Editing a request in place, so that all of the user's own fields stay. */
	void (*add_message)(cJSON *request, enum role role, const char *text);
	void (*add_system_text)(cJSON *request, const char *text);
	void (*ask_usage)(cJSON *request, bool wanted); /* at the end of a stream */
	void (*drop_tools)(cJSON *request);
	void (*append_text)(cJSON *message, const char *text);
	void (*drop_reasoning)(cJSON *message);
	void (*drop_media)(cJSON *message);

	/* Reading a reply. A frame is a whole body, an error or one event of a stream, parsed. */
	enum frame_kind (*frame_kind)(const cJSON *json);
	void (*absorb)(struct reply *reply, const cJSON *frame);
	/* Is this chunk about a choice that has ended already, and so part of the next reply? */
	bool (*starts_next)(const struct reply *reply, const cJSON *chunk);
	enum finish (*finish)(const char *reason);
	/* Removes a frame's raw tokens, and returns the list that holds its generated text. */
	cJSON *(*strip_tokens)(cJSON *frame);
	const char *last_event; /* the data that ends a stream */

	/* For text that may not parse: what shows a reply, its finish and its first chunk. */
	const char *reply_key; /* with its quotes */
	const char *finish_key;
	bool (*may_open_stream)(const char *line, size_t len);

	/* For stream_join.h: passing on an event, and ending an attempt that stalled. */
	void (*join_event)(struct stream_join *join, struct buf *out);
	void (*join_retry)(struct stream_join *join, const struct reply *reply, struct buf *out);
};

/* These two go by the shape of the JSON. What has no protocol's shape is read as the first's. */
const struct protocol *protocol_of_request(const cJSON *request);
const struct protocol *protocol_of_frame(const cJSON *frame);
const struct protocol *protocol_default(void);

/* The one whose route ends a path, or stands in a text; NULL if there is none. */
const struct protocol *protocol_at(const char *path);
const struct protocol *protocol_named_in(const char *text, size_t len);

/* Where a key of any protocol's reply stands in a text, with or without its quotes; or NULL. */
const char *protocol_find_reply_key(const char *text, size_t len, bool quoted);

#endif
