/* The simulated server's routes, and the course of one chat request. */
#include "sim/sim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "protocol/request.h"
#include "server/live.h"
#include "sim/fault.h"
#include "sim/send.h"
#include "sim/tokenizer.h"

#define DEFAULT_MODEL "simulated-qwen"
#define UNKNOWN_MODEL "The model `{model}` does not exist."
#define VERSION "simulated"
#define DEMO_RATE (1.0 / 3)

enum { DEFAULT_CONTEXT = 262144, SPECULATED_TOKENS = 3 };

struct sim {
	struct sim_config config;
	struct loop *loop;
	struct listener *listener;
	char *url;

	struct scenario **scenarios; /* the borrowed ones, then the bundled */
	size_t scenario_count;

	/* Two generators, so that a seed's faults do not depend on how many ids were drawn. */
	struct rng faults, ids;

	int64_t chats;
	enum mode poison; /* MODE_OK while it is healthy */
};

/* One request, while it is being answered. */
struct sim_request {
	struct sim *sim;
	struct response *response;
	const cJSON *body; /* NULL for a GET */
};

typedef void route(const struct sim_request *req);

static bool has(const struct sim *sim, const char *key)
{
	return dialect_has(sim->config.dialect, key);
}

static void send_text(const struct sim_request *req, int status, struct buf *text)
{
	response_send(req->response, status, "application/json", text);
	buf_release(text);
}

/* Takes ownership of the body. */
static void send_json(const struct sim_request *req, cJSON *body)
{
	struct buf text = { 0 };

	json_write(&text, body);
	cJSON_Delete(body);
	send_text(req, 200, &text);
}

PRINTF(4)
static void refuse(const struct sim_request *req, int status, const char *type, const char *format,
                   ...)
{
	struct wire wire = { .dialect = req->sim->config.dialect };
	struct buf message = { 0 }, text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	sim_set_error(&wire.reply, status, type, buf_str(&message));
	wire_whole(&wire, &text);
	send_text(req, status, &text);
	reply_release(&wire.reply);
	buf_release(&message);
}

/* Chat */

static const char *find_malformation(const struct sim_request *req)
{
	const cJSON *messages = json_array(req->body, "messages");
	const cJSON *stream = json_get(req->body, "stream"), *tools = json_get(req->body, "tools");

	if (!json_first(messages))
		return "'messages' must be a list of at least one message";
	json_foreach(message, messages)
		if (!json_string(message, "role"))
			return "each of 'messages' must be an object with a role";
	if (json_present(tools) && !cJSON_IsArray(tools))
		return "'tools' must be a list";
	if (json_present(stream) && !cJSON_IsBool(stream))
		return "'stream' must be true or false";
	if (has(req->sim, "sim.refuses_lone_stream_options") &&
	    json_present(json_get(req->body, "stream_options")) && !cJSON_IsTrue(stream))
		return "'stream_options' can only be given with 'stream'";
	return NULL;
}

/* Refuses the request, and says so, if it names another model than the simulated one. */
static bool refuse_model(const struct sim_request *req)
{
	const cJSON *style = dialect_get(req->sim->config.dialect, "sim");
	const char *model = req->sim->config.model,
		   *named = json_string_or(req->body, "model", model);
	const char *tag = text_starts(named, model) ? named + strlen(model) : NULL;

	if (text_equal(tag, "") || text_equal(tag, json_string(style, "implied_tag")) ||
	    json_true(style, "takes_any_model"))
		return false;

	const char *wording = json_string_or(style, "unknown_model", UNKNOWN_MODEL);
	const char *gap = strstr(wording, "{model}");

	refuse(req, 404, "not_found_error", "%.*s%.200s%s", (int)(gap - wording), wording, named,
	       gap + strlen("{model}"));
	return true;
}

/* Refuses the request, and says so, if it does not fit the context. */
static bool refuse_overflow(const struct sim_request *req, int64_t prompt)
{
	const char *own_type = dialect_text(req->sim->config.dialect, "sim.overflow_type");
	int64_t context = req->sim->config.context;
	int64_t cap =
		has(req->sim, "sim.counts_max_tokens") ? request_view(req->body).max_tokens : 0;

	if (prompt + MAX(cap, 1) <= context || has(req->sim, "truncates_prompts"))
		return false;
	if (own_type)
		refuse(req, 400, own_type,
		       "request (%" PRId64 " tokens) exceeds the available context size (%" PRId64
		       " tokens)",
		       prompt, context);
	else if (prompt >= context)
		refuse(req, 400, "invalid_request_error",
		       "This model's maximum context length is %" PRId64
		       " tokens, but the prompt has %" PRId64 ".",
		       context, prompt);
	else
		refuse(req, 400, "invalid_request_error",
		       "This model's maximum context length is %" PRId64
		       " tokens, but you requested %" PRId64 " output tokens (max_tokens) and "
		       "the prompt has %" PRId64 ".",
		       context, cap, prompt);
	return true;
}

