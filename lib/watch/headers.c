#include "watch/headers.h"

#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"
#include "http/endpoint.h"

/* These describe one connection, and not the message. */
static const char hop_headers[] =
	"connection keep-alive proxy-connection proxy-authorization proxy-authenticate te "
	"trailer transfer-encoding upgrade";

static const char body_headers[] =
	"content-length content-encoding content-md5 content-digest repr-digest digest etag";

bool headers_mention(const struct strlist *headers, const char *name, const char *phrases)
{
	for (size_t i = 0; i < headers->count; i++)
		if (header_is_one_of(headers->items[i], name) &&
		    text_mentions(headers->items[i], phrases))
			return true;
	return false;
}

static void drop_headers(struct strlist *headers, const char *names)
{
	struct strlist kept = { 0 };

	for (size_t i = 0; i < headers->count; i++)
		if (!header_is_one_of(headers->items[i], names))
			strlist_add(&kept, headers->items[i]);
	strlist_release(headers);
	*headers = kept;
}

void headers_forget_body(struct strlist *headers)
{
	drop_headers(headers, body_headers);
}

/* Of "a=b&c=d" or "a=b; c=d". A server may echo any one of the values. */
static void note_secret_pairs(const char *text, char separator)
{
	struct strlist pairs = { 0 };

	strlist_split(&pairs, text, separator);
	for (size_t i = 0; i < pairs.count; i++) {
		char *value = strchr(pairs.items[i], '=');

		if (!value)
			continue;
		*value++ = '\0';
		if (secret_is_named(pairs.items[i]) || text_mentions(pairs.items[i], "sess"))
			secret_add_foreign(value);
	}
	strlist_release(&pairs);
}

static void note_secret_header(const char *header, const char *value)
{
	const char *after_scheme = strchr(value, ' ');

	if (header_is_one_of(header, "cookie")) {
		secret_add_foreign(value);
		note_secret_pairs(value, ';');
	} else {
		secret_add_foreign(after_scheme ? text_skip_space(after_scheme) : value);
	}
}

static void add_client_header(void *arg, const char *name, const char *value)
{
	/* To libcurl, "Name:" removes a header and "Name;" sends it empty. */
	char *header = xasprintf(*value ? "%s: %s" : "%s;%s", name, value);

	/* An idempotency key is new each time, and would use up the room for real ones. */
	if (header_is_secret(header) && !text_mentions(name, "idempotency"))
		note_secret_header(header, value);
	if (!header_is_one_of(header, hop_headers) &&
	    !header_is_one_of(header, "host content-length expect"))
		strlist_add(arg, header);
	free(header);
}

void headers_for_upstream(struct strlist *out, const struct incoming *in, const struct strlist *own,
                          bool is_judged)
{
	incoming_each_header(in, add_client_header, out);
	if (strchr(in->target, '?'))
		note_secret_pairs(strchr(in->target, '?') + 1, '&');
	/* A compressed completion could not be read on its way. */
	if (is_judged) {
		drop_headers(out, "accept-encoding");
		strlist_add(out, "Accept-Encoding: identity");
	}
	for (size_t i = 0; i < own->count; i++) {
		char *name = xstrndup(own->items[i], strcspn(own->items[i], ":"));

		if (!incoming_header(in, name))
			strlist_add(out, own->items[i]);
		free(name);
	}
}

void headers_to_client(struct response *response, const struct strlist *headers)
{
	bool is_chunked = headers_mention(headers, "transfer-encoding", "chunked");

	for (size_t i = 0; i < headers->count; i++)
		if (!header_is_one_of(headers->items[i], hop_headers) &&
		    !(is_chunked && header_is_one_of(headers->items[i], "content-length")))
			response_add_header(response, headers->items[i]);
}
