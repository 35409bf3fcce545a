#include "server/drafts.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

enum { ASK_SECONDS = 5 };

static double sane(double count)
{
	return isfinite(count) && count > 0 ? count : 0;
}

static double number_at(const cJSON *tree, const char *path)
{
	return sane(cJSON_GetNumberValue(json_at(tree, path)));
}

void drafts_add_reply(struct drafts *d, const struct dialect *dialect, const struct buf *body)
{
	const cJSON *keys = dialect_get(dialect, "drafts.reply");

	if (!keys)
		return;

	cJSON *reply = json_parse(buf_str(body), body->len, JSON_LENIENT, NULL);

	d->drafted += number_at(reply, json_string(keys, "drafted"));
	d->accepted += number_at(reply, json_string(keys, "accepted"));
	cJSON_Delete(reply);
}

/* Over all its sets of labels, in Prometheus's text format. */
static double sum_metric(const struct strlist *lines, const char *name)
{
	double sum = 0;

	for (size_t i = 0; i < lines->count; i++) {
		const char *line = lines->items[i], *labels_end = strrchr(line, '}');

		if (text_starts(line, name) && is_among(line[strlen(name)], "{ "))
			sum += sane(
				strtod(labels_end ? labels_end + 1 : line + strlen(name), NULL));
	}
	return sum;
}

static void add_metrics(struct drafts *d, const cJSON *keys, const struct server *server,
                        const struct endpoint *e)
{
	char *url = server_url(server, e, json_string(keys, "path"));
	struct http_request request = { url, &e->headers, e->ca_file, NULL, ASK_SECONDS };
	struct buf text = { 0 };
	struct strlist lines = { 0 };

	http_fetch(e->http, &request, &text);
	strlist_split(&lines, buf_str(&text), '\n');
	d->drafted += sum_metric(&lines, json_string(keys, "drafted"));
	d->accepted += sum_metric(&lines, json_string(keys, "accepted"));
	strlist_release(&lines);
	buf_release(&text);
	free(url);
}

/* The value that an entry with a `path` and a `key` points to, or NULL. To be freed. */
static cJSON *fetch_value(const char *entry, const struct server *server, const struct endpoint *e)
{
	const cJSON *keys = dialect_get(server->dialect, entry);

	if (!keys)
		return NULL;

	cJSON *answer = endpoint_fetch(e, server_url(server, e, json_string(keys, "path")), NULL,
	                               ASK_SECONDS, NULL);
	const cJSON *found = NULL;

	/* In a list, an entry that has served no request may lack it. */
	json_foreach(item, json_string(keys, "in_each") ? answer : NULL)
		if (!found)
			found = json_get(json_get(item, json_string(keys, "in_each")),
			                 json_string(keys, "key"));
	if (!found)
		found = json_at(answer, json_string(keys, "key"));

	cJSON *value = found ? json_copy(found) : NULL;

	cJSON_Delete(answer);
	return value;
}

void drafts_ask(struct drafts *d, const struct server *server, const struct endpoint *endpoint)
{
	const cJSON *metrics = dialect_get(server->dialect, "drafts.metrics");
	cJSON *mean = fetch_value("drafts.mean_length", server, endpoint);

	if (metrics)
		add_metrics(d, metrics, server, endpoint);
	d->mean_length = sane(cJSON_GetNumberValue(mean));
	cJSON_Delete(mean);
}

bool drafts_may_be_ngrams(const struct server *server, const struct endpoint *endpoint)
{
	cJSON *value = fetch_value("drafts.method", server, endpoint);
	const char *method = text_or(cJSON_GetStringValue(value), "");
	bool is_model =
		data_mentions(dialect_get(server->dialect, "drafts.method.models"), method) &&
		!text_mentions(method, "ngram");

	cJSON_Delete(value);
	return !is_model;
}
