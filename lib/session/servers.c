/* --servers: a port and a launcher for each slot. Slot 0 is the session's target. */
#include <stdlib.h>

#include "base/term.h"
#include "config/placeholder.h"
#include "config/router.h"
#include "http/listener.h"
#include "session/launch_spec.h"
#include "session/streams.h"
#include "session/target.h"

static bool is_taken(const struct launch_spec *spec, int port)
{
	for (size_t i = 0; i < spec->slot_count; i++)
		if (spec->slots[i].port == port)
			return true;
	return false;
}

/* A server that a killed run has left is stopped on the port that it had. */
static struct slot_record *choose_port(struct launch_spec *spec, int slot)
{
	while (spec->slot_count <= (size_t)slot)
		(void)PUSH(spec->slots, spec->slot_count);

	struct slot_record *record = &spec->slots[slot];
	int port = (int)record->port;

	if (!port || !(spec->in_use && launch_spec_outlives(spec)))
		do
			port = listener_spare_port();
		while (is_taken(spec, port));
	record->port = port;
	return record;
}

/* Braces may be a script's own, so without --servers they count only if they move the server. */
static bool is_placed(const struct step *step, struct launcher *l, const char *url)
{
	char *before = xstrdup(l->url);

	launcher_place(l, 0, 1);

	bool moves = l->url && !text_equal(before, l->url);

	launcher_place(l, 0, 0);
	free(before);
	return launcher_queues(l) || step->settings.servers ||
	       step->session->target.spec->slot_count ||
	       (url ? placeholder_varies_by_slot(url) : moves);
}

/* The launcher puts in the real one, before anything is sent. */
static char *on_unknown_node(const char *url, bool is_from_script)
{
	struct buf text = { 0 };

	buf_adds(&text, url);
	buf_replace(&text, is_from_script ? "127.0.0.1" : "{node}", "node.invalid");
	return buf_detach(&text);
}

static char *place(struct launch_spec *spec, struct launcher *l, int slot)
{
	launcher_place(l, slot, (int)choose_port(spec, slot)->port);
	queueing_attach(spec, l);

	char *url = spec->url ? launcher_fill(l, NULL, spec->url) : xstrdup(l->url);

	if (url && launcher_queues(l))
		xtake(&url, on_unknown_node(url, !spec->url));
	return url;
}

char *servers_place_first(struct step *step, const char *url)
{
	struct target *t = &step->session->target;

	if (!is_placed(step, t->launcher, url))
		return xstrdup(text_or(url, t->launcher->url));
	if (!step->params.resume || step->session->params->url || !t->spec->slot_count)
		xreplace(&t->spec->url, url);
	return place(t->spec, t->launcher, 0);
}

int servers_check(const struct step *step, struct error *err)
{
	const struct target *t = &step->session->target;
	const struct launch_spec *spec = t->spec;

	if (step->settings.servers <= 1)
		return 0;
	if (!spec || spec->is_found || (!spec->command && !spec->start))
		return error_input(err,
		                   "--servers starts the servers itself; give their command with "
		                   "--server or --slurm, or hooks in qwendiag.yaml, with "
		                   "{port} and {slot} where they differ");
	if (launch_starts_router(&t->launcher->base))
		return error_input(err,
		                   "--servers cannot copy a router; give the model's own command");
	if (!placeholder_varies_by_slot(spec->command) && !placeholder_varies_by_slot(spec->start))
		return error_input(err,
		                   "the servers would all be the same one; write {port} for the "
		                   "port in the command or the start hook, and {slot} for a "
		                   "number from 0, as in CUDA_VISIBLE_DEVICES={slot}");
	if (spec->stop && !placeholder_varies_by_slot(spec->stop))
		return error_input(err, "the stop hook would not know which server to stop; write "
		                        "{port} or {slot} in it");
	if (spec->url && !placeholder_varies_by_slot(spec->url))
		return error_input(err, "the servers would all have the same URL; write {port} or "
		                        "{slot} in it, as in http://localhost:{port}");
	return 0;
}

static int open_endpoint(struct endpoint *e, const struct endpoint *first, const char *url,
                         struct error *err)
{
	*e = (struct endpoint){ first->http, .given_headers = first->given_headers,
		                .ca_file = xstrdup(first->ca_file), .from_file = first->from_file };
	strlist_extend(&e->headers, &first->headers);
	return url_parse(&e->url, text_or(url, ""), err);
}

