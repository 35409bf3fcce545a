#include "http/endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"

bool header_is_secret(const char *header)
{
	char *name = xstrndup(header, strcspn(header, ":"));
	bool secret = secret_is_likely(name, header + strlen(name));

	free(name);
	return secret;
}

bool endpoint_has_header(const struct endpoint *e, const char *name_and_colon)
{
	for (size_t i = 0; i < e->headers.count; i++)
		if (text_find_nocase(e->headers.items[i], name_and_colon) == e->headers.items[i])
			return true;
	return false;
}

int endpoint_add_header(struct endpoint *e, const char *header, struct error *err)
{
	size_t name_len = strcspn(header, ": \t");

	if (!name_len || header[name_len] != ':' || strpbrk(header, "\r\n"))
		return error_input(err, "a header must be one line of the form 'Name: value'");
	if (header_is_secret(header)) {
		const char *value = text_skip_space(header + name_len + 1);
		const char *after_scheme = strchr(value, ' ');

		secret_add(after_scheme ? text_skip_space(after_scheme) : value);
		secret_add_found(header);
	}
	strlist_add(&e->headers, header);
	return 0;
}

/* A variable's value without the white space that a paste leaves; NULL if that is all. */
static char *key_from(const char *variable)
{
	const char *value = getenv(variable);
	size_t len = value ? strlen(value) : 0;

	text_trim(&value, &len);

	char *key = len ? xstrndup(value, len) : NULL;

	secret_add(key);
	return key;
}

bool endpoint_is_openai(const struct endpoint *e)
{
	return text_equal(e->url.scheme, "https") &&
	       text_equal_nocase(e->url.host, "api.openai.com");
}

static bool may_get_openai_key(const struct endpoint *e)
{
	const char *base = getenv("OPENAI_BASE_URL");
	struct error ignored;
	struct url url;

	if (!base || url_parse(&url, base, &ignored) < 0)
		return endpoint_is_openai(e);

	bool same = url_same_origin(&url, &e->url);

	url_release(&url);
	return same || endpoint_is_openai(e);
}

int endpoint_set_url(struct endpoint *e, const char *url, struct error *err)
{
	url_release(&e->url);
	if (url_parse(&e->url, url, err) < 0)
		return -1;

	char *own = key_from("QWENDIAG_API_KEY"), *openai = key_from("OPENAI_API_KEY");
	const char *key = own ? own : may_get_openai_key(e) ? openai : NULL;
	int rc = 0;

	e->given_headers = e->headers.count;
	if (key && strpbrk(key, "\r\n"))
		rc = error_input(err, "the API key has a line break in it; set it again");
	else if (key && !e->discovered && !e->from_file &&
	         !endpoint_has_header(e, "authorization:"))
		strlist_addf(&e->headers, "Authorization: Bearer %s", key);
	free(own);
	free(openai);
	return rc;
}

void endpoint_key_remedy(const struct endpoint *e, struct error *err)
{
	char *url = url_show(&e->url);

	if (e->discovered)
		error_append(err,
		             "; no key goes to a server found by its port, so set QWENDIAG_API_KEY "
		             "and add --url %s",
		             url);
	else if (e->from_file)
		error_append(
			err,
			"; a stored run does not choose where a key goes, so if you trust that "
			"server, set QWENDIAG_API_KEY and add --url %s",
			url);
	else if (endpoint_has_header(e, "authorization:"))
		error_append(err, "; check the key in QWENDIAG_API_KEY or --header");
	else
		error_append(err, "; set QWENDIAG_API_KEY to the server's key");
	free(url);
}

cJSON *endpoint_fetch(const struct endpoint *e, char *url, const cJSON *body,
                      double timeout_seconds, struct http_result *result)
{
	struct buf sent = { 0 }, received = { 0 };
	struct http_request request = { url, &e->headers, e->ca_file, body ? &sent : NULL,
		                        timeout_seconds };
	cJSON *json = NULL;

	json_write(&sent, body);

	struct http_result outcome = http_fetch(e->http, &request, &received);

	if (result)
		*result = outcome;
	if (result || outcome.status == 200)
		json = json_parse(buf_str(&received), received.len, JSON_LENIENT, NULL);
	buf_release(&sent);
	buf_release(&received);
	free(url);
	return json;
}

void endpoint_release(struct endpoint *e)
{
	url_release(&e->url);
	strlist_release(&e->headers);
	free(e->ca_file);
	e->ca_file = NULL;
}
