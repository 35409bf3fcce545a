#include "http/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

enum { ZLIB_OR_GZIP = MAX_WBITS + 32, NO_WRAPPER = -MAX_WBITS, MOST_CODINGS = 4 };

/* Stops once out is over the limit. Returns whether the input was whole and sound. */
static bool run_zlib(struct buf *out, const struct buf *in, int format, size_t limit)
{
	z_stream z = { .next_in = (const Bytef *)buf_str(in), .avail_in = (uInt)in->len };
	int rc = inflateInit2(&z, format);

	buf_truncate(out, 0);
	while (rc == Z_OK && out->len <= limit) {
		Bytef piece[16 << 10];

		z.next_out = piece;
		z.avail_out = sizeof(piece);
		rc = inflate(&z, Z_NO_FLUSH);
		buf_add(out, piece, sizeof(piece) - z.avail_out);
		/* A gzip file may have several members. */
		if (rc == Z_STREAM_END && z.avail_in)
			rc = inflateReset(&z);
	}
	inflateEnd(&z);
	return rc == Z_STREAM_END;
}

static int undo(struct buf *body, const char *coding, size_t limit, struct error *err)
{
	bool is_deflate = text_equal_nocase(coding, "deflate");
	struct buf out = { 0 };

	if (text_equal_nocase(coding, "identity"))
		return 0;
	if (!is_deflate && !text_equal_nocase(coding, "gzip") &&
	    !text_equal_nocase(coding, "x-gzip"))
		return error_input(
			err, "its encoding is '%.40s', and only gzip and deflate are read", coding);

	bool whole = run_zlib(&out, body, ZLIB_OR_GZIP, limit);

	/* Some clients send deflate without the wrapper that HTTP asks for. */
	if (!whole && is_deflate && out.len <= limit)
		whole = run_zlib(&out, body, NO_WRAPPER, limit);
	buf_release(body);
	*body = out;
	if (out.len > limit)
		return error_input(err, "it unpacks to more than %zu MiB", limit >> 20);
	return whole ? 0 : error_input(err, "its %s data is damaged", coding);
}

int inflate_body(struct buf *out, const struct buf *body, const char *codings, size_t limit,
                 struct error *err)
{
	struct strlist list = { 0 };

	strlist_split(&list, codings, ',');
	buf_add(out, buf_str(body), body->len);

	int rc = list.count > MOST_CODINGS ? error_input(err, "it has too many encodings") : 0;

	for (size_t i = list.count; i-- > 0 && rc == 0;)
		rc = undo(out, list.items[i], limit, err);
	if (rc < 0)
		buf_release(out);
	strlist_release(&list);
	return rc;
}
