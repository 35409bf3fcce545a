#include "server/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "protocol/protocol.h"

enum { ASK_TIMEOUT_SECONDS = 15 };

static const char sampling_fields[] =
	"temperature top_p top_k min_p presence_penalty repeat_penalty repetition_penalty "
	"dry_multiplier";

/* One entry of `live` in a server's file, while it is being read. */
/* The defaults that `sampling.fixed` has overridden, each of which may be null. */
#define MODELS_OWN "models_own"

struct reading {
	cJSON *live;
	const cJSON *route;
	const struct server *server;
	const struct endpoint *endpoint;
};

/* Takes the body, which is NULL for a GET. */
static cJSON *ask(const struct reading *r, cJSON *body)
{
	const char *paths[] = { json_string(r->route, "path"), json_string(r->route, "old_path") };
	cJSON *answer = NULL;

	for (size_t i = 0; i < ARRAY_LEN(paths) && paths[i] && !answer; i++)
		answer = endpoint_fetch(r->endpoint, server_url(r->server, r->endpoint, paths[i]),
		                        body, ASK_TIMEOUT_SECONDS, NULL);
	cJSON_Delete(body);
	return answer;
}

/* Rounds the value: servers keep floats, in which 0.8 reads 0.800000011920929. */
static void set_sampling(cJSON *live, const char *field, double value)
{
	/* A random seed is -1, which llama.cpp shows unsigned. */
	if (text_equal(field, "seed") && value >= 0 && value != UINT32_MAX)
		json_set_number(live, field, value);
	else if (text_is_one_of(field, sampling_fields))
		json_set_number(live,
		                text_equal(field, "repeat_penalty") ? "repetition_penalty" : field,
		                round(value * 1e5) / 1e5);
}

/* Says whether the answer has sampling defaults where the route says. */
static bool copy_sampling(cJSON *live, const cJSON *route, const cJSON *answer)
{
	const char *path = json_string(route, "sampling");
	const cJSON *fields = path ? json_at(answer, path) : NULL;

	if (!cJSON_IsObject(fields))
		return false;
	json_foreach(field, fields)
		if (cJSON_IsNumber(field))
			set_sampling(live, field->string, field->valuedouble);
	return true;
}

/* Takes the answer, and copies from it what the route names. */
static bool copy_settings(const struct reading *r, cJSON *answer)
{
	bool shows_sampling = copy_sampling(r->live, r->route, answer);

	json_foreach(setting, json_get(r->route, "on_if_set")) {
		const cJSON *value = json_get(answer, setting->valuestring);

		if (value)
			json_set_bool(r->live, setting->string, json_present(value));
	}
	json_foreach(setting, json_get(r->route, "off_if")) {
		bool shown = false, off = false;

		json_foreach(key, setting) {
			shown |= json_get(answer, key->valuestring) != NULL;
			off |= json_true(answer, key->valuestring);
		}
		if (shown)
			json_set_bool(r->live, setting->string, !off);
	}
	json_foreach(setting, json_get(r->route, "copy")) {
		const cJSON *value = json_at(answer, setting->valuestring);

		if (json_present(value))
			json_set(r->live, setting->string, json_copy(value));
	}
	cJSON_Delete(answer);
	return shows_sampling;
}

static bool read_json(const struct reading *r)
{
	return copy_settings(r, ask(r, NULL));
}

/* An object of all the launch arguments, with the API key among them. */
static bool read_arguments(const struct reading *r)
{
	cJSON *answer = ask(r, NULL);

	json_foreach(argument, cJSON_IsObject(answer) ? answer : NULL) {
		if (text_ends(argument->string, "api_key"))
			secret_add(cJSON_GetStringValue(argument));
		else if (!argument->child)
			json_set(r->live, argument->string, json_copy(argument));
	}
	return copy_settings(r, answer);
}

static char *metric_label(const char *line, const char *name)
{
	char *label = xasprintf("%s=\"", name);
	const char *found = line ? text_find(line, strcspn(line, "\n"), label) : NULL;

	while (found && found[-1] != '{' && found[-1] != ',')
		found = text_find(found + 1, strcspn(found + 1, "\n"), label);
	found = found ? found + strlen(label) : NULL;
	free(label);
	return found ? xstrndup(found, strcspn(found, "\"")) : NULL;
}

