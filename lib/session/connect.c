/* Getting a running server for a step, and the right to restart it. */
#include <stdlib.h>

#include "base/term.h"
#include "base/text.h"
#include "config/router.h"
#include "launch/container_launcher.h"
#include "server/patch.h"
#include "session/launch_spec.h"
#include "session/streams.h"
#include "session/target.h"

void step_doubt_fields(const struct step *step, const struct protocol *api,
                       struct strlist *warnings)
{
	const struct dialect *server = step->session->target.server.dialect;
	const struct dialect *route = dialect_on(server, api ? api : step_api(step));

	patch_doubts(step->settings.set, route, warnings);
	for (size_t i = 0; i < step->plan.scenario_count; i++) {
		const struct scenario *s = step->plan.scenarios[i];

		patch_doubts(json_get(s->doc, "request"), route, warnings);
		if (s->is_request && api)
			patch_translation_doubts(s->doc, server, api, warnings);
		if (dialect_ignores(route, "tools") &&
		    (json_first(s->tools) || json_get(s->doc, "tools")))
			strlist_addf(warnings,
			             "%s takes no tools, so '%s' will fail there whatever the "
			             "model does",
			             dialect_route_title(route), s->name);
	}
}

static void warn_about_fields(const struct step *step)
{
	const struct dialect *dialect =
		dialect_on(step->session->target.server.dialect, step_api(step));
	const struct strlist *overruled = &session_launch_config(step->session)->overruled;
	struct strlist warnings = { 0 };

	step_doubt_fields(step, step->settings.api, &warnings);
	if (step->params.seed >= 0 && dialect_ignores(dialect, "seed"))
		strlist_addf(&warnings,
		             "%s takes no seed, so --seed cannot make its replies repeat",
		             dialect_route_title(dialect));
	for (size_t i = 0; i < overruled->count; i++)
		strlist_addf(&warnings, "a filter of the router overrules '%s' in every request",
		             overruled->items[i]);
	for (size_t i = 0; i < warnings.count; i++)
		print_message("warning: %s", warnings.items[i]);
	strlist_release(&warnings);
}

int step_create_dir(struct step *step, struct error *err)
{
	if (!step->dir.path && rundir_create(&step->dir, step->params.out, step->command, err) < 0)
		return -1;
	step->session->target.managed.dir = &step->dir;
	return restore_track(step, err);
}

static void manage_server(struct step *step)
{
	step->session->target.may_restart = true;
	step->runner.managed = &step->session->target.managed;
}

int step_start_server(struct step *step, struct error *err)
{
	if (!step->session->params->quiet)
		print_message("starting the server; its log goes to %s/logs", step->dir.path);
	manage_server(step);

	enum stop stop = step->uses_servers ? servers_start(step, err) : widen_start(step, err);

	if (stop == STOP_BUDGET || stop == STOP_INTERRUPTED) {
		error_setup(err, "the budget ran out before the server was ready; raise --budget");
		err->kind = ERROR_BUDGET;
	}
	return stop == STOP_DONE ? 0 : -1;
}

static void tell_compose_files(const struct session *s)
{
	struct strlist files = { 0 };

	if (!launch_spec_files(s->target.spec, s->target.launcher, &files) && !s->params->quiet) {
		char *names = strlist_join(&files, ", ");

		print_message("the service is made from %s", names);
		free(names);
	}
	strlist_release(&files);
}

