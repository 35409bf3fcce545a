#include "server/discover.h"

#include <stdlib.h>
#include <string.h>

#include "input/quantity.h"
#include "server/dialect.h"

enum { DISCOVERY_TIMEOUT_SECONDS = 3 };

static int list_ports(struct strlist *ports, struct error *err)
{
	const char *chosen = getenv("QWENDIAG_PORTS");
	struct strlist words = { 0 };
	struct buf list = { 0 };
	int rc = 0;

	for (const struct dialect *d = dialect_list(); !chosen && d->name; d++)
		if (d->port)
			buf_addf(&list, "%d,", d->port);
	buf_adds(&list, chosen ? chosen : "");
	buf_replace(&list, " ", ",");
	strlist_split(&words, list.data, ',');
	for (size_t i = 0; i < words.count && rc == 0; i++) {
		const char *word = words.items[i];
		int64_t port;

		if (strspn(word, "0123456789") != strlen(word) || !parse_count(word, &port) ||
		    !port || port > UINT16_MAX)
			rc = error_input(
				err, "QWENDIAG_PORTS: '%s' is not a port; write it like 8000,8080",
				word);
		else if (!strlist_has(ports, word))
			strlist_add(ports, word);
	}
	strlist_release(&words);
	buf_release(&list);
	return rc;
}

/* A server that wants a key, or is still loading, counts too. */
static bool serves_models(struct http *http, const char *base)
{
	struct endpoint bare = { .http = http };
	struct http_result result;
	cJSON *body = endpoint_fetch(&bare, xasprintf("%s/models", base), NULL,
	                             DISCOVERY_TIMEOUT_SECONDS, &result);
	bool found = result.status == 200 ? json_get(body, "data") != NULL
	                                  : body && (result.status == 401 || result.status == 503);

	cJSON_Delete(body);
	return found;
}

static void scan(struct http *http, const struct strlist *ports, struct strlist *found)
{
	for (size_t i = 0; i < ports->count; i++) {
		char *base = xasprintf("http://127.0.0.1:%s/v1", ports->items[i]);

		if (serves_models(http, base))
			strlist_add(found, base);
		free(base);
	}
}

static void drop_secret_headers(struct endpoint *e)
{
	struct strlist kept = { 0 };

	for (size_t i = 0; i < e->headers.count; i++)
		if (!header_is_secret(e->headers.items[i]))
			strlist_add(&kept, e->headers.items[i]);
	strlist_release(&e->headers);
	e->headers = kept;
}

int server_discover(struct endpoint *e, double wait_seconds, struct error *err)
{
	struct strlist ports = { 0 }, found = { 0 };
	double deadline = clock_seconds() + wait_seconds;
	int rc = list_ports(&ports, err);

	while (rc == 0) {
		scan(e->http, &ports, &found);
		if (found.count || clock_seconds() >= deadline ||
		    !loop_sleep(http_loop(e->http), 0.5))
			break;
	}

	char *list = strlist_join(found.count ? &found : &ports, ", ");

	if (rc == 0 && found.count == 1) {
		e->discovered = true;
		drop_secret_headers(e);
		rc = endpoint_set_url(e, found.items[0], err);
	} else if (rc == 0 && found.count) {
		rc = error_input(err, "several servers answer (%s); choose one with --url", list);
	} else if (rc == 0) {
		rc = error_setup(err,
		                 "no server answers on this machine (ports tried: %s); name yours "
		                 "with --url, or try --demo",
		                 *list ? list : "none");
	}
	free(list);
	strlist_release(&ports);
	strlist_release(&found);
	return rc;
}
