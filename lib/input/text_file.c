#include "input/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

enum { BLOCK_BYTES = 16 << 10, SAMPLE_BYTES = 1024 };

enum { UTF32LE, UTF32BE, UTF16LE, UTF16BE }; /* UTF-32LE's mark starts with UTF-16LE's */

static const struct encoding {
	const char *name, *mark;
	size_t width; /* of the mark, and of a unit */
} encodings[] = {
	[UTF32LE] = { "UTF-32LE", "\xFF\xFE\0\0", 4 },
	[UTF32BE] = { "UTF-32BE", "\0\0\xFE\xFF", 4 },
	[UTF16LE] = { "UTF-16LE", "\xFF\xFE", 2 },
	[UTF16BE] = { "UTF-16BE", "\xFE\xFF", 2 },
};

/* NULL for UTF-8. */
static const struct encoding *encoding_of(const char *bytes, size_t len)
{
	size_t zeros[2] = { 0 }, sample = MIN(len, SAMPLE_BYTES);

	for (const struct encoding *e = encodings; e < encodings + ARRAY_LEN(encodings); e++)
		if (len >= e->width && memcmp(bytes, e->mark, e->width) == 0)
			return e;
	/* The manual promises UTF-16 without a mark too. Every other byte of its ASCII is zero. */
	for (size_t i = 0; i < sample; i++)
		zeros[i % 2] += !bytes[i];
	if (zeros[0] > MAX(sample / 16, 2 * zeros[1]))
		return &encodings[UTF16BE];
	return zeros[1] > MAX(sample / 16, 2 * zeros[0]) ? &encodings[UTF16LE] : NULL;
}

/* Leaves only the bytes of a last, incomplete character in the block. */
static void decode(iconv_t decoder, size_t width, char *block, size_t *len, struct buf *out)
{
	char text[BLOCK_BYTES], *from = block;

	for (int cause = E2BIG; cause == E2BIG || cause == EILSEQ;) {
		char *to = text;
		size_t room = sizeof(text);

		cause = iconv(decoder, &from, len, &to, &room) == (size_t)-1 ? errno : 0;
		buf_add(out, text, (size_t)(to - text));
		if (cause == EILSEQ) {
			utf8_add(out, UTF8_INVALID);
			from += MIN(width, *len);
			*len -= MIN(width, *len);
		}
	}
	memmove(block, from, *len);
}

static int read_pieces(FILE *file, text_piece_fn *take, void *arg)
{
	char block[BLOCK_BYTES];
	size_t len = fread(block, 1, sizeof(block), file), kept = 0;
	const struct encoding *encoding = encoding_of(block, len);
	iconv_t decoder = encoding ? iconv_open("UTF-8", encoding->name) : NULL;
	struct buf piece = { 0 };

	if ((intptr_t)decoder == -1)
		return errno;
	for (bool is_first = true; len > kept; is_first = false) {
		buf_truncate(&piece, 0);
		if (encoding)
			decode(decoder, encoding->width, block, &len, &piece);
		else
			buf_add(&piece, block, len);

		size_t mark = is_first && text_starts(piece.data, UTF8_BOM) ? strlen(UTF8_BOM) : 0;

		if (!take(arg, piece.data + mark, piece.len - mark))
			break;
		kept = encoding ? len : 0;
		len = kept + fread(block + kept, 1, sizeof(block) - kept, file);
	}

	int cause = ferror(file) ? errno : 0;

	if (encoding)
		iconv_close(decoder);
	buf_release(&piece);
	return cause;
}

int file_read_pieces(const char *path, text_piece_fn *take, void *arg)
{
	FILE *file = text_equal(path, "-") ? stdin : fopen(path, "rb");
	int cause = file ? read_pieces(file, take, arg) : errno;

	if (file == stdin)
		clearerr(stdin);
	else if (file)
		fclose(file);
	return cause;
}

/* Files that were joined have a mark at each seam, and one converted twice has CR CR LF. */
static void tidy_lines(struct buf *text)
{
	char *to = text->data, *end = to + text->len;

	for (const char *from = to; from < end;) {
		if (*from == *UTF8_BOM && (to == text->data || to[-1] == '\n') &&
		    text_starts(from, UTF8_BOM)) {
			from += strlen(UTF8_BOM);
		} else if (*from == '\r') {
			from += text_starts(from, "\r\r\n") ? 3 : from[1] == '\n' ? 2 : 1;
			*to++ = '\n';
		} else {
			*to++ = *from++;
		}
	}
	buf_truncate(text, (size_t)(to - text->data));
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

struct whole_text {
	struct buf *text;
	size_t most;
};

static bool add_piece(void *arg, const char *piece, size_t len)
{
	const struct whole_text *whole = arg;

	buf_add(whole->text, piece, len);
	return whole->text->len <= whole->most;
}

int file_read_within(const char *path, size_t most, struct buf *out, struct error *err)
{
	struct stat st;
	bool too_big = !text_equal(path, "-") && stat(path, &st) == 0 && S_ISREG(st.st_mode) &&
	               (uintmax_t)st.st_size > most;
	int cause =
		too_big ? 0 : file_read_pieces(path, add_piece, &(struct whole_text){ out, most });

	too_big |= out->len > most;
	if (too_big || cause)
		buf_release(out);
	if (too_big)
		return error_input(err, "%s: this is over %zu MiB; give a smaller part of it",
		                   path_shown(path), most >> 20);
	if (cause == EISDIR)
		return error_input(err, "'%s' is a folder; name a file in it", path);
	if (cause)
		return error_input(err, "cannot read '%s': %s", path, strerror(cause));
	if (out->len &&
	    (memchr(out->data, '\r', out->len) || text_find(out->data, out->len, UTF8_BOM)))
		tidy_lines(out);
	/* Gives back the buffer's room to grow, which may be half as much again. */
	out->cap = out->len + 1;
	out->data = xrealloc(out->data, out->cap);
	out->data[out->len] = '\0';
	return 0;
}

int file_read_text(const char *path, struct buf *out, struct error *err)
{
	return file_read_within(path, FILE_MAX_BYTES, out, err);
}
