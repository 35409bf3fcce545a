/*
 * The bytes of a client's requests. Following their framing blanks out separators and nothing
 * else, however they are cut, and never touches a body. Unpacking keeps to its limit.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "http/framing.h"
#include "http/inflate.h"

static struct buf follow(const struct buf *input, size_t most, struct rng *rng)
{
	struct framing framing = { 0 };
	struct buf out = { 0 };

	for (struct span rest = { input->data, input->len }; rest.len;) {
		size_t len;
		char *piece = fuzz_piece(&rest, most, rng, &len);

		framing_feed(&framing, piece, len);
		buf_add(&out, piece, len);
		free(piece);
	}
	return out;
}

static void require_same_bytes(const struct buf *a, const struct buf *b)
{
	REQUIRE(a->len == b->len && memcmp(buf_str(a), buf_str(b), a->len) == 0);
}

static void check_any_bytes(const struct buf *input, struct rng *rng)
{
	struct buf whole = follow(input, SIZE_MAX, rng), cut = follow(input, 3, rng);

	require_same_bytes(&whole, &cut);
	for (size_t i = 0; i < input->len; i++)
		REQUIRE(whole.data[i] == input->data[i] ||
		        (whole.data[i] == ' ' &&
		         (input->data[i] == ';' || input->data[i] == '\t')));
	buf_release(&whole);
	buf_release(&cut);
}

/* Two requests with this body: a sized one, and a chunked one. */
static struct buf frame(const struct buf *body, char separator)
{
	struct buf out = { 0 };

	buf_addf(&out, "POST / HTTP/1.1\r\nContent-Length: %zu\r\nA: b;c\r\n\r\n", body->len);
	buf_add(&out, buf_str(body), body->len);
	buf_addf(&out, "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n%zx%cface=1\r\n;",
	         body->len + 1, separator);
	buf_add(&out, buf_str(body), body->len);
	buf_addf(&out, "\r\n0%cend\r\nA: b;c\r\n\r\n", separator);
	return out;
}

static void check_as_body(const struct buf *body, struct rng *rng)
{
	struct buf sent = frame(body, ';'), expected = frame(body, ' ');
	struct buf got = follow(&sent, 100, rng);

	require_same_bytes(&got, &expected);
	buf_release(&sent);
	buf_release(&expected);
	buf_release(&got);
}

static void check_unpacking(const struct buf *input)
{
	enum { LIMIT = 4096 };
	uLongf len = compressBound(input->len);
	char *bytes = xmalloc(len);
	struct buf out = { 0 };
	struct error err;

	if (inflate_body(&out, input, "deflate", LIMIT, &err) < 0)
		require_refusal(&err);
	REQUIRE(out.len <= LIMIT);
	buf_release(&out);

	compress((Bytef *)bytes, &len, (const Bytef *)buf_str(input), input->len);
	if (inflate_body(&out, &(struct buf){ bytes, len }, "deflate", LIMIT, &err) == 0)
		require_same_bytes(&out, input);
	else
		REQUIRE(input->len > LIMIT);
	buf_release(&out);
	free(bytes);
}

void fuzz_request(const struct buf *input)
{
	struct rng rng = fuzz_rng(input);

	check_any_bytes(input, &rng);
	check_as_body(input, &rng);
	check_unpacking(input);
}
