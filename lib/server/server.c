#include "server/server.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocol/protocol.h"
#include "protocol/reply.h"
#include "server/live.h"
#include "server/router.h"

#define POLL_SECONDS 0.25

enum {
	ASK_TIMEOUT_SECONDS = 30,
	LOAD_TIMEOUT_SECONDS = 900,
	LOADING_GRACE_SECONDS = 10, /* for a server that says "not now", even without --wait */
	MODELS_SHOWN = 12,
};

char *server_url(const struct server *s, const struct endpoint *e, const char *route)
{
	const char *prefix = json_string(s->router, "prefix");
	struct buf path = { 0 };

	if (!s->router || !s->model)
		return url_route(&e->url, route);
	if (prefix)
		buf_addf(&path, "%s/", prefix);
	else
		buf_addf(&path, "%s%c%s=", route, strchr(route, '?') ? '&' : '?',
		         json_string(s->router, "parameter"));
	url_escape(&path, s->model);
	buf_adds(&path, prefix ? route : "");

	char *url = url_route(&e->url, path.data);

	buf_release(&path);
	return url;
}

static cJSON *ask(const struct server *s, const struct endpoint *e, const char *route,
                  const cJSON *body)
{
	return endpoint_fetch(e, server_url(s, e, route), body, ASK_TIMEOUT_SECONDS, NULL);
}

static cJSON *fetch_models(const struct endpoint *e, struct http_result *result)
{
	return endpoint_fetch(e, url_api(&e->url, "/models"), NULL, ASK_TIMEOUT_SECONDS, result);
}

/* Behind a proxy the base may have any path, with or without a /v1 after it. */
static cJSON *find_models(struct endpoint *e, struct http_result *result)
{
	cJSON *list = fetch_models(e, result);

	if (json_get(list, "data") || result->outcome != HTTP_DONE || text_ends(e->url.path, "/v1"))
		return list;

	char *given = e->url.path;
	struct http_result second;

	e->url.path = xasprintf("%s/v1", given);

	cJSON *other = fetch_models(e, &second);

	if (json_get(other, "data") || (result->status == 404 && second.status == 401)) {
		*result = second;
		cJSON_Delete(list);
		free(given);
		return other;
	}
	cJSON_Delete(other);
	xtake(&e->url.path, given);
	return list;
}

static bool says_not_now(const struct http_result *result)
{
	return result->status == 429 || result->status == 503;
}

static bool may_come_up(const struct http_result *result)
{
	return result->outcome == HTTP_UNREACHABLE || result->outcome == HTTP_BROKEN ||
	       result->status == 502 || result->status == 504 || says_not_now(result);
}

/* By the words of OpenSSL, GnuTLS and libcurl, since all of these share two error codes. */
static const char *tls_remedy(const char *detail)
{
	if (text_mentions(detail, "expired|not yet valid"))
		return "renew the server's certificate, or check this machine's clock";
	if (text_mentions(detail, "subject name|host name|hostname"))
		return "give --url a name that the certificate has";
	if (text_mentions(detail, "certificate file|ca cert"))
		return "give --ca-file a PEM file of certificates";
	if (text_mentions(detail, "certificate"))
		return "if it is a private one, add --ca-file FILE";
	return "for a server without TLS write http://";
}

static int explain_refusal(const struct endpoint *e, const struct http_result *result,
                           const cJSON *body, struct error *err)
{
	char *url = url_show(&e->url);
	struct reply said = { 0 };

	reply_absorb(&said, body);
	if (result->outcome != HTTP_DONE)
		error_setup(err, "cannot reach %s: %s", url, result->detail);
	else
		error_setup(err, "%s answers HTTP %d%s%.300s", url, result->status,
		            said.error ? ": " : "", said.error ? said.error : "");

	if (result->outcome == HTTP_BAD_TLS)
		error_append(err, "; %s", tls_remedy(result->detail));
	else if (result->outcome == HTTP_BROKEN && text_equal(e->url.scheme, "http"))
		error_append(err,
		             "; if it uses TLS write https://, or add --wait 15m while it loads");
	else if (result->status == 401 || result->status == 403)
		endpoint_key_remedy(e, err);
	else if (result->status / 100 == 3)
		error_append(err, "; redirects are not followed, so give --url the final address");
	else if (says_not_now(result))
		error_append(err, "; if it is still loading or busy, add --wait 15m");
	else
		error_append(
			err,
			"; check --url and that the server runs, or add --wait 15m while it loads");
	reply_release(&said);
	free(url);
	return -1;
}