/* Prometheus's text format. */
static bool read_metrics(const struct reading *r)
{
	const struct endpoint *e = r->endpoint;
	const cJSON *names = json_get(r->route, "metrics");
	char *url = server_url(r->server, r->endpoint, json_string(r->route, "path"));
	struct http_request request = { url, &e->headers, e->ca_file, NULL, ASK_TIMEOUT_SECONDS };
	struct buf metrics = { 0 };

	http_fetch(e->http, &request, &metrics);

	const char *cache = strstr(buf_str(&metrics), json_string(names, "cache"));
	char *type = metric_label(cache, json_string(names, "type_label"));
	char *caching = metric_label(cache, json_string(names, "caching_label"));

	if (type)
		json_set_string(r->live, "kv_cache", type);
	if (caching)
		json_set_bool(r->live, "prefix_cache", text_equal_nocase(caching, "true"));
	if (strstr(buf_str(&metrics), json_string(names, "always")))
		json_set_bool(r->live, "speculation",
		              strstr(metrics.data, json_string(names, "speculation")) != NULL);
	free(type);
	free(caching);
	buf_release(&metrics);
	free(url);
	return false;
}

/* A route that generates nothing, but shows a request as the engine would get it, with defaults. */
static bool read_render(const struct reading *r)
{
	cJSON *body = json_new_object();

	json_set_string(body, "model", r->server->model);
	protocol_default()->add_message(body, ROLE_USER, "Hello.");
	return copy_settings(r, ask(r, body));
}

/* The PARAMETER lines of a model's Modelfile. */
static bool read_modelfile(const struct reading *r)
{
	cJSON *body = json_new_object();
	struct strlist lines = { 0 };

	json_set_string(body, "model", r->server->model);

	cJSON *shown = ask(r, body);
	bool is_shown = cJSON_IsObject(shown);

	strlist_split(&lines, json_string_or(shown, "parameters", ""), '\n');
	for (size_t i = 0; i < lines.count; i++) {
		char *space = strchr(lines.items[i], ' ');

		if (!space)
			continue;
		*space = '\0';
		set_sampling(r->live, lines.items[i], strtod(space + 1, NULL));
	}
	json_foreach(field, dialect_get(r->server->dialect, "sampling.fixed")) {
		cJSON *own = json_get(r->live, MODELS_OWN);

		json_set(own ? own : json_set(r->live, MODELS_OWN, json_new_object()),
		         field->string, json_copy(json_get(r->live, field->string)));
		set_sampling(r->live, field->string, field->valuedouble);
	}
	strlist_release(&lines);
	cJSON_Delete(shown);
	return is_shown;
}

static const struct style {
	const char *name;
	bool (*read)(const struct reading *r); /* says whether all sampling defaults were shown */
	bool is_for_sampling;
} styles[] = {
	{ "json", read_json },
	{ "arguments", read_arguments },
	{ "metrics", read_metrics },
	{ "render", read_render, true },
	{ "modelfile", read_modelfile, true },
};

static bool read_routes(cJSON *live, const struct server *server, const struct endpoint *endpoint,
                        bool only_sampling)
{
	bool shown = false;

	if (server->is_unloaded)
		return false;
	json_foreach(route, dialect_get(server->dialect, "live"))
		for (const struct style *s = styles; s < styles + ARRAY_LEN(styles); s++)
			if (text_equal(s->name, json_string(route, "style")) &&
			    (s->is_for_sampling || !only_sampling))
				shown |=
					s->read(&(struct reading){ live, route, server, endpoint });
	return shown;
}

double live_default(const cJSON *live, const struct dialect *dialect, const char *field,
                    double absent)
{
	const cJSON *own = json_get(live, MODELS_OWN);

	return json_number(json_get(own, field) && !dialect_has(dialect, "sampling.fixed") ? own
	                                                                                   : live,
	                   field, absent);
}

bool live_style_exists(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(styles); i++)
		if (text_equal(styles[i].name, name))
			return true;
	return false;
}

const cJSON *live_route(const struct dialect *dialect, const char *style)
{
	json_foreach(route, dialect_get(dialect, "live"))
		if (text_equal(json_string(route, "style"), style))
			return route;
	return NULL;
}

bool live_sampling_shown(cJSON *live, const struct dialect *dialect, const cJSON *info)
{
	const cJSON *fixed = dialect_get(dialect, "version.fixed_seed");

	if (json_true(info, json_string(fixed, "if")))
		set_sampling(live, "seed", json_number(fixed, "seed", -1));
	return copy_sampling(live, dialect_get(dialect, "version"), info);
}

bool live_sampling_asked(cJSON *live, const struct server *server, const struct endpoint *endpoint)
{
	return read_routes(live, server, endpoint, true);
}

cJSON *live_settings(const struct server *server, const struct endpoint *endpoint)
{
	cJSON *live = json_new_object();

	read_routes(live, server, endpoint, false);
	if (server->context)
		json_set_integer(live, "context_size", server->context);
	return live;
}
