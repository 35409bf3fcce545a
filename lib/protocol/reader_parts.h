/* What the files of the reply reader share. Private to them. */
#ifndef PROTOCOL_READER_PARTS_H
#define PROTOCOL_READER_PARTS_H

#include <stdlib.h>

#include "base/text.h"
#include "input/pasted.h"
#include "protocol/reply_reader.h"

/* A reply names its choices within this many bytes of any syntax error before them. */
enum { CHOICES_GAP_BYTES = 1024 };

static inline const char *here(const struct reply_reader *r)
{
	return r->text + r->pos;
}

static inline size_t line_length(struct reply_reader *r)
{
	if (r->line_end <= r->pos) {
		const char *end = memchr(here(r), '\n', r->len - r->pos);

		r->line_end = end ? (size_t)(end - r->text) : r->len;
	}
	return r->line_end - r->pos;
}

static inline void skip_line(struct reply_reader *r)
{
	r->pos = MIN(r->len, r->pos + line_length(r) + 1);
}

static inline int line_number(struct reply_reader *r)
{
	for (; r->counted < r->pos; r->counted++)
		r->newlines += r->text[r->counted] == '\n';
	return r->newlines + 1;
}

/* The mistake's offset counts from the position. */
static inline void note_broken(struct reply_reader *r, struct paste_error mistake, bool amid_words)
{
	if (r->broken_line && (amid_words || !r->broken_amid_words))
		return;
	r->broken_line = line_number(r) + text_line_at(here(r), mistake.offset) - 1;
	r->broken_why = mistake.cause;
	r->broken_remedy = mistake.remedy;
	r->broken_amid_words = amid_words;
}

/* Past indentation, a Markdown quote, or the "< " of curl -v. */
static inline const char *line_content(const struct reply_reader *r)
{
	const char *s = here(r) + strspn(here(r), " \t>");

	return text_starts(s, "< ") ? s + 2 : s;
}

static inline int status_line(const char *s)
{
	if (!text_starts(s, "HTTP/") || !is_digit(s[5]))
		return 0;
	s += strlen("HTTP/");
	s += strspn(s, "0123456789.");

	long status = *s == ' ' ? strtol(s, NULL, 10) : 0;

	return status >= 100 && status < 600 ? (int)status : 0;
}

/* Event streams, in reader_streams.c. */

bool reader_starts_frame(const char *s);
bool reader_starts_next(const struct reply *reply, const cJSON *chunk);

/* A stream that has lost its line ends is not one: it is read object by object. */
bool reader_opens_stream(struct reply_reader *r, const char *s);

/* False if the stream has been damaged by pasting, and must not be judged. */
bool reader_read_stream(struct reply_reader *r, struct reply *reply);

/* Values, in reader_values.c. Each queues what it finds at the position, and moves on. */

void reader_read_object(struct reply_reader *r);

/* For a value as Python or Node prints it. */
bool reader_opens_printed(const char *s);
void reader_read_printed(struct reply_reader *r);

#endif
