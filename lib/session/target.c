/* Finding the server: by the parameters, a stored run, qwendiag.yaml, the environment or a port. */
#include "session/target.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "config/reading.h"
#include "launch/process.h"
#include "server/discover.h"
#include "session/launch_spec.h"
#include "session/project.h"

/* A resumed run remembers that its server was found by port, and so is sent no secret. */
static int add_header(struct target *t, const char *header, struct error *err)
{
	if (t->endpoint.discovered && header_is_secret(header))
		return 0;
	return endpoint_add_header(&t->endpoint, header, err);
}

/* Adds the header, unless the command line has given one of that name. */
static int add_default_header(struct target *t, const char *header, struct error *err)
{
	char *name = xstrndup(header, MIN(strcspn(header, ":") + 1, strlen(header)));
	int rc = 0;

	if (endpoint_has_header(&t->endpoint, name))
		rc = 0;
	else if (text_ends(header, REDACTED))
		rc = error_input(
			err,
			"the run's secret header was not stored; give it again with -H '%s ...'",
			name);
	else
		rc = add_header(t, header, err);
	free(name);
	return rc;
}

static int add_project_headers(struct target *t, const cJSON *project, struct error *err)
{
	json_foreach(header, json_get(project, "headers")) {
		char *line = xasprintf("%s: %s", header->string, header->valuestring);
		int rc = add_default_header(t, line, err);

		free(line);
		if (rc < 0)
			return -1;
	}
	return 0;
}

static bool same_server(const char *a, const char *b)
{
	struct url first = { 0 }, second = { 0 };
	struct error ignored;
	bool same = url_parse(&first, a, &ignored) == 0 && url_parse(&second, b, &ignored) == 0 &&
	            url_same_origin(&first, &second);

	url_release(&first);
	url_release(&second);
	return same;
}

static int discover(const struct step *step, struct error *err)
{
	struct session *s = step->session;

	if (server_discover(&s->target.endpoint, MAX(s->params->wait, 0), err) == 0)
		return 0;
	for (size_t i = 0; i < step->plan.scenario_count; i++)
		if (step->plan.scenarios[i]->pasted_url)
			return error_append(err, "; the pasted command used --url %s",
			                    step->plan.scenarios[i]->pasted_url);
	return -1;
}

static int set_access(struct session *s, const char *stored_ca_file, const cJSON *project,
                      struct error *err)
{
	const struct session_params *params = s->params;
	const char *ca_file =
		text_or(params->ca_file, text_or(stored_ca_file, json_string(project, "ca_file")));

	for (size_t i = 0; i < params->headers.count; i++)
		if (add_header(&s->target, params->headers.items[i], err) < 0)
			return -1;
	if (add_project_headers(&s->target, project, err) < 0)
		return -1;
	if (ca_file && !file_exists(ca_file))
		return error_input(err,
		                   "cannot find the CA file '%s'; give a PEM file of certificates",
		                   ca_file);
	s->target.endpoint.ca_file = ca_file ? path_absolute(ca_file) : NULL;
	return 0;
}

static bool gives_credentials(const struct step *step)
{
	struct buf fields = { 0 };

	for (size_t i = 0; i < step->params.set.count; i++)
		buf_addf(&fields, "%s\n", step->params.set.items[i]);

	bool gives = secret_mask(&fields) || step->session->params->headers.count;

	buf_release(&fields);
	return gives;
}

/* A watch passes on its clients' keys. Version 0.1.0 did not record one, and must still resume. */
static bool had_key(const struct manifest *run, bool is_resumed)
{
	return run->server.sent_key || (is_resumed && !run->server.has_sent_key) ||
	       manifest_is_of(run, "watch");
}

/* A stored URL gets the key only if the user names it too, or their own run sent one there. */
static int guard_keys(const struct step *step, const struct rundir *run, const char *url,
                      struct error *err)
{
	struct endpoint *endpoint = &step->session->target.endpoint;
	const char *base = getenv("OPENAI_BASE_URL");

	endpoint->from_file = (run->is_foreign || !had_key(&run->manifest, !step->server_from)) &&
	                      !(base && same_server(url, base));
	if (endpoint->from_file && run->is_foreign && gives_credentials(step))
		return error_input(err,
		                   FOREIGN_RUN ", so it does not choose where your headers and "
		                               "keys go; name the server with --url");
	return 0;
}

/* To a gateway, a stranger's header can say where a request is to go on to, with the user's key. */
static int add_stored_headers(struct target *t, const struct rundir *run, struct error *err)
{
	const struct strlist *headers = &run->manifest.server.headers;
	int rc = 0;

	for (size_t i = 0; i < headers->count && *headers->items[i] && rc == 0; i++) {
		const char *header = headers->items[i];
		char *name = xasprintf("%.*s:", (int)strcspn(header, ":"), header);

		if (!run->is_foreign || t->endpoint.from_file)
			rc = add_default_header(t, header, err);
		else if (!endpoint_has_header(&t->endpoint, name))
			print_message(
				"warning: the header '%s' of a run that was made elsewhere is "
				"not sent; give it with -H",
				name);
		free(name);
	}
	return rc;
}