/* A server may lack the list altogether, which leaves *list NULL. */
static int await_models(struct endpoint *e, double wait_seconds, cJSON **list, struct error *err)
{
	double start = clock_seconds();
	struct http_result result;

	for (;;) {
		*list = find_models(e, &result);

		double allowed = says_not_now(&result) && !wait_seconds ? LOADING_GRACE_SECONDS
		                                                        : wait_seconds;
		double left = allowed - (clock_seconds() - start);

		if (!may_come_up(&result) || left <= 0 || result.retry_after_seconds > left ||
		    !loop_sleep(http_loop(e->http), MAX(result.retry_after_seconds, POLL_SECONDS)))
			break;
		cJSON_Delete(*list);
	}
	if (result.outcome == HTTP_DONE && (result.status == 200 || result.status == 404 ||
	                                    result.status == 405 || result.status == 501))
		return 0;
	return explain_refusal(e, &result, *list, err);
}

/* 0 unless a positive number is at the path, which may be NULL. */
static int64_t count_at(const cJSON *info, const char *path)
{
	double count = path ? cJSON_GetNumberValue(json_at(info, path)) : 0;

	return count > 0 ? (int64_t)fmin(count, 0x1p53) : 0;
}

/* Takes the server for one of this kind, and reads what its version route shows. */
static void read_version(struct server *s, const struct endpoint *e, const struct dialect *dialect)
{
	const cJSON *route = dialect_get(dialect, "version");
	const char *old_path = json_string(route, "old_path");
	cJSON *info = route ? ask(s, e, json_string(route, "path"), NULL) : NULL;

	if (!info && old_path)
		info = ask(s, e, old_path, NULL);
	s->dialect = dialect;
	xreplace(&s->version, json_string(info, json_string(route, "key")));
	s->context = count_at(info, json_string(route, "context"));
	s->slots = count_at(info, json_string(route, "slots"));
	s->shows_sampling = live_sampling_shown(s->sampling, dialect, info);
	cJSON_Delete(info);
}

static void recognise(struct server *s, const struct endpoint *e, const cJSON *list)
{
	const char *owner = cJSON_GetStringValue(json_at(list, "data.0.owned_by"));

	for (const struct dialect *d = dialect_list(); d->name && !s->dialect; d++)
		if (text_equal(owner, d->owner))
			read_version(s, e, d);
	if (!s->dialect && endpoint_is_openai(e))
		s->dialect = dialect_named("openai");
	/* A router's version route would pass for a server's. */
	if (!s->dialect && s->router && !s->model)
		s->dialect = dialect_generic();
	if (s->dialect)
		return;
	/* A server with no mark in its list of models is known by its version route. */
	for (const struct dialect *d = dialect_list(); d->name && !s->version; d++)
		if (!d->owner)
			read_version(s, e, d);
	if (!s->version)
		s->dialect = dialect_generic();
}

/* Ollama implies a ":latest", and gateways list patterns such as "openai/" and a star. */
static bool names_model(const char *name, const char *listed)
{
	size_t len = strlen(name), stem = strcspn(listed, "*");

	if (listed[stem])
		return strncmp(name, listed, stem) == 0;
	return text_starts(listed, name) && (!listed[len] || text_equal(listed + len, ":latest"));
}

bool model_is(const char *name, const char *kind)
{
	return data_mentions(json_get(data_file("models"), kind), name);
}

bool server_has_model(const struct server *s, const char *name)
{
	/* A gateway takes routing hints after a colon. */
	char *plain = xstrndup(name, s->dialect->is_generic ? strcspn(name, ":") : 0);
	bool found = !s->models.count;

	for (size_t i = 0; i < s->models.count && !found; i++)
		found = names_model(name, s->models.items[i]) ||
		        text_equal(plain, s->models.items[i]);
	free(plain);
	return found;
}

static int offer_models(const struct server *s, const char *wanted, struct error *err)
{
	struct strlist first = { s->models.items, MIN(s->models.count, MODELS_SHOWN) };
	char *names = strlist_join(&first, ", ");
	struct buf hint = { 0 };

	if (wanted)
		text_suggest(&hint, wanted, &s->models);
	error_append(err, "; choose with --model from: %s%s%s", names,
	             s->models.count > MODELS_SHOWN ? ", ..." : "", buf_str(&hint));
	buf_release(&hint);
	free(names);
	return -1;
}

