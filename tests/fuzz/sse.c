/* However an event stream is cut, its reader gives the lines of a plain split of the whole. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "http/sse.h"

static void note_line(struct buf *lines, enum sse_field field, const char *value, size_t len)
{
	buf_addc(lines, (char)('0' + field));
	buf_add(lines, value, len);
	buf_addc(lines, '\n');
}

static void note_plainly(struct buf *lines, const char *line, size_t len)
{
	enum sse_field field = text_starts(line, "data:")    ? SSE_DATA
	                       : text_starts(line, "event:") ? SSE_EVENT
	                       : text_starts(line, "error:") ? SSE_ERROR
	                       : len                         ? SSE_OTHER
	                                                     : SSE_BLANK;
	size_t name = field == SSE_OTHER || field == SSE_BLANK ? 0 : strcspn(line, ":") + 1;

	name += name && line[name] == ' ';
	note_line(lines, field, line + name, len - name);
}

static struct buf split_plainly(const struct buf *input)
{
	struct buf lines = { 0 };

	for (const char *p = input->data, *end = p + input->len; p < end;) {
		const char *line = p;

		while (p < end && *p != '\r' && *p != '\n')
			p++;
		note_plainly(&lines, line, (size_t)(p - line));
		if (p < end)
			p += text_starts(p, "\r\n") ? 2 : 1;
	}
	return lines;
}

static struct buf read_in_pieces(const struct buf *input, size_t most, struct rng *rng)
{
	struct sse_reader reader = { 0 };
	struct buf lines = { 0 };
	struct sse_line line;

	for (struct span rest = { input->data, input->len }; rest.len;) {
		size_t len;
		char *piece = fuzz_piece(&rest, most, rng, &len);

		for (const char *p = piece; sse_next(&reader, &p, &len, &line);)
			note_line(&lines, line.field, line.value, line.len);
		REQUIRE(len == 0);
		free(piece);
	}
	if (sse_rest(&reader, &line))
		note_line(&lines, line.field, line.value, line.len);
	REQUIRE(!sse_rest(&reader, &line));
	sse_release(&reader);
	return lines;
}

void fuzz_sse(const struct buf *input)
{
	static const size_t sizes[] = { 1, 3, 100, SIZE_MAX };
	struct buf expected = split_plainly(input);
	struct rng rng = fuzz_rng(input);

	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		struct buf lines = read_in_pieces(input, sizes[i], &rng);

		require_same_text("the lines", buf_str(&lines), buf_str(&expected));
		REQUIRE(lines.len == expected.len &&
		        memcmp(buf_str(&lines), buf_str(&expected), lines.len) == 0);
		buf_release(&lines);
	}
	buf_release(&expected);
}
