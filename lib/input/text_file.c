#include "input/text_file.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define BOM "\xEF\xBB\xBF"

enum { SAMPLE_BYTES = 1024 };

struct units {
	size_t width; /* in bytes */
	bool big_endian;
};

/* Without a mark, UTF-16 shows in its ASCII: every other byte is zero. */
static struct units sniff(const char *p, size_t len)
{
	size_t zeros[2] = { 0 }, sample = MIN(len, SAMPLE_BYTES);

	if (len >= 4 && (memcmp(p, "\xFF\xFE\0\0", 4) == 0 || memcmp(p, "\0\0\xFE\xFF", 4) == 0))
		return (struct units){ 4, !*p };
	if (text_starts(p, "\xFF\xFE") || text_starts(p, "\xFE\xFF"))
		return (struct units){ 2, *p == '\xFE' };
	for (size_t i = 0; i < sample; i++)
		zeros[i % 2] += !p[i];

	size_t most = MAX(zeros[0], zeros[1]), least = MIN(zeros[0], zeros[1]);

	return (struct units){ most > sample / 16 && most > 2 * least ? 2 : 1, zeros[0] == most };
}

static uint32_t unit_at(const struct buf *text, size_t at, struct units units)
{
	const unsigned char *p = (const unsigned char *)text->data + at;
	uint32_t unit = 0;

	for (size_t i = 0; i < units.width && at + units.width <= text->len; i++)
		unit = unit << 8 | p[units.big_endian ? i : units.width - 1 - i];
	return unit;
}

static bool is_surrogate(uint32_t unit, uint32_t first)
{
	return unit >> 10 == first >> 10;
}

static void decode(struct buf *text, struct units units)
{
	struct buf out = { 0 };

	for (size_t i = 0; i + units.width <= text->len; i += units.width) {
		uint32_t code = unit_at(text, i, units);

		if (is_surrogate(code, 0xD800) &&
		    is_surrogate(unit_at(text, i + units.width, units), 0xDC00)) {
			i += units.width;
			code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(text, i, units) & 0x3FF));
		}
		if (is_surrogate(code, 0xD800) || is_surrogate(code, 0xDC00) || code > 0x10FFFF)
			code = UTF8_INVALID;
		utf8_add(&out, code);
	}
	buf_release(text);
	*text = out;
}

/* Files that were joined have a mark at each seam, and one converted twice has CR CR LF. */
static void tidy_lines(struct buf *text)
{
	char *to = text->data, *end = to + text->len;

	for (const char *from = to; from < end;) {
		if (*from == *BOM && (to == text->data || to[-1] == '\n') &&
		    text_starts(from, BOM)) {
			from += strlen(BOM);
		} else if (*from == '\r') {
			from += text_starts(from, "\r\r\n") ? 3 : from[1] == '\n' ? 2 : 1;
			*to++ = '\n';
		} else {
			*to++ = *from++;
		}
	}
	buf_truncate(text, (size_t)(to - text->data));
}

void encoding_normalise(struct buf *text)
{
	struct units units = sniff(buf_str(text), text->len);

	if (units.width > 1)
		decode(text, units);
	if (text->len &&
	    (memchr(text->data, '\r', text->len) || text_find(text->data, text->len, BOM)))
		tidy_lines(text);
}

const char *encoding_fault(const char *text, size_t len)
{
	uint32_t code;

	for (size_t i = 0, size; i < len; i += size) {
		bool is_ascii = !(text[i] & 0x80);

		size = is_ascii ? 1 : utf8_decode(text + i, len - i, &code);
		if (size == 1 && !is_ascii)
			return text + i;
	}
	return NULL;
}

int file_read_within(const char *path, size_t most, struct buf *out, struct error *err)
{
	if (file_read(path, most, out, err) < 0)
		return -1;
	encoding_normalise(out);
	/* Chinese grows by half from UTF-16 to UTF-8. */
	if (out->len > most) {
		buf_release(out);
		return file_refuse_size(path, most, err);
	}
	/* The room to grow would be half as much again. */
	out->cap = out->len + 1;
	out->data = xrealloc(out->data, out->cap);
	out->data[out->len] = '\0';
	return 0;
}

int file_read_text(const char *path, struct buf *out, struct error *err)
{
	return file_read_within(path, FILE_MAX_BYTES, out, err);
}
