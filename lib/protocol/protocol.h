/*
 * A wire protocol, as a table of functions. Only a protocol's own files spell its keys: other code
 * reads a request through request.h, a reply through reply.h, and edits through this table.
 */
#ifndef PROTOCOL_PROTOCOL_H
#define PROTOCOL_PROTOCOL_H

#include "base/error.h"
#include "protocol/reply.h"
#include "protocol/request.h"

struct join_rules;
struct url;

enum frame_kind {
	FRAME_NONE,
	FRAME_WHOLE,
	FRAME_CHUNK,
	FRAME_LAST, /* a whole reply, or the last chunk if others have come before it */
};

/* A top-level field of chat completions, where another protocol spells it otherwise. */
struct spelling {
	const char *chat;
	const char *own; /* a dotted path; NULL if the protocol has nothing like it */
	/* Each makes the value in the other form, or NULL for none. Both are NULL if it is alike.
	 */
	cJSON *(*to_own)(const cJSON *value);
	cJSON *(*to_chat)(const cJSON *value);
	bool stands_alone; /* the other keys of its object hold only for the value that it had */
};

struct protocol {
	const char *name;  /* in options and files */
	const char *title; /* for people */
	const char *route;
	const char *header;      /* that its clients send; may be NULL */
	bool at_root;            /* the route is beside the base URL's /v1, and not under it */
	bool streams_lines;      /* JSON Lines, and not server-sent events */
	bool streams_by_default; /* unless the request says otherwise */
	bool needs_cap;          /* a request must have max_tokens */
	bool hides_cap;          /* on some servers, a reply that is cut off ends like any other */
	bool doubts_thinking_switch; /* some servers ignore its way to turn thinking off */

	/* Reading a request. */
	bool (*is_request)(const cJSON *json); /* by a shape that no later protocol's has */
	const char *history_key;
	const char *system_key;    /* NULL if the system prompt is a message */
	const char *context_field; /* a path to the context size that it asks for; may be NULL */
	struct message (*message)(cJSON *node);
	/* These take a message or one of its calls or parts. A name of NULL means that it is none.
	 */
	struct past_call (*call)(const cJSON *node);
	const char *(*result_id)(const cJSON *node); /* of the call that it answers */
	const char *prose_keys;    /* those whose strings may be cut, separated by spaces */
	const char *arguments_key; /* of a call */

	/* For translate.h. Chat completions, through which every translation goes, has none. */
	const struct spelling *spellings;                /* ends with a NULL chat name */
	const char *own_fields;                          /* those that mean nothing elsewhere */
	cJSON *(*history_to_chat)(const cJSON *request); /* with its texts gathered, not joined */
	void (*history_from_chat)(cJSON *request, const cJSON *messages, const char *reasoning_in);

	/* Editing a request in place, so that all of the user's own fields stay. */
	void (*add_message)(cJSON *request, enum role role, const char *text);
	void (*add_system_text)(cJSON *request, const char *text);
	void (*append_text)(cJSON *message, const char *text);
	void (*drop_reasoning)(cJSON *history, cJSON *message); /* which may be deleted */
	void (*drop_media)(cJSON *message);

	/* Reading a reply. A frame is a whole body, an error or one event of a stream, parsed. */
	enum frame_kind (*frame_kind)(const cJSON *json);
	void (*absorb)(struct reply *reply, const cJSON *frame);
	/* Is this chunk about a choice that has ended already, and so part of the next reply? */
	bool (*starts_next)(const struct reply *reply, const cJSON *chunk);
	enum finish (*finish)(const char *reason);
	/* Removes a frame's raw tokens, and returns the node that holds its generated text. */
	cJSON *(*strip_tokens)(cJSON *frame);
	const char *last_event; /* what ends a stream, for messages */

	/* For text that may not parse: what shows a reply, its finish and its first chunk. */
	const char *reply_key; /* a piece of JSON, early in a reply, that little else has */
	const char *finish_key;
	bool (*may_open_stream)(const char *line, size_t len);

	const struct join_rules *join; /* for rescuing a reply on its way to a client */
};

/* Every protocol, and then NULL. The first is the default. */
extern const struct protocol *const protocols[];

const struct protocol *protocol_named(const char *name); /* NULL if there is none */
const struct protocol *protocol_parse(const char *name, struct error *err);
const struct protocol *protocol_default(void);

/* Files name a protocol only if it is not the default. */
static inline const struct protocol *protocol_unless_default(const struct protocol *protocol)
{
	return protocol == protocol_default() ? NULL : protocol;
}

/*
 * A request with only plain text in it looks the same in three protocols, so whoever knows where it
 * went marks it. Copies keep the mark. A history that is given as a bare string becomes a list.
 */
void protocol_mark(const struct protocol *protocol, cJSON *request);

/* In a file of our own, a request whose shape would mislead names its protocol under this key. */
#define PROTOCOL_LABEL "qwendiag_api"

/* Returns a copy to store, with the label if it needs one. */
cJSON *protocol_labelled(const cJSON *request);

/* By its mark, or else by its shape. What has no protocol's shape is read as the default's. */
const struct protocol *protocol_of_request(const cJSON *request);
bool protocol_is_request(const cJSON *json);

/* NULL if it is no frame of a completion. An error alone may be any protocol's. */
const struct protocol *protocol_of_frame(const cJSON *frame);
enum frame_kind protocol_frame_kind(const cJSON *frame); /* an error is FRAME_LAST */

char *protocol_url(const struct protocol *protocol, const struct url *base);

/* The one whose route ends a path or a URL, or stands in a text; NULL if there is none. */
const struct protocol *protocol_at(const char *path);
const struct protocol *protocol_named_in(const char *text, size_t len);

/* Where a key of any protocol's reply stands in a text, or NULL. Chat's may lack its quotes. */
const char *protocol_find_reply_key(const char *text, size_t len, bool quoted);

#endif
