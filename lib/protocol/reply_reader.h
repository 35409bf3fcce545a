/*
 * Finds the replies in whatever someone saved or pasted: a JSON reply, JSON
 * Lines, an event stream, `curl -i` output, what an SDK prints of a reply or an
 * error, or any of those amid other text.
 */
#ifndef PROTOCOL_REPLY_READER_H
#define PROTOCOL_REPLY_READER_H

#include "protocol/reply.h"

/* Starts as { .text = ..., .len = ... }, with a NUL after the text. */
struct reply_reader {
	const char *text;
	size_t len;

	/* About the reply that reply_reader_next() found: */
	int line;
	cJSON *request; /* the last request that came before it, or NULL; the caller may take it */

	/*
	 * The first line that looks like a reply but cannot be read, or 0; with the
	 * cause and a remedy. Amid other words it may be only prose about a reply.
	 */
	int broken_line;
	const char *broken_why, *broken_remedy;
	bool broken_amid_words;

	size_t pos, counted, wasted, line_end;
	size_t broken_end; /* of the text that a value which could not be read is known to cover */
	size_t error_end;  /* of the last error line */
	size_t code_end;   /* of the last value that was part of a script */
	int newlines;
	int is_script;       /* 1 or -1, once that has mattered */
	bool has_frames;     /* something more than a bare message has been found */
	bool found_excerpt;  /* what is queued is a bare message */
	bool is_first_frame; /* the last one taken was the first of its reply */
	bool within_chunks;  /* of LangChain's */
	cJSON *found;        /* requests and replies parsed, but not yet taken */
};

/* Fills an empty reply. False when there are no more. */
bool reply_reader_next(struct reply_reader *r, struct reply *reply);
void reply_reader_release(struct reply_reader *r);

#endif