/* A switch in another server's spelling is ignored, as it would be by the real one. */
static bool is_thinking(const struct sim *sim, const cJSON *request)
{
	if (!has(sim, "sim.reasoning_field") ||
	    text_equal(json_string(request, "reasoning_effort"), "none"))
		return false;
	return dialect_ignores(sim->config.dialect, "chat_template_kwargs") ||
	       !cJSON_IsFalse(json_at(request, "chat_template_kwargs.enable_thinking"));
}

static void risk_poison(struct sim *sim)
{
	const double *rates = sim->config.poison_rates;

	for (enum mode mode = 0; mode < MODE_OK && sim->poison == MODE_OK; mode++)
		if (rates[mode] > 0 && rng_uniform(&sim->faults) < rates[mode])
			sim->poison = mode;
}

/* A server whose default temperature is fixed is greedy by top_k, whatever the request says. */
static bool is_greedy(const struct sim *sim, const cJSON *request)
{
	return sim->config.greedy && (has(sim, "sampling.fixed.temperature") ||
	                              json_number(request, "temperature", 0) == 0);
}

/* Covers all of a request that could change a greedy model's reply. */
static uint64_t hash_request(const cJSON *request)
{
	struct request_view view = request_view(request);
	struct buf text = { 0 };

	message_foreach(m, &view)
		message_add_text(&text, &m);
	json_foreach(field, request)
		if (!text_is_one_of(field->string, "messages seed stream stream_options"))
			json_write(&text, field);

	uint64_t hash = text_hash(buf_str(&text));

	buf_release(&text);
	return hash;
}

/* The generator for this reply's faults: *own, seeded, if the reply does not depend on chance. */
static struct rng *choose_rng(struct sim *sim, const cJSON *request, struct rng *own)
{
	int64_t seed = json_integer(request, "seed", (int64_t)sim->config.seed);

	if (is_greedy(sim, request))
		own->state = sim->config.seed + hash_request(request);
	else if (sim->config.fixed_seed && seed >= 0)
		own->state = (uint64_t)seed;
	else
		return &sim->faults;
	return own;
}

static void draft_reply(struct sim *sim, const cJSON *request, struct wire *wire)
{
	const struct sim_config *config = &sim->config;
	struct solution solution;
	struct rng own;
	struct fault_context ctx = {
		.request = request,
		.solution = &solution,
		.wire = wire,
		.thinking = is_thinking(sim, request),
		.context = config->context,
		.rng = choose_rng(sim, request, &own),
	};
	double rates[MODE_COUNT] = { 0 };

	risk_poison(sim);
	if (sim->poison == MODE_OK)
		memcpy(rates, config->fault_rates, sizeof(rates));
	else
		rates[sim->poison] = 1;
	if (config->demo_fault && config->speculation)
		rates[MODE_STOP_IN_THINKING] += DEMO_RATE;
	if (config->demo_fault && json_true(request, "logprobs"))
		wire->stop_odds = rates[MODE_STOP_IN_THINKING];
	solution_find(&solution, sim->scenarios, sim->scenario_count, request);
	solution_reply_write(&solution.replies[solution.current], ctx.thinking, &wire->reply);
	/* A request for one token is a probe of the server, not part of a trial. */
	if (request_view(request).max_tokens != 1)
		fault_inject(&ctx, rates);
	solution_release(&solution);
}

/* Ends the reply at max_tokens or at the end of the context, and counts it. */
static void apply_limits(const struct sim *sim, const cJSON *request, int64_t prompt,
                         struct reply *reply)
{
	int64_t cap = request_view(request).max_tokens;
	int64_t room = has(sim, "truncates_prompts") ? INT64_MAX : sim->config.context - prompt;
	int64_t limit = cap ? MIN(cap, room) : room;
	int64_t tokens = sim_reply_tokens(reply) + reply->usage.completion;

	reply->usage.completion = MIN(tokens, limit);
	if (tokens <= limit)
		return;
	sim_reply_truncate(reply, limit);
	if (has(sim, "sim.drops_cut_calls"))
		sim_reply_keep_calls(reply, 0);

