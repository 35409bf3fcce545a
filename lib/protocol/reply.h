/* What a server sent for one request, put together. It records; lib/classify judges. */
#ifndef PROTOCOL_REPLY_H
#define PROTOCOL_REPLY_H

#include <stdint.h>

#include "base/buf.h"
#include "base/json.h"

enum { REPLY_MAX_CALLS = 256, REPLY_MAX_CHOICES = 1024 };

/* How the transfer ended. */
enum ending {
	ENDING_COMPLETE,
	ENDING_BROKEN,      /* the connection failed after the request went out */
	ENDING_UNREACHABLE, /* it never went out */
	ENDING_TIMEOUT,     /* qwendiag gave up waiting for text */
	ENDING_CUT_SHORT,   /* qwendiag had seen enough to judge it */
	ENDING_TOO_LARGE,   /* it passed the limits of assembler.h */
};

const char *ending_name(enum ending ending);
enum ending ending_named(const char *name); /* ENDING_COMPLETE if unknown */

/* Why the server ended a reply, whatever its protocol calls that. */
enum finish {
	FINISH_MISSING,
	FINISH_STOP, /* at the model's end of turn, or at a stop string */
	FINISH_CALLS,
	FINISH_LENGTH,
	FINISH_FILTER,
	FINISH_REPETITION, /* by the server's own detector of loops */
	FINISH_ERROR,
	FINISH_OTHER,
};

struct call {
	int64_t index;
	char *id;      /* may be NULL */
	char *item_id; /* by which a stream's events name it, if that is not its index */
	struct buf name, arguments;
	bool is_freeform; /* to a tool that takes plain text, or that the protocol itself defines */
};

/* A count that the server did not give is 0. */
struct usage {
	int64_t prompt, completion, reasoning, cached;
};

/*
 * Starts as { 0 }. The texts, calls and finish are the first choice's. No text holds a NUL byte:
 * see JSON_NUL.
 */
struct reply {
	const struct protocol *protocol; /* if NULL, the first frame decides */
	int status;                      /* 0 if not known */
	enum ending ending;
	char *ending_detail;        /* may be NULL */
	double retry_after_seconds; /* 0 if not given */
	bool server_absent;         /* see struct http_result */

	bool streamed;
	bool has_choice;  /* it is recognisably a completion */
	bool done;        /* a stream's last event came, or a whole reply parsed */
	char *unreadable; /* the start of the first frame or body that made no sense */

	struct buf reasoning, content;
	const char *reasoning_field; /* the server's name for it; NULL if none came */
	cJSON *reasoning_item;       /* what the server wants back with it; may be NULL */
	struct call *calls;
	size_t call_count;
	size_t pieces;     /* frames that brought text */
	size_t text_bytes; /* in all fields of all choices */

	char *finish_reason; /* in the server's words, for showing; see reply_finish() */
	char *stop_string;   /* the stop string that fired, if the server says so */
	struct usage usage;
	int64_t cap; /* on its tokens, if the reply repeats that; else 0 */

	char *error;      /* the message of an error body or frame */
	char *error_type; /* its type and its code, where those are text */
	int error_code;

	bool is_excerpt; /* pasted without the part that would have its finish reason */
	bool two_ids_at_one_index;
	bool null_logprob;
	bool refused; /* the content is the model's refusal, which the server marked as one */
	bool closed_thinking; /* the raw tokens, where given, include </think> */

	/* The choices after the first, as they appeared. Read them through reply_choice(). */
	struct reply *others;
	size_t other_count;
	int64_t index; /* of one of those, as the server numbers it */
};

/* Folds in a parsed stream chunk, whole reply or error body. */
void reply_absorb(struct reply *reply, const cJSON *frame);

/* For a protocol's absorb(). Each takes NULL for a text or a value, and then does nothing. */
void reply_append(struct reply *reply, struct buf *field, const char *text);
void reply_append_json(struct reply *reply, struct buf *field, const cJSON *text_or_value);
void reply_append_reasoning(struct reply *reply, const char *field, const char *text);
void reply_set_word(char **word, const char *text);

/* NULL once there are too many. id and name may be NULL. */
struct call *reply_add_call(struct reply *reply, int64_t index, const char *id, const char *name);

int64_t usage_count(const cJSON *object, const char *key); /* 0 if it is absent or absurd */

/* reasons has a protocol's words for each kind of finish, separated by spaces. */
enum finish finish_among(const char *reason, const char *const reasons[FINISH_OTHER]);

const struct protocol *reply_protocol(const struct reply *reply);

/* The data that ends a stream of chat completions. Gateways add it to other streams too. */
#define DONE_EVENT "[DONE]"

enum finish reply_finish(const struct reply *reply);

/*
 * The reply as it would be with only this choice, from 0 to other_count; one beyond those is a
 * choice of which nothing has come. It borrows everything, and must not be released.
 */
struct reply reply_choice(const struct reply *reply, size_t number);

/* Have at least so many choices come, and has each one its finish reason? */
bool reply_is_finished(const struct reply *reply, int64_t choices);

/* The server's count, or else an estimate. */
int64_t reply_output_tokens(const struct reply *reply);

void reply_release(struct reply *reply);

#endif
