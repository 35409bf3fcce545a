/* What stream_join.c and whole_join.c need to know of a protocol. Each has a NAME_join.c. */
#ifndef PROTOCOL_JOIN_RULES_H
#define PROTOCOL_JOIN_RULES_H

#include "protocol/reply.h"

enum text_kind { KIND_THINKING, KIND_ANSWER, TEXT_KINDS, KIND_CALL = TEXT_KINDS, KIND_OTHER };

/* Where a frame has text. Some servers send the thinking twice, under two names. */
enum channel { CHANNEL_THINKING, CHANNEL_ALIAS, CHANNEL_ANSWER, CHANNELS };

/* Calls that are to stand in place of the end of a text. */
struct text_calls {
	enum text_kind kind;
	size_t start;
	const struct call *calls; /* with ids */
	size_t count;
};

enum frame_role {
	FRAME_IS_FOREIGN,  /* an error, a ping or the like, which is never changed */
	FRAME_IS_PREAMBLE, /* of the response; a later attempt's is left out */
	FRAME_IS_GENERAL,  /* about no one part */
	FRAME_OPENS,       /* a part: an item or a block */
	FRAME_OPENS_TEXT,  /* within a part */
	FRAME_CONTINUES,
	FRAME_CLOSES_TEXT,
	FRAME_CLOSES,
};

/* Points into the frame. */
struct frame_view {
	enum frame_role role;
	bool names_reply;      /* it has the response's id */
	cJSON *text[CHANNELS]; /* the strings that add to the reply; or NULL */

	/* The part that it is about, as the server names that: by an id, an index or both. */
	const char *id;
	int64_t index;       /* negative if there is none */
	cJSON *item;         /* the part itself, if the frame opens or closes it; may be NULL */
	enum text_kind kind; /* of the item */
};

/* An item or a block, as the client has it. It may go on through several attempts. */
struct joined_part {
	enum text_kind kind;
	int64_t index;
	char *id;         /* may be NULL */
	cJSON *item;      /* as it was last sent; may be NULL */
	cJSON *opener;    /* the frame that opened its text; may be NULL */
	cJSON *piece;     /* the first frame that continued it; may be NULL */
	struct buf text;  /* all that was sent */
	bool is_edited;   /* so the server's own repetitions of its text are wrong */
	bool is_left_out; /* the client has none of it */

	/* The rest is the writer's own. */
	char *server_id; /* in the latest attempt that has it; may be NULL */
	int64_t server_index;
	cJSON *closing; /* the server's frames, deferred; may be NULL */
	bool is_open, is_continued;
};

/* The response, as the client has it. */
struct joined {
	cJSON *identity; /* the first frame that named it; may be NULL */
	int64_t frames;  /* sent so far, from that one on */
	struct joined_part *parts;
	size_t part_count;
	struct usage usage; /* the first prompt, and the output of all attempts */
};

/* Functions that make frames return a list of them, in which a string stands for raw bytes. */
struct join_rules {
	bool names_events;        /* after the type of their frames */
	const char *calls_reason; /* the finish of a reply that ends in calls; may be NULL */

	struct frame_view (*view)(cJSON *frame);
	/* Makes a frame fit what the client has had. part is NULL if it is about none. */
	void (*fit)(const struct joined *joined, struct joined_part *part, cJSON *frame);
	/* Where a frame may have both text and the finish: leaves only the text. Or NULL. */
	void (*unfinish)(cJSON *frame);

	/* For a stream that was cut short. The first is NULL for a protocol without parts. */
	cJSON *(*closing_frames)(const struct joined_part *part);
	cJSON *(*ending_frames)(void);
	cJSON *(*call_frames)(const struct call *call, int64_t number);
	/* Where an answer may come with the ending alone: a part for it, left open. Or NULL. */
	cJSON *(*answer_frames)(const struct joined *joined, const char *text);

	/* These take a whole reply, or a frame from the end of a stream. */
	void (*finish_with_calls)(
		cJSON *frame); /* NULL if calls make no difference to the finish */
	void (*set_usage)(cJSON *frame, const struct usage *usage);

	/* These take a whole reply. */
	void (*set_text)(cJSON *whole, enum text_kind kind, const char *text);
	void (*add_call)(cJSON *whole, const struct call *call, int64_t number);

	cJSON *(*error_body)(const char *message); /* NULL if it is OpenAI's */
};

extern const struct join_rules chat_join_rules, responses_join_rules, anthropic_join_rules,
	ollama_join_rules;

static inline const struct buf *reply_text(const struct reply *reply, enum text_kind kind)
{
	return kind == KIND_THINKING ? &reply->reasoning : &reply->content;
}

/* join_rules.c */

/* Adds an attempt's counts to those of the attempts before it. */
struct usage usage_with(struct usage earlier, const struct reply *reply);

/* Sets the count at a dotted path, if the server has one there. */
void usage_replace(cJSON *frame, const char *path, int64_t count);

cJSON *call_arguments(const struct call *call); /* parsed; to be freed */

cJSON *frame_text(const cJSON *frame, const char *path); /* NULL unless a string is there */
cJSON *frame_add(cJSON *frames, const char *type);       /* type may be NULL */

/* Removes the members of a list that have this type, but for the first, which it returns. */
cJSON *list_keep_first(cJSON *list, const char *type);

/* Puts the answer after the members of the thinking's type, and before the others. */
void list_add_answer(cJSON *list, const char *thinking_type, cJSON *answer);

#endif