static int open_server(struct step *step, struct fleet_server *server, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	struct launcher *l = launch_spec_open(t->spec, true, s->loop, err);

	if (!l)
		return -1;
	server->managed = (struct managed_server){ l, &server->endpoint, &server->server, t->model,
		                                   .needs_restart = true };
	l->endpoint = &server->endpoint;
	l->ready_seconds = t->launcher->ready_seconds;

	char *url = place(t->spec, l, server->slot);
	int rc = open_endpoint(&server->endpoint, &t->endpoint, url, err);

	free(url);
	if (rc == 0 && url_same_origin(&server->endpoint.url, &t->endpoint.url) &&
	    text_equal(server->endpoint.url.path, t->endpoint.url.path))
		return error_input(err,
		                   "every server would listen on %s; write {port} for the port in "
		                   "the command, or give a --url with {port} or {slot}",
		                   t->endpoint.url.origin);
	return rc < 0 ? -1 : restore_detect_other(step, l, err);
}

int step_open_servers(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct fleet *fleet = &s->target.fleet;
	int count = settings_servers(&step->settings);

	if (!fleet->count) {
		*fleet = (struct fleet){ s->loop, xcalloc((size_t)count, sizeof(*fleet->servers)),
			                 1 };
		if (count > 1 && s->target.launcher->found_running)
			return error_setup(err,
			                   "something already listens on %s; --servers starts all "
			                   "of its own, so stop that or write {port} for the port",
			                   s->target.endpoint.url.origin);
	}
	while (fleet->count < count) {
		struct fleet_server *server = &fleet->servers[fleet->count];

		server->slot = fleet->count++;
		if (open_server(step, server, err) < 0)
			return -1;
	}
	if (step->runner.managed)
		fleet_follow(fleet, &step->runner);
	return 0;
}

enum stop servers_start(struct step *step, struct error *err)
{
	struct fleet *fleet = &step->session->target.fleet;

	if (step_open_servers(step, err) < 0)
		return STOP_ERROR;
	/* The first server shows whether more slots fit, and may have to start again without. */
	if (widen_wanted(step)) {
		fleet_preload(fleet, ~step->idle_slots & ~UINT32_C(1));
		return widen_start(step, err);
	}
	step->runner.managed->needs_restart = true;
	fleet_preload(fleet, ~step->idle_slots);
	return fleet_await_first(fleet, err);
}

const struct managed_server *target_stand_in(const struct target *t)
{
	for (int slot = 1; slot < t->fleet.count && t->managed.needs_restart; slot++)
		if (!t->fleet.servers[slot].managed.needs_restart)
			return &t->fleet.servers[slot].managed;
	return NULL;
}

const struct endpoint *target_endpoint(const struct target *t)
{
	const struct managed_server *other = target_stand_in(t);

	return other ? other->endpoint : &t->endpoint;
}

struct launcher *target_launcher(const struct target *t)
{
	const struct managed_server *other = target_stand_in(t);

	return other ? other->launcher : t->launcher;
}

static enum stop stop_server(void *kept, struct fleet_server *server, struct error *err)
{
	(void)err;
	if (server != kept) {
		server->runner->managed->needs_restart = true;
		launcher_stop(server->runner->managed->launcher);
	}
	return STOP_DONE;
}

void step_keep_one_server(struct step *step, struct fleet_server *kept)
{
	struct fleet *fleet = &step->session->target.fleet;

	fleet_clean_up(fleet, stop_server, kept);
	for (int slot = 0; slot < fleet->count; slot++)
		fleet->servers[slot].is_retired = slot != kept->slot;
}

static enum stop close_server(void *target, struct fleet_server *server, struct error *err)
{
	if (server->slot && launcher_finish(server->managed.launcher, err) < 0) {
		print_message("%s", err->message);
		((struct target *)target)->has_stray_server = true;
	}
	server->managed.launcher = NULL;
	return STOP_DONE;
}

int servers_finish(struct session *s)
{
	struct target *t = &s->target;

	if (t->fleet.count > 1)
		fleet_clean_up(&t->fleet, close_server, t);
	for (int slot = 1; slot < t->fleet.count; slot++) {
		managed_server_release(&t->fleet.servers[slot].managed);
		server_release(&t->fleet.servers[slot].server);
		endpoint_release(&t->fleet.servers[slot].endpoint);
	}
	free(t->fleet.servers);
	t->fleet = (struct fleet){ 0 };
	return t->has_stray_server ? -1 : 0;
}

void step_close_servers(struct step *step)
{
	servers_finish(step->session);
}