	bool hidden = has(sim, "sim.cut_calls_hide_length") && reply->call_count && limit == cap;

	xreplace(&reply->finish_reason, hidden ? "tool_calls" : "length");
}

static void serve_chat(const struct sim_request *req)
{
	struct sim *sim = req->sim;
	const struct sim_config *config = &sim->config;
	const char *malformation = find_malformation(req);
	int64_t prompt = sim_prompt_tokens(req->body);

	if (config->first_dead_chat && ++sim->chats >= config->first_dead_chat) {
		refuse(req, 502, "bad_gateway", "Bad Gateway");
		return;
	}
	if (malformation) {
		refuse(req, 400, "invalid_request_error", "%s", malformation);
		return;
	}
	if (refuse_model(req) || refuse_overflow(req, prompt))
		return;

	bool streamed = json_true(req->body, "stream");
	struct wire wire = {
		.dialect = config->dialect,
		.model = config->model,
		.id = rng_next(&sim->ids),
		.created = time(NULL),
		.streamed = streamed,
		.with_usage = !streamed ||
		              json_true(json_get(req->body, "stream_options"), "include_usage"),
		.reply.usage.prompt = MIN(prompt, config->context),
	};

	draft_reply(sim, req->body, &wire);
	apply_limits(sim, req->body, prompt, &wire.reply);
	for (size_t i = 0; i < wire.reply.call_count; i++)
		if (!wire.reply.calls[i].id)
			wire.reply.calls[i].id = wire_call_id(config->dialect, &sim->ids);
	sim_send(sim->loop, req->response, &wire,
	         (struct pace){ config->delay_seconds,
	                        config->speculation ? SPECULATED_TOKENS : 1 });
}

/* The other routes */

static void set_context(const struct sim_request *req, cJSON *object, const char *path)
{
	if (path)
		json_set_path(object, path,
		              xcheck(cJSON_CreateNumber((double)req->sim->config.context)));
}

static void serve_models(const struct sim_request *req)
{
	const struct dialect *dialect = req->sim->config.dialect;
	const char *owner = dialect->owner ? dialect->owner : dialect_text(dialect, "sim.owner");
	cJSON *list = json_new_object();

	json_set_string(list, "object", "list");

	cJSON *model = json_push(json_set(list, "data", json_new_array()), json_new_object());

	json_set_string(model, "id", req->sim->config.model);
	json_set_string(model, "object", "model");
	json_set_string(model, "owned_by", owner);
	set_context(req, model, dialect_text(dialect, "sim.context_key"));
	send_json(req, list);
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
	const cJSON *keys = dialect_get(req->sim->config.dialect, "version");
	const char *seed_switch = json_string(json_get(keys, "fixed_seed"), "if");
	cJSON *info = json_new_object();

	json_set_string(info, json_string(keys, "key"), VERSION);
	set_context(req, info, json_string(keys, "context"));
	if (json_string(keys, "sampling"))
		show_sampling(req->sim, info, json_string(keys, "sampling"));
	if (seed_switch)
		json_set_bool(info, seed_switch, req->sim->config.fixed_seed);
	send_json(req, info);
}

/* A request as the engine would get it, as far as that shows the server's defaults. */
static void serve_render(const struct sim_request *req)
{
	const cJSON *keys = live_route(req->sim->config.dialect, "render");
	cJSON *rendered = json_new_object();

	show_sampling(req->sim, rendered, json_string(keys, "sampling"));
	send_json(req, rendered);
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
	send_json(req, shown);
}

static void serve_health(const struct sim_request *req)
{
	const char *body = dialect_text(req->sim->config.dialect, "sim.health_body");
	struct buf text = { 0 };

	if (body)
		buf_adds(&text, body);
	send_text(req, 200, &text);
}

/* Written as text, because a tree of a long prompt's tokens would be huge. */
static void serve_tokenize(const struct sim_request *req)
{
	const char *key = dialect_text(req->sim->config.dialect, "tokenize.key");
	const char *prompt = json_string(req->body, key);
	struct buf text = { 0 };

	if (!prompt && !json_array(req->body, "messages")) {
		refuse(req, 400, "invalid_request_error", "'%s' must be a string", key);
		return;
	}

	int64_t count = prompt ? sim_count_tokens(prompt) : sim_prompt_tokens(req->body);

	buf_addf(&text, "{\"count\":%" PRId64 ",\"tokens\":[", count);
	for (int64_t i = 0; i < count; i++)
		buf_adds(&text, i ? ",1" : "1");
	buf_adds(&text, "]}");
	send_text(req, 200, &text);
}