/* Starts the server, unless it is running as the user left it. */
static int launch(struct step *step, struct error *err)
{
	struct launcher *launcher = step->session->target.launcher;
	const char *drift = launcher_drift(launcher);
	bool is_leftover;

	if (!step->session->target.spec->is_found)
		tell_compose_files(step->session);
	/* The edits of a server that a killed run left are the model's. */
	if (step->params.resume)
		launcher_route(launcher, step->session->target.model, &(struct error){ 0 });
	if (restore_detect_server(step, &is_leftover, err) < 0)
		return -1;
	/* Whatever else the step comes to, what a killed run left on other slots is to be stopped.
	 */
	if (step->params.resume && step->settings.servers > 1 && step_open_servers(step, err) < 0)
		return -1;
	if (step->varies_version && (!launcher->running || is_leftover)) {
		manage_server(step);
		return step_create_dir(step, err);
	}
	if (!launcher->running && step->starts_nothing)
		return 0;
	if (!launcher->running || is_leftover) {
		widen_plan(step);
		return step_create_dir(step, err) < 0 ? -1 : step_start_server(step, err);
	}
	if (launcher->mismatch)
		print_message("warning: %s", launcher->mismatch);
	if (drift)
		print_message("warning: %s", drift);
	/* A service that has just been brought up is still loading. */
	return target_identify(step, launcher->ready_seconds, err);
}

/* Takes the server as an earlier step left it, unless that was down or with a change. */
static int reuse_server(struct step *step, struct error *err)
{
	struct target *t = &step->session->target;

	if (!t->may_restart)
		return 0;
	manage_server(step);
	t->managed.launch = 0;
	widen_plan(step);
	if (step_create_dir(step, err) < 0)
		return -1;
	return step->is_sweep || configuration_is_served(&step->runner.ctx.plain, &step->runner)
	               ? 0
	               : step_start_server(step, err);
}

/* Behind a router it is the model's launch that is read and changed. A run can do without. */
static int route(const struct target *t, const char *model, bool is_needed, struct error *err)
{
	if (!t->spec || launcher_route(t->launcher, model, err) == 0)
		return 0;
	if (is_needed && err->kind == ERROR_INPUT)
		return -1;
	print_message("warning: the model's own settings are unknown: %s", err->message);
	return 0;
}

/* A dry run starts nothing, and does without a server if it must. */
static int connect_dry_run(struct step *step, struct error *err)
{
	struct target *t = &step->session->target;

	if (t->spec && t->spec->is_found)
		return target_identify(step, 0, err);
	/* Only a running router can tell which of its models is in use. */
	if (t->spec && !t->model && launcher_outlives(t->launcher) && !t->spec->slurm &&
	    launch_starts_router(&t->launcher->base))
		target_identify(step, 0, err);
	if (route(t, t->model ? t->model : t->server.model, true, err) < 0)
		return -1;

	char *served = t->spec ? xstrdup(launcher_routed_model(t->launcher)) : NULL;

	if (t->spec && !served)
		served = launch_config_get(&t->launcher->base, "--served-model-name");
	if (t->spec && !served)
		served = launch_config_model(&t->launcher->base);
	if (!t->spec) {
		if (t->endpoint.url.host && target_identify(step, 0, err) == 0)
			return 0;
		if (err->kind != ERROR_SETUP || t->server.models.count)
			return -1;
		print_message("%s", err->message);
		print_message("what follows is therefore not fitted to a server");
	}
	t->server.dialect = t->spec ? t->launcher->base.dialect : dialect_generic();
	xreplace(&t->server.model, t->model ? t->model : served ? served : "MODEL");
	free(served);
	return 0;
}

static void observe_at(struct session *s, const struct endpoint *endpoint, struct launcher *by)
{
	struct target *t = &s->target;
	bool runs = !t->simulated && (t->server.models.count || !s->params->dry_run);

	if (t->spec && t->spec->is_found)
		owner_confirm(s);
	if (runs) {
		route(t, t->server.model, false, &(struct error){ 0 });
		observe(&t->seen, &t->server, endpoint, by ? &by->log : NULL);
		xtake(&t->seen_url, endpoint == &t->endpoint ? NULL : url_show(&endpoint->url));
		widen_hide(t);
	}
	launch_config_release(&t->unknown_launch);
	observation_as_launch(&t->seen, t->server.dialect, &t->unknown_launch);

	struct launch_config *launch = session_launch_config(s);

	/* A server that is not what its files give would be started from those. */
	if (t->launcher && !t->launcher->mismatch && !launcher_drift(t->launcher))
		observation_apply(&t->seen, launch);
	if (!t->server.dialect->is_generic)
		launch->dialect = t->server.dialect;
}