static int lacks_model(const struct server *s, const char *model, struct error *err)
{
	error_setup(err, "the server has no model '%s'", model);
	return offer_models(s, model, err);
}

/* Returns how many there are, aliases aside. */
static size_t list_models(struct server *s, const cJSON *list)
{
	size_t count = 0;

	json_foreach(entry, json_array(list, "data")) {
		if (router_lists_nothing(s->router, entry))
			continue;
		count++;
		if (json_string(entry, "id"))
			strlist_add(&s->models, json_string(entry, "id"));
		json_foreach(alias, json_array(entry, "aliases"))
			if (cJSON_IsString(alias) && !strlist_has(&s->models, alias->valuestring))
				strlist_add(&s->models, alias->valuestring);
	}
	return count;
}

static int choose_model(struct server *s, const struct endpoint *e, const cJSON *list,
                        const struct server_query *query, struct error *err)
{
	const char *model = query->model;
	size_t count = list_models(s, list);

	if (!model && query->favoured && server_has_model(s, query->favoured))
		model = query->favoured;
	if (!model && s->models.count && count == 1)
		model = s->models.items[0];
	if (!model && s->router && (s->model = router_model_in_use(s, e)))
		return 0;

	if (!model && !s->models.count)
		return error_setup(
			err, "the server lists no models; check --url, or name one with --model");
	if (!model) {
		error_input(err, "the server has several models");
		return offer_models(s, NULL, err);
	}
	if (!server_has_model(s, model) && !json_true(s->router, "hides_names"))
		return lacks_model(s, model, err);
	s->model = xstrdup(model);
	return 0;
}

/* The context size in the model's entry of a list; 0 if it has none. */
static int64_t listed_context(const cJSON *entries, const char *name_key, const char *model)
{
	json_foreach(entry, entries) {
		if (!names_model(model, json_string_or(entry, name_key, "")))
			continue;
		json_foreach(key, dialects_gather("context_keys")) {
			double size = cJSON_GetNumberValue(json_at(entry, key->valuestring));

			if (size > 0 && size < INT32_MAX)
				return (int64_t)size;
		}
	}
	return 0;
}

static bool is_serial(const struct server *s, const cJSON *loaded)
{
	json_foreach(entry, loaded)
		json_foreach(family, dialect_get(s->dialect, "slots.serial_families"))
			if (names_model(s->model, json_string_or(entry, "name", "")) &&
			    json_equal(family, json_at(entry, "details.family")))
				return true;
	return false;
}

/* For a server that picks its sizes when it loads a model. A request without a prompt loads one. */
static void read_loaded(struct server *s, const struct endpoint *e, bool load)
{
	if (load) {
		const char *path = dialect_text(s->dialect, "on_demand.load_path");
		cJSON *body = json_new_object();

		json_set_string(body, "model", s->model);
		cJSON_Delete(endpoint_fetch(e, server_url(s, e, path), body, LOAD_TIMEOUT_SECONDS,
		                            NULL));
		cJSON_Delete(body);
	}

	cJSON *running = ask(s, e, dialect_text(s->dialect, "on_demand.loaded_path"), NULL);

	s->context = listed_context(json_array(running, "models"), "name", s->model);
	s->is_serial = is_serial(s, json_array(running, "models"));
	s->slots = s->is_serial;
	cJSON_Delete(running);
}

static int load_model(struct server *s, const struct endpoint *e, const struct server_query *query,
                      struct error *err)
{
	double seconds = query->load_seconds ? query->load_seconds : LOAD_TIMEOUT_SECONDS;
	struct http_result result;
	cJSON *answer = router_load(s, e, seconds, query->log, &result);
	struct reply said = { 0 };
	int rc = 0;

	reply_absorb(&said, answer);
	if (s->load_log) {
		rc = error_setup(err, "%s could not load the model '%s': ",
		                 json_string(s->router, "title"), s->model);
		if (result.outcome != HTTP_DONE || said.error)
			error_append(err, "%.300s", text_or(said.error, result.detail));
		else
			error_append(err, "HTTP %d", result.status);
	} else if ((result.status == 400 || result.status == 404) &&
	           !server_has_model(s, s->model)) {
		rc = lacks_model(s, s->model, err);
	}
	reply_release(&said);
	cJSON_Delete(answer);
	return rc;
}

