/* The simulated server's routes that generate nothing: its models, version and settings. */
#include <inttypes.h>

#include "base/text.h"
#include "server/live.h"
#include "sim/server.h"
#include "sim/tokenizer.h"

#define VERSION "simulated"

static void set_context(const struct sim_request *req, cJSON *object, const char *path)
{
	if (path)
		json_set_path(object, path,
		              xcheck(cJSON_CreateNumber((double)req->sim->config.context)));
}

static void serve_models(const struct sim_request *req)
{
	const struct dialect *dialect = req->dialect;
	const char *owner = dialect->owner ? dialect->owner : dialect_text(dialect, "sim.owner");
	cJSON *list = json_new_object();

	json_set_string(list, "object", "list");

	cJSON *model = json_push(json_set(list, "data", json_new_array()), json_new_object());

	json_set_string(model, "id", req->sim->config.model);
	json_set_string(model, "object", "model");
	json_set_string(model, "owned_by", owner);
	set_context(req, model, dialect_text(dialect, "sim.context_key"));
	sim_answer_json(req, list);
}

static void show_sampling(const struct sim *sim, cJSON *object, const char *path)
{
	cJSON *fields = json_set_path(object, path, json_new_object());

	if (sim->config.fixed_seed)
		json_set_integer(fields, "seed", (int64_t)sim->config.seed);
	if (sim->config.greedy)
		json_set_number(fields, "temperature", 0);
}

static void serve_version(const struct sim_request *req)
{
	const cJSON *keys = dialect_get(req->dialect, "version");
	const char *seed_switch = json_string(json_get(keys, "fixed_seed"), "if");
	cJSON *info = json_new_object();

	json_set_string(info, json_string(keys, "key"), VERSION);
	set_context(req, info, json_string(keys, "context"));
	if (json_string(keys, "sampling"))
		show_sampling(req->sim, info, json_string(keys, "sampling"));
	if (seed_switch)
		json_set_bool(info, seed_switch, req->sim->config.fixed_seed);
	sim_answer_json(req, info);
}

/* A request as the engine would get it, as far as that shows the server's defaults. */
static void serve_render(const struct sim_request *req)
{
	const cJSON *keys = live_route(req->dialect, "render");
	cJSON *rendered = json_new_object();

	show_sampling(req->sim, rendered, json_string(keys, "sampling"));
	sim_answer_json(req, rendered);
}

/* A model's Modelfile, as far as that shows the server's defaults. */
static void serve_show(const struct sim_request *req)
{
	const struct sim_config *config = &req->sim->config;
	cJSON *shown = json_new_object();
	struct buf parameters = { 0 };

	if (config->fixed_seed)
		buf_addf(&parameters, "seed %" PRIu64 "\n", config->seed);
	if (config->greedy)
		buf_adds(&parameters, "top_k 1\n");
	json_set_string(shown, "parameters", buf_str(&parameters));
	buf_release(&parameters);
	sim_answer_json(req, shown);
}

static void serve_health(const struct sim_request *req)
{
	const char *body = dialect_text(req->dialect, "sim.health_body");
	struct buf text = { 0 };

	if (body)
		buf_adds(&text, body);
	sim_answer_text(req, 200, &text);
}

/* Written as text, because a tree of a long prompt's tokens would be huge. */
static void serve_tokenize(const struct sim_request *req)
{
	const char *key = dialect_text(req->dialect, "tokenize.key");
	const char *prompt = json_string(req->body, key);
	struct buf text = { 0 };

	if (!prompt && !json_array(req->body, "messages")) {
		sim_refuse(req, 400, "invalid_request_error", "'%s' must be a string", key);
		return;
	}

	int64_t count = prompt ? sim_count_tokens(prompt) : sim_prompt_tokens(req->body);

	buf_addf(&text, "{\"count\":%" PRId64 ",\"tokens\":[", count);
	for (int64_t i = 0; i < count; i++)
		buf_adds(&text, i ? ",1" : "1");
	buf_adds(&text, "]}");
	sim_answer_text(req, 200, &text);
}

static void serve_running_models(const struct sim_request *req)
{
	cJSON *list = json_new_object();
	cJSON *model = json_push(json_set(list, "models", json_new_array()), json_new_object());

	json_set_string(model, "name", req->sim->config.model);
	set_context(req, model, "context_length");
	sim_answer_json(req, list);
}

/* Ollama's own route for completions, as far as it serves to load a model. */
static void serve_load(const struct sim_request *req)
{
	if (intake_refuses_model(req))
		return;

	cJSON *loaded = json_new_object();

	json_set_string(loaded, "model", req->sim->config.model);
	json_set_string(loaded, "response", "");
	json_set_bool(loaded, "done", true);
	json_set_string(loaded, "done_reason", "load");
	sim_answer_json(req, loaded);
}

route *info_route(const struct sim *sim, const struct incoming *in)
{
	const struct dialect *dialect = sim->config.dialect;
	/* A fixed seed stands for vLLM behind a gateway, which has no render route. */
	const cJSON *render = sim->config.fixed_seed ? NULL : live_route(dialect, "render");
	const struct {
		const char *method, *path; /* no path if this server lacks the route */
		route *serve;
	} routes[] = {
		{ "GET", "/v1/models", serve_models },
		{ "GET", "/health", serve_health },
		{ "GET", dialect_text(dialect, "version.path"), serve_version },
		{ "POST", dialect_text(dialect, "tokenize.path"), serve_tokenize },
		{ "GET", dialect_text(dialect, "on_demand.loaded_path"), serve_running_models },
		{ "POST", dialect_text(dialect, "on_demand.load_path"), serve_load },
		{ "POST", json_string(live_route(dialect, "modelfile"), "path"), serve_show },
		{ "POST", json_string(render, "path"), serve_render },
	};

	for (size_t i = 0; i < ARRAY_LEN(routes); i++)
		if (text_equal(in->method, routes[i].method) &&
		    text_equal(in->path, routes[i].path))
			return routes[i].serve;
	return NULL;
}
