#include "http/sse.h"

#include <string.h>

static struct sse_line split_field(const char *text, size_t len)
{
	static const char *const names[] = {
		[SSE_DATA] = "data:",
		[SSE_EVENT] = "event:",
		[SSE_ERROR] = "error:",
	};

	for (enum sse_field field = SSE_DATA; field <= SSE_ERROR; field++) {
		size_t skip = strlen(names[field]);

		if (len < skip || memcmp(text, names[field], skip) != 0)
			continue;
		skip += skip < len && text[skip] == ' ';
		return (struct sse_line){ field, text + skip, len - skip };
	}
	return (struct sse_line){ len ? SSE_OTHER : SSE_BLANK, text, len };
}

/* A window at a time, or a stream with only one kind of line end would take quadratic time. */
static size_t line_length(const char *s, size_t len)
{
	enum { WINDOW = 512 };

	for (size_t offset = 0; offset < len; offset += WINDOW) {
		size_t size = MIN(len - offset, (size_t)WINDOW);
		const char *lf = memchr(s + offset, '\n', size);
		const char *cr = memchr(s + offset, '\r', lf ? (size_t)(lf - s) - offset : size);

		if (cr || lf)
			return (size_t)((cr ? cr : lf) - s);
	}
	return len;
}

bool sse_next(struct sse_reader *r, const char **bytes, size_t *len, struct sse_line *line)
{
	if (r->partial_returned)
		buf_truncate(&r->partial, 0);
	r->partial_returned = false;
	if (!*len)
		return false;
	if (r->after_cr && **bytes == '\n') {
		++*bytes;
		--*len;
	}

	const char *start = *bytes;
	size_t size = line_length(start, *len);
	bool complete = size < *len;

	r->after_cr = complete && start[size] == '\r';
	*bytes += size + complete;
	*len -= size + complete;
	if (complete && !r->partial.len) {
		*line = split_field(start, size);
		return true;
	}
	buf_add(&r->partial, start, size);
	return complete && sse_rest(r, line);
}

bool sse_rest(struct sse_reader *r, struct sse_line *line)
{
	if (r->partial_returned || !r->partial.len)
		return false;
	*line = split_field(r->partial.data, r->partial.len);
	r->partial_returned = true;
	return true;
}

void sse_release(struct sse_reader *r)
{
	buf_release(&r->partial);
}

void sse_add_json(struct buf *out, cJSON *data)
{
	buf_adds(out, "data: ");
	json_write(out, data);
	buf_adds(out, "\n\n");
	cJSON_Delete(data);
}
