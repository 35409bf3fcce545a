#include "server/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "protocol/request.h"

enum {
	ASK_TIMEOUT_SECONDS = 15,
	SGLANG_DETERMINISTIC_SEED = 42,
};

static const char sampling_fields[] =
	"temperature top_p top_k min_p presence_penalty repeat_penalty repetition_penalty";

static cJSON *ask(const struct endpoint *e, const char *route, const cJSON *body)
{
	return endpoint_fetch(e, url_root(&e->url, route), body, ASK_TIMEOUT_SECONDS, NULL);
}

static void copy_as(cJSON *live, const char *name, const cJSON *value)
{
	if (json_present(value))
		json_set(live, name, json_copy(value));
}

/* They are floats in the server, where 0.8 reads 0.800000011920929. */
static void set_sampling(cJSON *live, const char *field, double value)
{
	/* A random one is -1, which llama.cpp shows unsigned. */
	if (text_equal(field, "seed") && value >= 0 && value != UINT32_MAX)
		json_set_number(live, field, value);
	else if (text_is_one_of(field, sampling_fields))
		json_set_number(live,
		                text_equal(field, "repeat_penalty") ? "repetition_penalty" : field,
		                round(value * 1e5) / 1e5);
}

static bool copy_sampling(cJSON *live, const cJSON *fields)
{
	if (!cJSON_IsObject(fields))
		return false;
	json_foreach(field, fields)
		if (cJSON_IsNumber(field))
			set_sampling(live, field->string, field->valuedouble);
	return true;
}

static void read_llama_cpp(cJSON *live, const struct endpoint *e)
{
	cJSON *props = ask(e, "/props", NULL), *slots = ask(e, "/slots", NULL);

	live_sampling_shown(live, &dialects[DIALECT_LLAMA_CPP], props);
	copy_as(live, "template", json_get(props, "chat_template"));
	copy_as(live, "model_path", json_get(props, "model_path"));
	/* /props says "none" even while it speculates. */
	copy_as(live, "speculation", json_at(slots, "0.speculative"));
	cJSON_Delete(props);
	cJSON_Delete(slots);
}

static char *metric_label(const char *line, const char *label)
{
	const char *at = line ? text_find(line, strcspn(line, "\n"), label) : NULL;

	while (at && at[-1] != '{' && at[-1] != ',')
		at = text_find(at + 1, strcspn(at + 1, "\n"), label);
	return at ? xstrndup(at + strlen(label), strcspn(at + strlen(label), "\"")) : NULL;
}

/* This route generates nothing. It shows a request as the engine would get it, with defaults. */
static bool read_vllm_sampling(cJSON *live, const struct server *server, const struct endpoint *e)
{
	cJSON *body = json_new_object();

	json_set_string(body, "model", server->model);
	json_push(json_set(body, "messages", json_new_array()), message_new("user", "Hello."));

	cJSON *rendered = endpoint_fetch(e, url_api(&e->url, "/chat/completions/render"), body,
	                                 ASK_TIMEOUT_SECONDS, NULL);
	bool shown = copy_sampling(live, json_get(rendered, "sampling_params"));

	cJSON_Delete(rendered);
	cJSON_Delete(body);
	return shown;
}

static void read_vllm(cJSON *live, const struct server *server, const struct endpoint *e)
{
	char *url = url_root(&e->url, "/metrics");
	struct http_request request = { url, &e->headers, e->ca_file, NULL, ASK_TIMEOUT_SECONDS };
	struct buf metrics = { 0 };

	http_fetch(e->http, &request, &metrics);

	const char *info = strstr(buf_str(&metrics), "vllm:cache_config_info{");
	char *dtype = metric_label(info, "cache_dtype=\""),
	     *caching = metric_label(info, "enable_prefix_caching=\"");

	if (dtype)
		json_set_string(live, "kv_cache", dtype);
	if (caching)
		json_set_bool(live, "prefix_cache", text_equal_nocase(caching, "true"));
	if (strstr(buf_str(&metrics), "vllm:num_requests_running"))
		json_set_bool(live, "speculation",
		              strstr(metrics.data, "vllm:spec_decode_") != NULL);
	read_vllm_sampling(live, server, e);
	free(dtype);
	free(caching);
	buf_release(&metrics);
	free(url);
}

static void read_sglang(cJSON *live, const struct endpoint *e)
{
	cJSON *info = ask(e, "/server_info", NULL);

	if (!info)
		info = ask(e, "/get_server_info", NULL);
	json_foreach(argument, cJSON_IsObject(info) ? info : NULL) {
		if (text_ends(argument->string, "api_key"))
			secret_add(cJSON_GetStringValue(argument));
		else if (!argument->child)
			json_set(live, argument->string, json_copy(argument));
	}
	if (json_get(info, "speculative_algorithm"))
		json_set_bool(live, "speculation",
		              json_present(json_get(info, "speculative_algorithm")));
	if (json_get(info, "disable_radix_cache"))
		json_set_bool(live, "prefix_cache", !json_true(info, "disable_radix_cache"));
	if (json_get(info, "disable_cuda_graph") || json_get(info, "disable_decode_cuda_graph"))
		json_set_bool(live, "cuda_graphs",
		              !json_true(info, "disable_cuda_graph") &&
		                      !json_true(info, "disable_decode_cuda_graph"));
	copy_as(live, "kv_cache", json_get(info, "kv_cache_dtype"));
	cJSON_Delete(info);
}

static bool read_ollama(cJSON *live, const struct server *server, const struct endpoint *e)
{
	cJSON *body = json_new_object();
	struct strlist lines = { 0 };

	json_set_string(body, "model", server->model);

	cJSON *shown = ask(e, "/api/show", body);
	bool is_shown = cJSON_IsObject(shown);

	strlist_split(&lines, json_string_or(shown, "parameters", ""), '\n');
	for (size_t i = 0; i < lines.count; i++) {
		char *space = strchr(lines.items[i], ' ');

		if (!space)
			continue;
		*space = '\0';
		set_sampling(live, lines.items[i], strtod(space + 1, NULL));
	}
	/* On its OpenAI route these two do not fall back to the model's values. */
	json_set_number(live, "temperature", 1);
	json_set_number(live, "top_p", 1);
	strlist_release(&lines);
	cJSON_Delete(shown);
	cJSON_Delete(body);
	return is_shown;
}

bool live_sampling_shown(cJSON *live, const struct dialect *dialect, const cJSON *info)
{
	/* SGLang takes the rest from the model's files, and does not show it. */
	if (dialect->id == DIALECT_SGLANG && json_true(info, "enable_deterministic_inference"))
		set_sampling(live, "seed", SGLANG_DETERMINISTIC_SEED);
	return copy_sampling(live, json_at(info, "default_generation_settings.params"));
}

bool live_sampling_asked(cJSON *live, const struct server *server, const struct endpoint *endpoint)
{
	if (server->dialect->id == DIALECT_VLLM)
		return read_vllm_sampling(live, server, endpoint);
	return server->dialect->id == DIALECT_OLLAMA && read_ollama(live, server, endpoint);
}

cJSON *live_settings(const struct server *server, const struct endpoint *endpoint)
{
	cJSON *live = json_new_object();

	if (server->dialect->id == DIALECT_LLAMA_CPP)
		read_llama_cpp(live, endpoint);
	else if (server->dialect->id == DIALECT_VLLM)
		read_vllm(live, server, endpoint);
	else if (server->dialect->id == DIALECT_SGLANG)
		read_sglang(live, endpoint);
	else if (server->dialect->id == DIALECT_OLLAMA)
		read_ollama(live, server, endpoint);
	return live;
}