static void serve_running_models(const struct sim_request *req)
{
	cJSON *list = json_new_object();
	cJSON *model = json_push(json_set(list, "models", json_new_array()), json_new_object());

	json_set_string(model, "name", req->sim->config.model);
	set_context(req, model, "context_length");
	send_json(req, list);
}

/* Ollama's own route for completions, as far as it serves to load a model. */
static void serve_load(const struct sim_request *req)
{
	if (refuse_model(req))
		return;

	cJSON *loaded = json_new_object();

	json_set_string(loaded, "model", req->sim->config.model);
	json_set_string(loaded, "response", "");
	json_set_bool(loaded, "done", true);
	json_set_string(loaded, "done_reason", "load");
	send_json(req, loaded);
}

static route *find_route(const struct sim *sim, const struct incoming *in)
{
	const struct dialect *dialect = sim->config.dialect;
	/* A fixed seed stands for vLLM behind a gateway, which has no render route. */
	const cJSON *render = sim->config.fixed_seed ? NULL : live_route(dialect, "render");
	const struct {
		const char *method, *path; /* no path if this server lacks the route */
		route *serve;
	} routes[] = {
		{ "POST", "/v1/chat/completions", serve_chat },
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

static bool is_admitted(const struct sim *sim, const struct incoming *in)
{
	const char *given = incoming_header(in, "Authorization");
	const char *guarded = dialect_text(sim->config.dialect, "sim.key_guards");

	if (!sim->config.api_key || text_equal(in->path, "/health") ||
	    (guarded && !text_starts(in->path, guarded)))
		return true;
	return text_starts(given, "Bearer ") &&
	       text_equal(given + strlen("Bearer "), sim->config.api_key);
}

static void on_request(void *arg, const struct incoming *in, struct response *response)
{
	struct sim *sim = arg;
	route *serve = find_route(sim, in);
	bool posted = text_equal(in->method, "POST");
	char *text = posted ? xstrndup(in->body, in->body_len) : NULL;
	cJSON *body = text ? json_parse(text, in->body_len, JSON_STRICT, NULL) : NULL;
	struct sim_request req = { sim, response, body };

	free(text);
	if (!is_admitted(sim, in))
		refuse(&req, 401, "authentication_error", "Invalid API Key");
	else if (!serve)
		refuse(&req, 404, "not_found_error", "Not Found");
	else if (posted && !cJSON_IsObject(body))
		refuse(&req, 400, "invalid_request_error", "the body must be a JSON object");
	else
		serve(&req);
	cJSON_Delete(body);
}

static int load_scenarios(struct sim *sim, struct error *err)
{
	size_t given = sim->config.scenario_count;
	struct strlist names = { 0 };
	int rc = 0;

	scenario_bundled_names(&names);
	sim->scenario_count = given + names.count;
	sim->scenarios = xcalloc(sim->scenario_count, sizeof(struct scenario *));
	for (size_t i = 0; i < sim->scenario_count && rc == 0; i++) {
		sim->scenarios[i] = i < given ? sim->config.scenarios[i]
		                              : scenario_bundled(names.items[i - given], err);
		rc = sim->scenarios[i] ? 0 : -1;
	}
	strlist_release(&names);
	return rc;
}

struct sim *sim_start(struct loop *loop, const struct sim_config *config, struct error *err)
{
	struct sim *sim = xcalloc(1, sizeof(*sim));

	sim->config = *config;
	sim->config.model = config->model ? config->model : DEFAULT_MODEL;
	sim->config.context = config->context ? config->context : DEFAULT_CONTEXT;
	sim->loop = loop;
	sim->poison = MODE_OK;
	sim->faults.state = config->seed;
	sim->ids.state = ~config->seed;
	if (load_scenarios(sim, err) == 0)
		sim->listener = listener_start(loop, config->listen, on_request, sim, err);
	if (!sim->listener) {
		sim_stop(sim);
		return NULL;
	}
	sim->url = xasprintf("%s/v1", listener_origin(sim->listener));
	return sim;
}

void sim_stop(struct sim *sim)
{
	if (!sim)
		return;
	listener_stop(sim->listener);
	for (size_t i = sim->config.scenario_count; i < sim->scenario_count; i++)
		scenario_free(sim->scenarios[i]);
	free(sim->scenarios);
	free(sim->url);
	free(sim);
}

const char *sim_url(const struct sim *sim)
{
	return sim->url;
}

void sim_set_speculation(struct sim *sim, bool on)
{
	sim->config.speculation = on;
}