/* A server that is started with --api-key is sent that key. */
static int add_launched_key(struct target *t, struct error *err)
{
	char *keys = launch_config_get(&t->launcher->base, "--api-key");

	if (value_is_unknown(keys) && *keys == '$')
		xreplace(&keys, NULL);

	char *header =
		keys && *keys && !endpoint_has_header(&t->endpoint, "authorization:")
			? xasprintf("Authorization: Bearer %.*s", (int)strcspn(keys, ","), keys)
			: NULL;
	int rc = header ? endpoint_add_header(&t->endpoint, header, err) : 0;

	free(header);
	free(keys);
	return rc;
}

void target_set_launcher(struct session *s, struct launcher *launcher)
{
	struct target *t = &s->target;

	t->launcher = launcher;
	if (!launcher)
		return;
	launcher->endpoint = &t->endpoint;
	if (s->params->wait > 0)
		launcher->ready_seconds = s->params->wait;
	t->managed = (struct managed_server){ launcher, &t->endpoint, &t->server, t->model };
}

static int locate_launched(struct step *step, const char *given_url, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;

	target_set_launcher(s, launch_spec_open(t->spec, true, s->loop, err));
	if (!t->launcher)
		return -1;
	if (launch_reading(&t->launcher->base)->needs_argument && t->spec->command &&
	    !t->spec->start)
		return error_input(
			err,
			"the script starts its server only when it is given an argument; "
			"give the whole command, as in --server 'bash %s ARGUMENT'",
			text_or(t->spec->script, "serve.sh"));

	char *url = servers_place_first(step, given_url);

	if (!url && t->spec->slurm)
		return error_input(err,
		                   "%s: cannot tell on which port the server will listen; write "
		                   "{port} for it, or add a --url such as 'http://{node}:8000'",
		                   t->spec->script);
	if (!url)
		return error_input(err,
		                   "cannot tell on which port the server will listen; add --url%s",
		                   file_exists(text_or(t->spec->command, ""))
		                           ? ", or write --server @FILE so that the script is read"
		                           : "");
	t->spec->gives_url |= !given_url;

	int rc = endpoint_set_url(&t->endpoint, url, err);

	free(url);
	return rc < 0 ? -1 : add_launched_key(t, err);
}

static int locate_running(const struct step *step, const char *url, struct error *err)
{
	struct session *s = step->session;
	const char *from_environment = getenv("OPENAI_BASE_URL");

	if (!url && !(from_environment && *from_environment))
		return discover(step, err);
	if (endpoint_set_url(&s->target.endpoint, text_or(url, from_environment), err) == 0)
		return 0;
	if (url && url == json_string(s->project, "url"))
		return error_prefix(err,
		                    PROJECT_FILE ":%d: ", json_line(json_get(s->project, "url")));
	return url ? -1 : error_prefix(err, "OPENAI_BASE_URL: ");
}

static bool could_be_offered(const struct url *url)
{
	char *file = owner_compose_file();
	struct listener listener =
		file ? process_on_port(url->host, url->port) : (struct listener){ 0 };

	free(file);
	return listener.is_local && !listener.exists;
}

/* For a server of which nobody has said how it starts. */
static int locate_unlaunched(struct step *step, const char *url, struct error *err)
{
	struct target *t = &step->session->target;
	const struct launch_spec *stored = step->dir.manifest.launcher;
	bool is_new = !step->params.resume;
	bool may_offer =
		is_new && !step->session->params->never_launch && !step->ignores_project_launcher;
	int rc = locate_running(step, url, err);

	if (rc == 0 && stored && restore_await_guards(step, err) < 0)
		return -1;
	if (rc == 0 && (is_new ? step->finds_owner : stored != NULL))
		owner_find(step);
	if (rc < 0 && may_offer && err->kind == ERROR_SETUP && owner_offer_compose(step, err) == 0)
		rc = endpoint_set_url(&t->endpoint, t->launcher->url, err);
	else if (rc == 0 && may_offer && !t->spec && step->session->params->wait <= 0 &&
	         could_be_offered(&t->endpoint.url))
		owner_offer_compose(step, &(struct error){ 0 });
	return rc == 0 && t->launcher ? add_launched_key(t, err) : rc;
}

/* A foreign run's server is started, and so found, as a new run's would be. */
static const char *stored_url(const struct step *step, const struct rundir *run)
{
	if (!run || step->session->params->url ||
	    (run->is_foreign && !step->server_from && run->manifest.launcher))
		return NULL;

	const struct launch_spec *launcher = step->params.resume ? run->manifest.launcher : NULL;

	return launcher && launcher->url ? launcher->url : run->manifest.server.url;
}

