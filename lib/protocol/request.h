/*
 * A view of a request, the same for every protocol. It points into the request, which stays as its
 * author wrote it, and it holds nothing that must be released.
 */
#ifndef PROTOCOL_REQUEST_H
#define PROTOCOL_REQUEST_H

#include "base/json.h"
#include "protocol/message.h"

struct protocol;

struct request_view {
	const struct protocol *protocol;
	cJSON *history;     /* the list of messages; NULL if there is none */
	cJSON *system;      /* its prompt, as text or parts, if that is not among them; else NULL */
	cJSON *tools;       /* all that are declared; may be NULL */
	bool offers_tools;  /* there is one that the model may call */
	bool requires_call; /* of the tool that is named, unless that is "" */
	const char *required_tool;
	bool one_call_only;
	int64_t max_tokens; /* 0 if there is no cap */
	int64_t context;    /* that it asks the server for; usually 0 */
	int64_t choices;    /* at least 1 */
	bool streams, has_stop_strings;
	bool thinking_off;        /* in any server's spelling */
	bool thinking_off_unsure; /* only by a switch that some servers ignore on this route */
	bool hides_reasoning;     /* the server is to keep it to itself */
};

/* Takes NULL for a request that is not known. */
struct request_view request_view(const cJSON *request);

/* Servers refuse the choice of a tool where there is none, so that goes too. */
void request_drop_tools(cJSON *request);

/* At the end of a stream, on a protocol where that must be asked for. */
void request_ask_usage(cJSON *request, bool wanted);

/*
 * A message is one entry of the history. One turn may be several of them, and one may hold several
 * results, so code that only reads a conversation does best to read request_as_chat().
 */
enum role { ROLE_OTHER, ROLE_SYSTEM, ROLE_USER, ROLE_ASSISTANT, ROLE_TOOL };

enum role role_of(const cJSON *message);
const char *role_name(enum role role); /* of any but ROLE_OTHER */

struct message {
	cJSON *node; /* in the history */
	enum role role;
	const char *text; /* NULL if it has none, or has it in parts */
	cJSON *parts;     /* may be NULL; see part_text() */
	cJSON *calls;     /* the list in which they stand, or NULL; see the protocol's call() */
	bool has_reasoning;
	bool is_fragment; /* of an assistant's turn, to which its neighbours belong too */
};

struct past_call {
	const char *id; /* may be NULL */
	const char *name;
	const cJSON *arguments; /* an object, or its text */
};

/* Past either end of the history, a message's node is NULL. */
struct message message_first(const struct request_view *view);
struct message message_last(const struct request_view *view);
struct message message_after(const struct request_view *view, const struct message *m);
struct message message_before(const struct request_view *view, const struct message *m);

#define message_foreach(m, view)                                                                   \
	for (struct message m = message_first(view); (m).node; (m) = message_after(view, &(m)))

/* NULL for an image or the like. */
const char *part_text(const cJSON *part);
void message_add_text(struct buf *out, const struct message *m);

/* The size of its messages and tools as JSON. Media are left out: their bytes are no tokens. */
size_t request_prompt_bytes(const cJSON *request);

/* The function of a tool, whether that is nested or flat. */
const cJSON *tool_function(const cJSON *tool);
const char *tool_name(const cJSON *tool);    /* "" if it has none */
const cJSON *tool_schema(const cJSON *tool); /* of its arguments; may be NULL */

/*
 * The $comment of a schema that was worked out from a log's calls. A request with such tools does
 * not tell which calls are wrong. The mark is in its text, so that it lasts wherever that is
 * stored.
 */
#define INFERRED_SCHEMA "inferred by qwendiag"
bool request_has_inferred_tools(const cJSON *request);

/* The function of the declared tool with this name, or NULL. */
const cJSON *request_find_tool(const cJSON *request, const char *name);

/* The same, if tool_choice allows it, and a call to it is just its name and JSON arguments. */
const cJSON *request_callable_tool(const cJSON *request, const char *name);

/* False if tool_choice is none, or names only other tools. */
bool request_choice_allows(const cJSON *request, const char *name);

#endif
