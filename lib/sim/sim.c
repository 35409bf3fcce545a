/* The simulated server: starting it, and taking each request to its route. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "sim/fault.h"
#include "sim/server.h"

#define DEFAULT_MODEL "simulated-qwen"

enum { DEFAULT_CONTEXT = 262144 };

void sim_answer_text(const struct sim_request *req, int status, struct buf *text)
{
	response_send(req->response, status, "application/json", text);
	buf_release(text);
}

void sim_answer_json(const struct sim_request *req, cJSON *body)
{
	struct buf text = { 0 };

	json_write(&text, body);
	cJSON_Delete(body);
	sim_answer_text(req, 200, &text);
}

void sim_refuse(const struct sim_request *req, int status, const char *type, const char *format,
                ...)
{
	struct wire wire = { .dialect = req->dialect, .protocol = req->protocol };
	struct buf message = { 0 }, text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&message, format, args);
	va_end(args);
	sim_set_error(&wire.reply, status, type, buf_str(&message));
	wire_whole(&wire, &text);
	sim_answer_text(req, status, &text);
	wire_release(&wire);
	buf_release(&message);
}

bool sim_serves(const struct sim_config *config, const struct protocol *protocol)
{
	return config->every_route || protocol == protocol_default() ||
	       json_get(dialect_get(config->dialect, "sim"), protocol->name);
}

/* What follows the protocol's route in a path, or NULL if the path does not start with it. */
static const char *after_route(const struct protocol *protocol, const char *path)
{
	const char *base = protocol->at_root ? "" : "/v1";

	return text_starts(path, base) && text_starts(path + strlen(base), protocol->route)
	               ? path + strlen(base) + strlen(protocol->route)
	               : NULL;
}

/* Also tells the request whose route that is. */
static route *find_route(struct sim_request *req, const struct incoming *in)
{
	for (const struct protocol *const *p = protocols; *p; p++) {
		const char *rest = after_route(*p, in->path);

		if (!rest || !text_equal(in->method, "POST") || !sim_serves(&req->sim->config, *p))
			continue;
		req->protocol = *p;
		req->dialect = dialect_on(req->dialect, *p);
		if (!*rest)
			return serve_completion;
		if (text_equal(in->path, dialect_text(req->dialect, "sim.messages.count_path")))
			return serve_count;
	}
	return info_route(req->sim, in);
}

static bool is_admitted(const struct sim *sim, const struct incoming *in)
{
	const struct dialect *dialect = sim->config.dialect;
	const char *key = sim->config.api_key, *given = incoming_header(in, "Authorization");
	const char *guarded = dialect_text(dialect, "sim.key_guards");

	if (!key || text_equal(in->path, "/health") || (guarded && !text_starts(in->path, guarded)))
		return true;
	if (dialect_has(dialect, "sim.takes_x_api_key") &&
	    text_equal(incoming_header(in, "x-api-key"), key))
		return true;
	return text_starts(given, "Bearer ") && text_equal(given + strlen("Bearer "), key);
}

static void on_request(void *arg, const struct incoming *in, struct response *response)
{
	struct sim *sim = arg;
	bool posted = text_equal(in->method, "POST");
	char *text = posted ? xstrndup(in->body, in->body_len) : NULL;
	cJSON *body = text ? json_parse(text, in->body_len, JSON_STRICT, NULL) : NULL;
	struct sim_request req = { sim, response, protocol_default(), sim->config.dialect, body };
	route *serve = find_route(&req, in);

	free(text);
	if (!is_admitted(sim, in))
		sim_refuse(&req, 401, "authentication_error", "Invalid API Key");
	else if (!serve)
		sim_refuse(&req, 404, "not_found_error", "Not Found");
	else if (posted && !cJSON_IsObject(body))
		sim_refuse(&req, 400, "invalid_request_error", "the body must be a JSON object");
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

bool sim_can_show(const struct dialect *dialect, const struct protocol *protocol, enum mode mode)
{
	struct wire wire = { .dialect = dialect, .protocol = protocol, .streamed = true };

	return fault_can_show(mode, &wire);
}

void sim_set_speculation(struct sim *sim, bool on)
{
	sim->config.speculation = on;
}
