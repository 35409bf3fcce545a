/* The course of one completion, which is worked out in chat's form whatever its route. */
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "sim/fault.h"
#include "sim/obey.h"
#include "sim/send.h"
#include "sim/server.h"
#include "sim/tokenizer.h"

#define DEMO_RATE (1.0 / 3)

enum { SPECULATED_TOKENS = 3 };

static bool is_thinking(const struct dialect *dialect, const cJSON *request)
{
	return dialect_has(dialect, "sim.reasoning_field") &&
	       !text_equal(json_string(request, "reasoning_effort"), "none") &&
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
	return sim->config.greedy &&
	       (dialect_has(sim->config.dialect, "sampling.fixed.temperature") ||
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
		.thinking = is_thinking(wire->dialect, request),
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
	sim_obey(request, wire->dialect, &wire->reply);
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
	int64_t room = dialect_has(sim->config.dialect, "truncates_prompts")
	                       ? INT64_MAX
	                       : sim->config.context - prompt;
	int64_t limit = cap ? MIN(cap, room) : room;
	int64_t tokens = sim_reply_tokens(reply) + reply->usage.completion;

	reply->usage.completion = MIN(tokens, limit);
	if (tokens <= limit)
		return;
	sim_reply_truncate(reply, limit);
	if (dialect_has(sim->config.dialect, "sim.drops_cut_calls"))
		sim_reply_keep_calls(reply, 0);

	bool hidden = dialect_has(sim->config.dialect, "sim.cut_calls_hide_length") &&
	              reply->call_count && limit == cap;

	xreplace(&reply->finish_reason, hidden ? "tool_calls" : "length");
}

static cJSON *copy_settings(const struct sim_request *req)
{
	cJSON *settings = json_new_object();

	json_foreach(field, req->body)
		if (!text_equal(field->string, req->protocol->history_key))
			json_set(settings, field->string, json_copy(field));
	return settings;
}

static void complete(const struct sim_request *req, const cJSON *chat, int64_t prompt)
{
	struct sim *sim = req->sim;
	const struct sim_config *config = &sim->config;
	bool streamed = json_true(chat, "stream");
	struct wire wire = {
		.dialect = req->dialect,
		.protocol = req->protocol,
		.model = config->model,
		.settings = copy_settings(req),
		.id = rng_next(&sim->ids),
		.created = time(NULL),
		.streamed = streamed,
		.with_usage = !streamed || req->protocol != protocol_default() ||
		              json_true(json_get(chat, "stream_options"), "include_usage"),
		.reply.usage.prompt = MIN(prompt, config->context),
	};

	draft_reply(sim, chat, &wire);
	apply_limits(sim, chat, prompt, &wire.reply);
	if (dialect_has(req->dialect, "sim.caches_prompts"))
		wire.reply.usage.cached = wire.reply.usage.prompt - 1;
	for (size_t i = 0; i < wire.reply.call_count; i++)
		if (!wire.reply.calls[i].id)
			wire.reply.calls[i].id = wire_call_id(req->dialect, &sim->ids);
	sim_send(sim->loop, req->response, &wire,
	         (struct pace){ config->delay_seconds,
	                        config->speculation ? SPECULATED_TOKENS : 1 });
}

void serve_completion(const struct sim_request *req)
{
	struct sim *sim = req->sim;

	if (sim->config.first_dead_chat && ++sim->chats >= sim->config.first_dead_chat) {
		sim_refuse(req, 502, "bad_gateway", "Bad Gateway");
		return;
	}
	if (req->protocol->needs_cap && json_integer(req->body, "max_tokens", 0) < 1) {
		sim_refuse(req, 400, "invalid_request_error", "'max_tokens' must be at least 1");
		return;
	}

	cJSON *chat = intake_read(req);
	int64_t prompt = sim_prompt_tokens(chat);

	if (chat && !intake_refuses_size(req, chat, prompt))
		complete(req, chat, prompt);
	cJSON_Delete(chat);
}

void serve_count(const struct sim_request *req)
{
	cJSON *chat = intake_read(req);

	if (!chat)
		return;

	cJSON *count = json_new_object();

	json_set_integer(count, "input_tokens", sim_prompt_tokens(chat));
	sim_answer_json(req, count);
	cJSON_Delete(chat);
}
