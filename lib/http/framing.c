#include "http/framing.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void end_head_line(struct framing *f)
{
	if (!f->line_len) {
		*f = f->is_chunked ? (struct framing){ FRAMING_CHUNKS }
		                   : (struct framing){ FRAMING_HEAD, f->content_length };
	} else if (text_equal(f->line, "transfer-encoding:chunked")) {
		f->is_chunked = true;
	} else if (text_starts(f->line, "content-length:") && !f->has_length) {
		f->has_length = true;
		f->content_length = strtoull(strchr(f->line, ':') + 1, NULL, 10);
	}
}

static void end_line(struct framing *f)
{
	f->line[f->line_len] = '\0';
	if (f->part == FRAMING_HEAD) {
		end_head_line(f);
	} else if (f->part == FRAMING_CHUNKS && f->line_len) {
		f->data_left = strtoull(f->line, NULL, 16);
		f->part = f->data_left ? FRAMING_CHUNKS : FRAMING_TRAILERS;
	} else if (f->part == FRAMING_TRAILERS && !f->line_len) {
		f->part = FRAMING_HEAD;
	}
	f->line_len = 0;
}

static void take_byte(struct framing *f, char *byte)
{
	if (*byte == '\n')
		end_line(f);
	else if (!is_space(*byte) && f->line_len < sizeof(f->line) - 1)
		f->line[f->line_len++] = to_lower(*byte);
	if (f->part == FRAMING_CHUNKS && (*byte == ';' || *byte == '\t'))
		*byte = ' ';
}

void framing_feed(struct framing *f, char *bytes, size_t len)
{
	for (char *end = bytes + len; bytes < end;) {
		size_t data = (size_t)MIN(f->data_left, (uint64_t)(end - bytes));

		f->data_left -= data;
		bytes += data;
		if (bytes < end)
			take_byte(f, bytes++);
	}
}