static int locate(struct step *step, const struct rundir *run, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	const struct session_params *params = s->params;
	const struct launch_params *launch =
		params->never_launch ? &(struct launch_params){ 0 } : &params->launch;
	const struct rundir *resumed = step->params.resume ? run : NULL;
	const char *configured = json_string(s->project, "url"), *recalled = stored_url(step, run);
	const char *url = text_or(params->url,
	                          text_or(recalled, launch_is_given(launch) ? NULL : configured));
	/* What qwendiag.yaml says of one server, its headers above all, is not for another. */
	const cJSON *project =
		!configured || text_equal(url, configured) || (url && same_server(url, configured))
			? s->project
			: NULL;
	/* Hooks need a --url; a command in the file must not be run because of one. */
	bool project_starts_it = (configured || !params->url || json_get(project, "start")) &&
	                         !params->never_launch && !step->ignores_project_launcher;
	const char *model = text_or(params->model, run && !manifest_is_of(&run->manifest, "watch")
	                                                   ? run->manifest.server.model
	                                                   : NULL);
	struct launch_spec *stored =
		resumed && !resumed->is_foreign ? resumed->manifest.launcher : NULL;

	/* No more trials are added to the run, so its script may have been changed since. */
	if (stored && step->starts_nothing && chdir(stored->folder) == 0 &&
	    launch_spec_read_again(stored, err) < 0)
		return -1;
	t->model = xstrdup(text_or(model, json_string(project, "model")));
	t->endpoint.discovered = recalled && run->manifest.server.discovered;
	if ((recalled && guard_keys(step, run, url, err) < 0) ||
	    set_access(s, run && !run->is_foreign ? run->manifest.server.ca_file : NULL, project,
	               err) < 0 ||
	    (run && add_stored_headers(t, run, err) < 0) ||
	    launch_spec_read(&t->spec, launch, project_starts_it ? project : NULL, resumed,
	                     params->yes, err) < 0)
		return -1;
	if (recalled && strstr(recalled, REDACTED))
		return error_input(
			err,
			"the secret in the run's URL was not stored; give it again with --url");
	return t->spec ? locate_launched(step, url, err) : locate_unlaunched(step, url, err);
}

int target_locate(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	const struct rundir *run = step->params.resume ? &step->dir : step->server_from;

	/* The checks on a run from elsewhere are part of locating its server. */
	if (s->loop && step->params.resume && step->dir.is_foreign)
		return error_input(err, FOREIGN_RUN ", so it can only be resumed by itself");
	if (s->loop)
		return t->endpoint.url.host ? 0 : error_setup(err, "no server was found");
	s->loop = loop_new();
	s->http = t->endpoint.http = http_new(s->loop);
	t->simulated = s->params->demo || (run && run->manifest.server.simulated);
	/* A stranger's server gets nothing from qwendiag.yaml, which may have come with the run. */
	s->project = t->simulated || (stored_url(step, run) && run->is_foreign) ? json_new_object()
	                                                                        : project_load(err);
	if (!t->simulated)
		return s->project ? locate(step, run, err) : -1;
	target_set_launcher(s, demo_start(step, err));
	t->endpoint.discovered = true;
	return t->launcher ? endpoint_set_url(&t->endpoint, t->launcher->url, err) : -1;
}

int target_identify(struct step *step, double wait_seconds, struct error *err)
{
	const struct session_params *params = step->session->params;
	struct target *t = &step->session->target;
	struct server_query query = { t->model, .touch_nothing = params->dry_run };

	if (!params->dry_run)
		query.wait_seconds = params->wait >= 0 ? params->wait : wait_seconds;
	for (size_t i = 0; i < step->plan.scenario_count && !query.favoured; i++)
		query.favoured = json_string(step->plan.scenarios[i]->doc, "model");
	if (query.wait_seconds && params->wait > 0 && !params->quiet)
		print_message("waiting up to %s for the server",
		              format_seconds(query.wait_seconds).s);
	return server_identify(&t->server, &t->endpoint, &query, err);
}

void target_describe(const struct target *t, struct server_record *record)
{
	const struct endpoint *endpoint = &t->endpoint;

	record_release(map_server, record);
	*record = (struct server_record){
		.url = t->seen_url ? xstrdup(t->seen_url) : url_show(&endpoint->url),
		.dialect = xstrdup(t->server.dialect->name),
		.version = xstrdup(t->server.version),
		.model = xstrdup(t->server.model),
		.context = t->server.context,
		.simulated = t->simulated,
		.discovered = endpoint->discovered,
		.command = xstrdup(t->seen.command),
		.ca_file = xstrdup(endpoint->ca_file),
		.sent_key = endpoint_has_header(endpoint, "authorization:"),
		.has_sent_key = true,
	};
	for (size_t i = 0; i < endpoint->given_headers; i++) {
		const char *header = endpoint->headers.items[i];

		strlist_take(&record->headers,
		             header_is_secret(header) ? xasprintf("%.*s: " REDACTED,
		                                                  (int)strcspn(header, ":"), header)
		                                      : xstrdup(header));
	}
}