/* Recognises the model's own server, in place of the router. */
static int look_behind_router(struct server *s, const struct endpoint *e,
                              const struct server_query *query, struct error *err)
{
	s->is_unloaded = query->touch_nothing && !router_has_loaded(s, e);
	if (s->is_unloaded)
		return 0;
	if (!query->touch_nothing && load_model(s, e, query, err) < 0)
		return -1;

	cJSON *list = ask(s, e, "/v1/models", NULL);
	const cJSON *entries = json_array(list, "data");

	s->dialect = NULL;
	recognise(s, e, list);
	/* That server may have another name for the model. */
	if (s->context <= 0 && cJSON_GetArraySize(entries) == 1)
		s->context =
			listed_context(entries, "id", json_string_or(entries->child, "id", ""));
	cJSON_Delete(list);
	return 0;
}

int server_identify(struct server *s, struct endpoint *e, const struct server_query *query,
                    struct error *err)
{
	cJSON *list = NULL;

	server_release(s);
	s->sampling = json_new_object();

	int rc = await_models(e, query->wait_seconds, &list, err);

	if (rc == 0) {
		s->router = router_recognise(list);
		recognise(s, e, list);
		rc = choose_model(s, e, list, query, err);
	}
	if (rc == 0 && s->router)
		rc = look_behind_router(s, e, query, err);
	if (rc == 0 && dialect_has(s->dialect, "on_demand"))
		read_loaded(s, e, !query->touch_nothing);
	else if (rc == 0 && s->context <= 0)
		s->context = listed_context(json_array(list, "data"), "id", s->model);
	if (rc == 0 && !query->touch_nothing)
		s->shows_sampling |= live_sampling_asked(s->sampling, s, e);
	cJSON_Delete(list);
	return rc;
}

void server_release(struct server *s)
{
	free(s->version);
	free(s->model);
	free(s->load_log);
	strlist_release(&s->models);
	cJSON_Delete(s->sampling);
	*s = (struct server){ 0 };
}

bool server_is_up(const struct server *s, const struct endpoint *e)
{
	const char *health = s->router && s->model ? json_string(s->router, "load_path")
	                                           : dialect_text(s->dialect, "health_path");
	char *url = server_url(s, e, text_or(health, "/v1/models"));
	struct http_result result;

	cJSON_Delete(endpoint_fetch(e, url, NULL, ASK_TIMEOUT_SECONDS, &result));
	return result.outcome == HTTP_DONE && (result.status < 500 || result.status == 501);
}

static struct reply generate_one_token(const struct server *s, const struct endpoint *e,
                                       const char *text, const cJSON *fields,
                                       double timeout_seconds)
{
	struct reply reply = { .protocol = protocol_default() };
	cJSON *body = json_new_object(), *messages = json_new_array();

	json_push(messages, message_new("user", text));

	cJSON *question = message_request(messages, NULL);

	json_merge(body, fields);
	json_remove(body, "stream");
	json_set_string(body, "model", s->model);
	json_merge(body, question);
	json_set_integer(body, s->dialect->max_tokens_field, 1);

	cJSON *frame = endpoint_fetch(e, url_api(&e->url, reply.protocol->route), body,
	                              timeout_seconds, NULL);

	reply_absorb(&reply, frame);
	cJSON_Delete(frame);
	cJSON_Delete(question);
	cJSON_Delete(body);
	return reply;
}

bool server_generates(const struct server *s, const struct endpoint *e, const cJSON *fields,
                      double timeout_seconds)
{
	struct reply reply = generate_one_token(s, e, "Hello", fields, timeout_seconds);
	bool generated = reply.has_choice;

	reply_release(&reply);
	return generated;
}

int64_t server_count_tokens(const struct server *s, const struct endpoint *e, const char *text)
{
	const cJSON *route = dialect_get(s->dialect, "tokenize");
	int64_t count = 0;

	if (route) {
		cJSON *body = json_new_object();

		json_set_string(body, "model", s->model);
		json_set_string(body, json_string(route, "key"), text);

		cJSON *answer = ask(s, e, json_string(route, "path"), body);

		count = cJSON_GetArraySize(json_array(answer, "tokens"));
		cJSON_Delete(answer);
		cJSON_Delete(body);
	}
	if (!count) {
		struct reply reply = generate_one_token(s, e, text, NULL, ASK_TIMEOUT_SECONDS);

		count = reply.usage.prompt;
		reply_release(&reply);
	}
	return count;
}
