#include "http/url.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/api_routes.h"
#include "base/secret.h"
#include "base/text.h"

/* NULL if the URL has no such part. */
static char *get_part(CURLU *parsed, CURLUPart which, unsigned flags)
{
	char *part = NULL;

	curl_url_get(parsed, which, &part, flags);

	char *copy = xstrdup(part);

	curl_free(part);
	return copy;
}

static char *take_login(CURLU *parsed)
{
	char *user = get_part(parsed, CURLUPART_USER, 0);
	char *password = get_part(parsed, CURLUPART_PASSWORD, 0);
	char *decoded = get_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
	char *login = user ? xasprintf("%s:%s@", user, password ? password : "") : xstrdup("");

	secret_add(password ? password : user);
	secret_add(decoded);
	free(user);
	free(password);
	free(decoded);
	return login;
}

static char *take_query(CURLU *parsed)
{
	char *query = get_part(parsed, CURLUPART_QUERY, 0);
	char *marked = query ? xasprintf("?%s", query) : xstrdup("");
	struct strlist pairs = { 0 };

	strlist_split(&pairs, query ? query : "", '&');
	for (size_t i = 0; i < pairs.count; i++) {
		char *equals = strchr(pairs.items[i], '=');

		if (!equals)
			continue;
		*equals = '\0';
		if (secret_is_likely(pairs.items[i], equals + 1))
			secret_add(equals + 1);
	}
	strlist_release(&pairs);
	free(query);
	return marked;
}

static char *take_path(CURLU *parsed)
{
	static const char *const routes[] = { API_ROUTES, "/models" };
	char *path = get_part(parsed, CURLUPART_PATH, 0);

	while (text_ends(path, "/"))
		path[strlen(path) - 1] = '\0';
	for (size_t i = 0; i < ARRAY_LEN(routes); i++)
		if (text_ends(path, routes[i]))
			path[strlen(path) - strlen(routes[i])] = '\0';
	if (!path || !*path)
		xreplace(&path, "/v1");
	return path;
}

static void take_address(struct url *url, CURLU *parsed)
{
	char *given = get_part(parsed, CURLUPART_PORT, 0);

	url->host = get_part(parsed, CURLUPART_HOST, 0);
	url->origin = given ? xasprintf("%s:%s", url->host, given) : xstrdup(url->host);
	url->port = given                              ? (int)strtol(given, NULL, 10)
	            : text_equal(url->scheme, "https") ? 443
	                                               : 80;
	free(given);
}

int url_parse(struct url *url, const char *text, struct error *err)
{
	CURLU *parsed = xcheck(curl_url());
	size_t len = strlen(text);
	int rc = 0;

	text_trim(&text, &len);

	char *full = xasprintf("%s%.*s", strstr(text, "://") ? "" : "http://", (int)len, text);

	*url = (struct url){ 0 };
	if (curl_url_set(parsed, CURLUPART_URL, full, 0) == CURLUE_OK)
		url->scheme = get_part(parsed, CURLUPART_SCHEME, 0);
	if (text_is_one_of(url->scheme, "http https") && strspn(text, "0123456789") != len) {
		take_address(url, parsed);
		url->login = take_login(parsed);
		url->path = take_path(parsed);
		url->query = take_query(parsed);
	} else {
		/* What stands before an '@' or after a '?' may be a credential. */
		const char *shown = strchr(text, '@') ? strrchr(text, '@') + 1 : text;

		url_release(url);
		rc = error_input(err,
		                 "'%.*s' is not an http or https URL; write it like "
		                 "http://localhost:8000/v1",
		                 (int)strcspn(shown, "?"), shown);
	}
	free(full);
	curl_url_cleanup(parsed);
	return rc;
}

void url_release(struct url *url)
{
	free(url->scheme);
	free(url->login);
	free(url->host);
	free(url->origin);
	free(url->path);
	free(url->query);
	*url = (struct url){ 0 };
}

static char *compose(const struct url *url, const char *login, size_t path_len, const char *route)
{
	bool joins = *url->query && strchr(route, '?');

	return xasprintf("%s://%s%s%.*s%s%s%s", url->scheme, login, url->origin, (int)path_len,
	                 url->path, route, joins ? "&" : "", url->query + joins);
}

char *url_api(const struct url *url, const char *route)
{
	return compose(url, url->login, strlen(url->path), route);
}

char *url_root(const struct url *url, const char *route)
{
	size_t version = text_ends(url->path, "/v1") ? strlen("/v1") : 0;

	return compose(url, url->login, strlen(url->path) - version, route);
}

char *url_route(const struct url *url, const char *route)
{
	return text_starts(route, "/v1/") ? url_api(url, route + strlen("/v1"))
	                                  : url_root(url, route);
}

void url_escape(struct buf *out, const char *text)
{
	for (; *text; text++)
		if (is_alnum(*text) || is_among(*text, "-._~/:"))
			buf_addc(out, *text);
		else
			buf_addf(out, "%%%02X", (unsigned char)*text);
}

char *url_at(const struct url *url, const char *target)
{
	return xasprintf("%s://%s%s%s%s", url->scheme, url->login, url->origin, target,
	                 strchr(target, '?') ? "" : url->query);
}

char *url_show(const struct url *url)
{
	return compose(url, "", strlen(url->path), "");
}

bool url_same_origin(const struct url *a, const struct url *b)
{
	return text_equal(a->scheme, b->scheme) && text_equal_nocase(a->host, b->host) &&
	       a->port == b->port;
}

bool url_is_loopback(const char *text)
{
	CURLU *parsed = xcheck(curl_url());

	curl_url_set(parsed, CURLUPART_URL, text, 0);

	char *host = get_part(parsed, CURLUPART_HOST, 0);
	bool numeric = host && strspn(host, "0123456789.") == strlen(host);
	bool loopback = text_equal_nocase(host, "localhost") ||
	                text_is_one_of(host, "[::1] 0.0.0.0") ||
	                (numeric && text_starts(host, "127."));

	free(host);
	curl_url_cleanup(parsed);
	return loopback;
}