void target_observe(struct session *s)
{
	observe_at(s, target_endpoint(&s->target), target_launcher(&s->target));
}

/* Takes what another server shows for the first one's, unless that gets ready meanwhile. */
static int identify_by(struct target *t, const struct managed_server *other, struct error *err)
{
	struct server seen = { 0 };
	struct server_query query = { t->model, .favoured = other->server->model };
	int rc = t->server.dialect ? 0 : server_identify(&seen, other->endpoint, &query, err);

	if (rc == 0 && !t->server.dialect) {
		server_release(&t->server);
		t->server = seen;
	} else {
		server_release(&seen);
	}
	return t->server.dialect ? 0 : -1;
}

static int connect_first(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;

	if (s->params->dry_run ? connect_dry_run(step, err)
	    : t->spec          ? launch(step, err)
	                       : target_identify(step, 0, err))
		return -1;
	if ((step->starts_nothing || step->varies_version) && !t->server.dialect)
		return 0;

	const struct managed_server *other = target_stand_in(t);

	if (other && identify_by(t, other, err) < 0)
		return -1;
	target_observe(s);
	t->is_connected = true;
	return 0;
}

static void fit(struct step *step, const struct endpoint *endpoint)
{
	if (!step->params.resume)
		plan_fit(&step->plan, &step->session->target.server, endpoint);
	warn_about_fields(step);
	streams_settle(step);
}

void step_meet_server(struct step *step, const struct runner *runner)
{
	struct session *s = step->session;
	struct target *t = &s->target;

	t->is_connected = identify_by(t, runner->managed, &(struct error){ 0 }) == 0;
	if (!t->is_connected)
		return;
	observe_at(s, runner->managed->endpoint, runner->managed->launcher);
	fit(step, runner->managed->endpoint);
}

int step_connect(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;

	step->runner.started_at = clock_seconds();
	if ((t->is_connected ? reuse_server(step, err) : connect_first(step, err)) < 0)
		return -1;
	if (!t->is_connected)
		return 0;
	fit(step, s->params->dry_run ? NULL : target_endpoint(t));
	/* Waiting for someone else's server spends no budget. */
	if (!step->runner.managed)
		step->runner.started_at = clock_seconds();
	return 0;
}

static bool is_allowed(struct session *s)
{
	const struct terminal *terminal = s->params->terminal;

	if (s->target.has_declined)
		return false;
	if (s->target.launcher->caution)
		print_message("warning: %s", s->target.launcher->caution);
	s->target.has_declined =
		!s->params->yes &&
		!(terminal &&
	          terminal->confirm(s->loop, "The server is running. May qwendiag stop and "
	                                     "restart it? It will be put back at the end."));
	return !s->target.has_declined;
}

int step_allow_restarts(struct step *step, const char *reason, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	const struct terminal *terminal = s->params->terminal;
	const char *obstacle = NULL;

	if (!t->launcher && t->no_owner && (terminal || !reason) && !s->params->quiet &&
	    !step->earlier)
		print_message("this server cannot be restarted: %s", t->no_owner);
	if (!t->launcher && reason && terminal)
		target_set_launcher(s, terminal->launcher(s->loop, &t->unknown_launch));
	if (!t->launcher && t->no_owner)
		obstacle = ", and ";
	else if (!t->launcher)
		obstacle =
			"; add --server 'COMMAND', --compose FILE or --systemd UNIT, put start and "
			"stop hooks in qwendiag.yaml, or run this on a terminal and restart it by "
			"hand";
	else if (t->launcher->mismatch && !t->may_restart)
		obstacle = ", which could not be put back as it is";
	else if (t->may_restart || !t->spec || is_allowed(s))
		manage_server(step);
	else
		obstacle = terminal ? ", which you declined"
		                    : ", which is running; allow that with --yes";
	return obstacle && reason
	               ? error_input(err, "trying %s means restarting the server%s%s", reason,
	                             obstacle, t->launcher ? "" : text_or(t->no_owner, ""))
	               : 0;
}
