/* The server's side of a protocol, as a table of functions. Private to wire.c and its writers. */
#ifndef SIM_WRITER_H
#define SIM_WRITER_H

#include "sim/wire.h"

/* A reply's parts are its reasoning and its answer, where it has them, and then each call. */
struct part {
	enum { PART_REASONING, PART_ANSWER, PART_CALL } kind;
	int64_t number;          /* from 0 */
	const char *text;        /* of a call, its arguments */
	const struct call *call; /* NULL for the others */
};

/* Past the last part, the text is NULL. */
struct part wire_part(const struct wire *w, size_t number);

#define part_foreach(p, w)                                                                         \
	for (struct part p = wire_part(w, 0); (p).text; (p) = wire_part(w, (size_t)(p).number + 1))

struct writer {
	const struct protocol *protocol;
	unsigned (*signs)(const struct wire *w);

	cJSON *(*whole)(const struct wire *w);
	cJSON *(*refusal)(const struct wire *w);

	/* A stream. A call's first piece may be empty. open() and end_part() may be NULL. */
	void (*open)(struct wire *w, struct buf *out);
	void (*add_piece)(struct wire *w, const struct part *part, const char *text, bool is_first,
	                  struct buf *out);
	void (*end_part)(struct wire *w, const struct part *part, struct buf *out);
	void (*finish)(struct wire *w, struct buf *out);
	void (*fail)(struct wire *w, struct buf *out);
};

extern const struct writer chat_writer, responses_writer, anthropic_writer, ollama_writer;

/* The reply's error in OpenAI's shape, which servers use on other routes too, and its type. */
cJSON *wire_new_error(const struct wire *w);
const char *wire_error_type(const struct wire *w);

/* A call's arguments as an object, which is empty if they are broken. */
cJSON *wire_new_arguments(const struct call *call);

/* Writes an event that is named after its type, and frees it. */
void wire_add_event(struct buf *out, cJSON *event);

#endif
